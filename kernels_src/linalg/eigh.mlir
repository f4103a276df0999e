// Symmetric eigenproblems, by Jacobi's rotations.
//
// The rows of a matrix are cut into blocks of 16, which meet in pairs as in a
// round-robin tournament. In each round, `turn_pivots` rotates the 32 x 32
// submatrix where a pair meets itself, and `apply_turns` does the same to the
// rest of its rows and columns. A matrix of up to 32 rows is a single pivot.
//
// Rows beyond N load as zero, so they never turn. Only one triangle is ever
// computed: an antisymmetric rounding error would survive every rotation.

// The two of pair k in a round, among the seats 0 to `last`. The last stays,
// and the others move around a ring.
dspk.func @partners(%round: index, %k: index, %last: index) -> index, index {
  %ahead = dspk.index %round + %k
  %aheadWrapped = dspk.index %round + %k - %last
  %behind = dspk.index %round - %k
  %behindWrapped = dspk.index %round - %k + %last
  %passesEnd = dspk.test (%aheadWrapped >= 0)
  %passesStart = dspk.test (%behind < 0)
  %meetsLast = dspk.test (%k == 0)
  %p = arith.select %passesEnd, %aheadWrapped, %ahead : index
  %onRing = arith.select %passesStart, %behindWrapped, %behind : index
  %q = arith.select %meetsLast, %last, %onRing : index
  dspk.yield %p, %q
}

// The first rows of the two blocks of one of P pairs. `shift` is 16 times the
// round. It is a number, so that all rounds are one class to the tuner.
dspk.func @blocks(%shift: i32, %pair: index, %P: index) -> index, index {
  %rows = dspk.cast %shift to index
  %first, %second = dspk.call @partners(%rows, 16 * %pair, 32 * %P - 16)
      -> index, index
  dspk.yield %first, %second
}

// The matrix's row for row r of a pair of blocks.
dspk.func @row_of(%r: index, %first: index, %second: index) -> index {
  %inFirst = dspk.test (%r < 16)
  %ofFirst = dspk.index %first + %r
  %ofSecond = dspk.index %second + %r - 16
  %row = arith.select %inFirst, %ofFirst, %ofSecond : index
  dspk.yield %row
}

// Whether |a_pq| > tolerance sqrt(|a_pp a_qq|). It is false for NaN.
dspk.func @needs_turn(%pq: real, %pp: real, %qq: real, %tolerance: real) -> i1 {
  %size = math.absf %pq : !dspk.real
  %sizeP = math.absf %pp : !dspk.real
  %sizeQ = math.absf %qq : !dspk.real
  %rootP = math.sqrt %sizeP : !dspk.real
  %rootQ = math.sqrt %sizeQ : !dspk.real
  %scale = arith.mulf %rootP, %rootQ : !dspk.real
  %bound = arith.mulf %scale, %tolerance : !dspk.real
  %needed = dspk.compare gt %size, %bound
  dspk.yield %needed
}

// 1 if any pair of the first `size` rows needs a turn.
dspk.func @is_unsettled(%a: in real[32, 33], %size: index, %tolerance: real)
    -> i32 {
  // One axis, since only one of a reduction's gets lanes.
  %any = dspk.reduce max (%at < 32 * %size)
      where (%at mod 32 < %at floordiv 32) {
    %row = dspk.index %at floordiv 32
    %column = dspk.index %at mod 32
    %pq = dspk.load %a[%row, %column]
    %pp = dspk.load %a[%row, %row]
    %qq = dspk.load %a[%column, %column]
    %needed = dspk.call @needs_turn(%pq, %pp, %qq, %tolerance) -> i1
    %flag = arith.extui %needed : i1 to i32
    dspk.yield %flag
  }
  %none = arith.constant 0 : i32
  %unsettled = dspk.combine max %any, %none
  dspk.yield %unsettled
}

// sqrt(1 + x^2).
dspk.func @secant(%x: real) -> real {
  %one = arith.constant 1.0 : !dspk.real
  %square = math.fma %x, %x, %one : !dspk.real
  %root = math.sqrt %square : !dspk.real
  dspk.yield %root
}

// The tangent of the smaller angle that makes a_pq zero.
dspk.func @tangent(%pq: real, %pp: real, %qq: real) -> real {
  %half = arith.constant 0.5 : !dspk.real
  %one = arith.constant 1.0 : !dspk.real
  %halfP = arith.mulf %pp, %half : !dspk.real
  %halfQ = arith.mulf %qq, %half : !dspk.real
  %gap = arith.subf %halfQ, %halfP : !dspk.real
  %cotangent2 = arith.divf %gap, %pq : !dspk.real
  %cosecant2 = dspk.call @secant(%cotangent2) -> real
  %signed = math.copysign %cosecant2, %cotangent2 : !dspk.real
  %cotangent = arith.addf %cotangent2, %signed : !dspk.real
  %tangent = arith.divf %one, %cotangent : !dspk.real
  dspk.yield %tangent
}

// Turns (x, y), given the sine and the tangent of half the angle. A cosine
// would round to 1 for small angles, and so always lengthen.
dspk.func @turn(%x: real, %y: real, %sine: real, %halfTangent: real)
    -> real, real {
  %minusSine = arith.negf %sine : !dspk.real
  %minusHalf = arith.negf %halfTangent : !dspk.real
  %u = math.fma %halfTangent, %x, %y : !dspk.real
  %v = math.fma %minusHalf, %y, %x : !dspk.real
  %newX = math.fma %minusSine, %u, %x : !dspk.real
  %newY = math.fma %sine, %v, %y : !dspk.real
  dspk.yield %newX, %newY
}

// Adds to a_pp. `moves` has its value at the start of the sweep, and the sum of
// the changes since, each of which may be too small to survive in a_pp.
dspk.func @move_diagonal(%a: inout real[32, 33], %moves: inout real[2, 32],
                         %p: index, %by: real) {
  %start = dspk.load %moves[0, %p]
  %before = dspk.load %moves[1, %p]
  %after = arith.addf %before, %by : !dspk.real
  %value = arith.addf %start, %after : !dspk.real
  dspk.store %after, %moves[1, %p]
  dspk.store %value, %a[%p, %p]
}

// One step of a sweep: turns `pairs` disjoint pairs of rows at once. `a` holds
// its lower triangle, and `g` has `width` columns.
dspk.func @turn_pairs(%a: inout real[32, 33], %g: inout real[32, 32],
                      %moves: inout real[2, 32], %angles: inout real[2, 16],
                      %step: index, %pairs: index, %width: index) {
  %last = dspk.index 2 * %pairs - 1
  dspk.parallel (%k < %pairs) {
    %zero = arith.constant 0.0 : !dspk.real
    %one = arith.constant 1.0 : !dspk.real
    %p, %q = dspk.call @partners(%step, %k, %last) -> index, index
    %pq = dspk.load %a[max(%p, %q), min(%p, %q)]
    %pp = dspk.load %a[%p, %p]
    %qq = dspk.load %a[%q, %q]
    // Stricter than the test that ends the sweeps, as a turn costs no more.
    %epsilon = dspk.limit epsilon : real
    %needed = dspk.call @needs_turn(%pq, %pp, %qq, %epsilon) -> i1
    %ifNeeded = dspk.call @tangent(%pq, %pp, %qq) -> real
    %tangent = arith.select %needed, %ifNeeded, %zero : !dspk.real
    %secant = dspk.call @secant(%tangent) -> real
    %sine = arith.divf %tangent, %secant : !dspk.real
    %secantPlus1 = arith.addf %secant, %one : !dspk.real
    %halfTangent = arith.divf %tangent, %secantPlus1 : !dspk.real
    dspk.store %sine, %angles[0, %k]
    dspk.store %halfTangent, %angles[1, %k]

    %rise = arith.mulf %tangent, %pq : !dspk.real
    %fall = arith.negf %rise : !dspk.real
    dspk.call @move_diagonal(%a, %moves, %p, %fall)
    dspk.call @move_diagonal(%a, %moves, %q, %rise)
    %newPq = arith.select %needed, %zero, %pq : !dspk.real
    dspk.store %newPq, %a[max(%p, %q), min(%p, %q)]
  }
  dspk.parallel (%i < %pairs, %j < %pairs) where (%j < %i) {
    %p, %q = dspk.call @partners(%step, %i, %last) -> index, index
    %r, %s = dspk.call @partners(%step, %j, %last) -> index, index
    %sineI = dspk.load %angles[0, %i]
    %halfI = dspk.load %angles[1, %i]
    %sineJ = dspk.load %angles[0, %j]
    %halfJ = dspk.load %angles[1, %j]
    %pr0 = dspk.load %a[max(%p, %r), min(%p, %r)]
    %ps0 = dspk.load %a[max(%p, %s), min(%p, %s)]
    %qr0 = dspk.load %a[max(%q, %r), min(%q, %r)]
    %qs0 = dspk.load %a[max(%q, %s), min(%q, %s)]
    %pr1, %qr1 = dspk.call @turn(%pr0, %qr0, %sineI, %halfI) -> real, real
    %ps1, %qs1 = dspk.call @turn(%ps0, %qs0, %sineI, %halfI) -> real, real
    %pr, %ps = dspk.call @turn(%pr1, %ps1, %sineJ, %halfJ) -> real, real
    %qr, %qs = dspk.call @turn(%qr1, %qs1, %sineJ, %halfJ) -> real, real
    dspk.store %pr, %a[max(%p, %r), min(%p, %r)]
    dspk.store %ps, %a[max(%p, %s), min(%p, %s)]
    dspk.store %qr, %a[max(%q, %r), min(%q, %r)]
    dspk.store %qs, %a[max(%q, %s), min(%q, %s)]
  }
  dspk.parallel (%m < %pairs, %n < %width) {
    %p, %q = dspk.call @partners(%step, %m, %last) -> index, index
    %sine = dspk.load %angles[0, %m]
    %half = dspk.load %angles[1, %m]
    %x = dspk.load %g[%p, %n]
    %y = dspk.load %g[%q, %n]
    %newX, %newY = dspk.call @turn(%x, %y, %sine, %half) -> real, real
    dspk.store %newX, %g[%p, %n]
    dspk.store %newY, %g[%q, %n]
  }
}

// G_ii - 1. Near 1, G_ii has rounded too much of it away, so it is found from
// the rest of the unit column.
dspk.func @excess(%g: in real[32, 32], %i: index, %size: index) -> real {
  %half = arith.constant 0.5 : !dspk.real
  %one = arith.constant 1.0 : !dspk.real
  %rest = dspk.reduce add (%other < %size) {
    %zero = arith.constant 0.0 : !dspk.real
    %element = dspk.load %g[%other, %i]
    %isDiagonal = dspk.test (%other == %i)
    %kept = arith.select %isDiagonal, %zero, %element : !dspk.real
    %square = arith.mulf %kept, %kept : !dspk.real
    dspk.yield %square
  }
  %cosine = dspk.load %g[%i, %i]
  %cosinePlus1 = arith.addf %cosine, %one : !dspk.real
  %deficit = arith.divf %rest, %cosinePlus1 : !dspk.real
  %ifNear = arith.negf %deficit : !dspk.real
  %ifFar = arith.subf %cosine, %one : !dspk.real
  %isNear = dspk.compare gt %cosine, %half
  %excess = arith.select %isNear, %ifNear, %ifFar : !dspk.real
  dspk.yield %excess
}

// For `dspk.inputs`: a diagonal so far apart that rounding decides no angle.
dspk.func @draw_diagonal(%a: inout real[%B, %N, %N]) {
  dspk.loop (%i < %B * %N) {
    %n = dspk.index %i mod %N
    dspk.draw %a[%i floordiv %N, %n, %n] from 8 * %n + 8 to 8 * %n + 9
  }
}

// Mirrors the lower triangle, and starts the R columns of `basis` as the
// identity's.
dspk.kernel @start_jacobi(%input: in real[%B, %N, %N], %a: out real[%B, %N, %N],
                          %basis: out real[%B, %N, %R]) plain {
  dspk.inputs (%R <= %N)
  dspk.parallel (%b < %B, %i < %N, %j < %N) {
    %value = dspk.load %input[%b, max(%i, %j), min(%i, %j)]
    dspk.store %value, %a[%b, %i, %j]
    %isDiagonal = dspk.test (%i == %j)
    %unit = arith.uitofp %isDiagonal : i1 to !dspk.real
    dspk.store %unit, %basis[%b, %i, %j] where (%j < %R)
  }
}

// Replaces each pivot A by G A G', in up to `sweeps` sweeps. `turns` gets the
// first R columns of each G - I, with `diagonal` added to their diagonal, and
// `turned` whether anything turned.
dspk.kernel @turn_pivots(%matrices: inout real[%B, %N, %N],
                         %turns: out real[%B * (%N ceildiv 32), %M, %R],
                         %turned: out i32[%B * (%N ceildiv 32)],
                         %sweeps: index, %shift: i32 = 0,
                         %tolerance: real = 1.0e-6, %diagonal: real = 0.0) {
  dspk.require (%M <= 32, %R <= %M)
  dspk.inputs (%N <= 32, %M == %N, 1 <= %sweeps) { dspk.call @draw_diagonal(%matrices) }
  dspk.inputs (32 < %N, %M == 32, %R == 32, %sweeps == 1) {
    dspk.call @draw_diagonal(%matrices)
    dspk.draw %shift from 0 to 32 * (%N ceildiv 32) - 32 by 16
  }
  dspk.parallel (%pivot < %B * (%N ceildiv 32)) {
    %a = dspk.scratch real[32, 33]
    %g = dspk.scratch real[32, 32]
    %moves = dspk.scratch real[2, 32]
    %angles = dspk.scratch real[2, 16]
    %P = dspk.index %N ceildiv 32
    %b = dspk.index %pivot floordiv %P
    %first, %second = dspk.call @blocks(%shift, %pivot mod %P, %P)
        -> index, index
    %pairs = dspk.index min(%M ceildiv 2, 16)
    %size = dspk.index 2 * %pairs
    %width = dspk.index min(%R, 32)

    dspk.parallel (%r < %size, %c < %size) {
      %row = dspk.call @row_of(%r, %first, %second) -> index
      %column = dspk.call @row_of(%c, %first, %second) -> index
      %value = dspk.load %matrices[%b, %row, %column] edge zero
      dspk.store %value, %a[%r, %c]
      %isDiagonal = dspk.test (%r == %c)
      %unit = arith.uitofp %isDiagonal : i1 to !dspk.real
      dspk.store %unit, %g[%r, %c]
    }

    %atFirst = dspk.call @is_unsettled(%a, %size, %tolerance) -> i32
    dspk.store %atFirst, %turned[%pivot]
    %starts = arith.trunci %atFirst : i32 to i1
    %open = dspk.loop (%sweep < %sweeps) carry (%goesOn = %starts)
        while (%goesOn) {
      dspk.parallel (%d < %size) {
        %zero = arith.constant 0.0 : !dspk.real
        %start = dspk.load %a[%d, %d]
        dspk.store %start, %moves[0, %d]
        dspk.store %zero, %moves[1, %d]
      }
      dspk.loop (%step < %size - 1) {
        dspk.call @turn_pairs(%a, %g, %moves, %angles, %step, %pairs, %width)
      }
      %unsettled = dspk.call @is_unsettled(%a, %size, %tolerance) -> i32
      %again = arith.trunci %unsettled : i32 to i1
      dspk.yield %again
    }

    dspk.parallel (%d < %width) {
      %excess = dspk.call @excess(%g, %d, %size) -> real
      %element = arith.addf %excess, %diagonal : !dspk.real
      dspk.store %element, %g[%d, %d]
    }
    dspk.parallel (%r < %size, %c < %size) {
      %row = dspk.call @row_of(%r, %first, %second) -> index
      %column = dspk.call @row_of(%c, %first, %second) -> index
      %value = dspk.load %a[max(%r, %c), min(%r, %c)]
      dspk.store %value, %matrices[%b, %row, %column] edge drop
      %turn = dspk.load %g[%r, %c]
      dspk.store %turn, %turns[%pivot, %r, %c] edge drop
    }
  }
}

// Element (r, c) of G X, given G - I. Most turns are small, and so round once.
dspk.func @turned_at(%left: in real[32, 33], %right: in real[32, 33], %r: index,
                     %c: index) -> real {
  %change = dspk.reduce add (%k < 32) {
    %x = dspk.load %left[%r, %k]
    %y = dspk.load %right[%k, %c]
    %term = arith.mulf %x, %y : !dspk.real
    dspk.yield %term
  }
  %old = dspk.load %right[%r, %c]
  %new = arith.addf %old, %change : !dspk.real
  dspk.yield %new
}

// Takes the tile where the rows of pairs I and J meet, and its mirror image, to
// G_I A G_J'; and the J-th 32 columns of pair I's rows of `basis` to G_I V.
dspk.kernel @apply_turns(%matrices: inout real[%B, %N, %N],
                         %basis: inout real[%B, %N, %R],
                         %turns: in real[%B, %P, 32, 32],
                         %turned: in i32[%B, %P], %shift: i32 = 0) {
  dspk.require (%P == %N ceildiv 32)
  dspk.inputs (32 < %N, %R <= %N) {
    dspk.draw %shift from 0 to 32 * (%N ceildiv 32) - 32 by 16
    dspk.draw %turned from 0 to 1
  }
  dspk.parallel (%b < %B, %I < %P, %J < %P) {
    %left = dspk.scratch real[32, 33]
    %right = dspk.scratch real[32, 33]
    %tile = dspk.scratch real[32, 33]
    %firstI, %secondI = dspk.call @blocks(%shift, %I, %P) -> index, index
    %firstJ, %secondJ = dspk.call @blocks(%shift, %J, %P) -> index, index
    %none = arith.constant 0 : i32
    %flagI = dspk.load %turned[%b, %I]
    %flagJ = dspk.load %turned[%b, %J]
    %flags = arith.ori %flagI, %flagJ : i32
    %turnedI = dspk.compare ne %flagI, %none
    %turnedEither = dspk.compare ne %flags, %none

    dspk.parallel (%r < 32, %c < 32) {
      %turn = dspk.load %turns[%b, %I, %r, %c]
      dspk.store %turn, %left[%r, %c]
    }

    %movesBasis = dspk.test (%turnedI == 1, 32 * %J < %R)
    scf.if %movesBasis {
      dspk.parallel (%r < 32, %c < 32) {
        %row = dspk.call @row_of(%r, %firstI, %secondI) -> index
        %value = dspk.load %basis[%b, %row, 32 * %J + %c] edge zero
        dspk.store %value, %tile[%r, %c]
      }
      dspk.parallel (%i < 32, %j < 32) {
        %row = dspk.call @row_of(%i, %firstI, %secondI) -> index
        %value = dspk.call @turned_at(%left, %tile, %i, %j) -> real
        dspk.store %value, %basis[%b, %row, 32 * %J + %j] edge drop
      }
    }

    %movesMatrix = dspk.test (%turnedEither == 1, %J < %I)
    scf.if %movesMatrix {
      dspk.parallel (%u < 32, %v < 16) {
        %row = dspk.call @row_of(%u, %firstI, %secondI) -> index
        %ofFirst = dspk.load %matrices[%b, %row, %firstJ + %v] edge zero
        %ofSecond = dspk.load %matrices[%b, %row, %secondJ + %v] edge zero
        dspk.store %ofFirst, %tile[%u, %v]
        dspk.store %ofSecond, %tile[%u, 16 + %v]
      }
      dspk.parallel (%i < 32, %j < 32) {
        %value = dspk.call @turned_at(%left, %tile, %i, %j) -> real
        dspk.store %value, %right[%j, %i]
      }
      dspk.parallel (%r < 32, %c < 32) {
        %turn = dspk.load %turns[%b, %J, %r, %c]
        dspk.store %turn, %left[%r, %c]
      }
      dspk.parallel (%i < 32, %j < 32) {
        %value = dspk.call @turned_at(%left, %right, %i, %j) -> real
        dspk.store %value, %tile[%i, %j]
      }
      // The tile is now the mirror image.
      dspk.parallel (%u < 32, %v < 16) {
        %rowJ = dspk.call @row_of(%u, %firstJ, %secondJ) -> index
        %mirrorFirst = dspk.load %tile[%u, %v]
        %mirrorSecond = dspk.load %tile[%u, 16 + %v]
        dspk.store %mirrorFirst, %matrices[%b, %rowJ, %firstI + %v] edge drop
        dspk.store %mirrorSecond, %matrices[%b, %rowJ, %secondI + %v] edge drop
        %rowI = dspk.call @row_of(%u, %firstI, %secondI) -> index
        %ofFirst = dspk.load %tile[%v, %u]
        %ofSecond = dspk.load %tile[16 + %v, %u]
        dspk.store %ofFirst, %matrices[%b, %rowI, %firstJ + %v] edge drop
        dspk.store %ofSecond, %matrices[%b, %rowI, %secondJ + %v] edge drop
      }
    }
  }
}

// Raises each matrix's state to 1 if a pair needs a turn, and to 2 if an
// element is not finite.
dspk.kernel @judge_jacobi(%a: in real[%B, %N, %N], %states: inout i32[%B],
                          %tolerance: real = 1.0e-6) plain {
  dspk.parallel (%b < %B, %i < %N) {
    %pp = dspk.load %a[%b, %i, %i]
    %worst = dspk.reduce max (%j < %i + 1) {
      %pq = dspk.load %a[%b, %j, %i]
      %qq = dspk.load %a[%b, %j, %j]
      %isLarge = dspk.call @needs_turn(%pq, %pp, %qq, %tolerance) -> i1
      %needed = dspk.test (%isLarge == 1, %j < %i)
      %size = math.absf %pq : !dspk.real
      %infinity = dspk.limit max : real
      %isFinite = dspk.compare lt %size, %infinity
      %ifFinite = arith.extui %needed : i1 to i32
      %notFinite = arith.constant 2 : i32
      %state = arith.select %isFinite, %ifFinite, %notFinite : i32
      dspk.yield %state
    }
    %level = dspk.cast %worst to index
    dspk.accumulate max %worst, %states[%b] where (%level > 0)
  }
}

// Sorts the diagonal into `values`, and the rows of `basis` alike into the
// columns of `vectors`. Keys order all numbers, so no two share a place.
dspk.kernel @sort_eigenpairs(%a: in real[%B, %N, %N],
                             %basis: in real[%B, %N, %R],
                             %values: out real[%B, %N],
                             %vectors: out real[%B, %R, %N]) plain {
  dspk.parallel (%b < %B, %i < %N) {
    %value = dspk.load %a[%b, %i, %i]
    %key = dspk.key %value
    %before = dspk.reduce add (%j < %N) {
      %other = dspk.load %a[%b, %j, %j]
      %otherKey = dspk.key %other
      %isLess = arith.cmpi ult, %otherKey, %key : !dspk.bits
      %isAtMost = arith.cmpi ule, %otherKey, %key : !dspk.bits
      %winsTie = dspk.test (%j < %i)
      %precedes = arith.select %winsTie, %isAtMost, %isLess : i1
      %count = arith.extui %precedes : i1 to i32
      dspk.yield %count
    }
    %place = dspk.cast %before to index
    dspk.store %value, %values[%b, %place]
    dspk.loop (%r < %R) {
      %element = dspk.load %basis[%b, %i, %r]
      dspk.store %element, %vectors[%b, %r, %place]
    }
  }
}
