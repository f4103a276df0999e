// Symmetric eigenproblems, by Jacobi's rotations.
//
// The rows of a matrix are cut into blocks of 16, which meet in pairs as in a round-robin
// tournament. In each round, `turn_pivots` rotates the 32 x 32 submatrix where a pair meets itself,
// and `apply_turns` does the same to the rest of its rows and columns. A matrix of up to 32 rows is
// a single pivot.
//
// Rows beyond N load as zero, so they never turn. Only one triangle is ever computed: an
// antisymmetric rounding error would survive every rotation.

dspk.import "rank_functions.mlir"

// The two of pair k in a round, among the seats 0 to `last`. The last stays, and the others move
// around a ring.
dspk.func @partners(%round, %k, %last) {
  %ahead, %behind = %round + %k, %round - %k
  dspk.yield %ahead >= %last ? %ahead - %last : %ahead,
      %k == 0 ? %last : %behind < 0 ? %behind + %last : %behind
}

// The first rows of the two blocks of one of P pairs. `shift` is 16 times the round. It is a
// number, so that all rounds are one class to the tuner.
dspk.func @blocks(%shift, %pair, %P) = @partners(index(%shift), 16 * %pair, 32 * %P - 16)

// The matrix's row for row r of a pair of blocks.
dspk.func @row_of(%r, %first, %second) = %r < 16 ? %first + %r : %second + %r - 16

// A pair with a NaN needs no turn.
dspk.func @needs_turn(%pq, %pp, %qq, %tolerance) =
    abs(%pq) > sqrt(abs(%pp)) * sqrt(abs(%qq)) * %tolerance

// Whether any pair of the first `size` rows needs a turn. There is one axis, since only one of a
// reduction's gets lanes.
dspk.func @is_unsettled(%a, %size, %tolerance) {
  %any = max (%at < 32 * %size) where (%at mod 32 < %at floordiv 32) {
    %p, %q = %at floordiv 32, %at mod 32
    dspk.yield i32(@needs_turn(%a[%p, %q], %a[%p, %p], %a[%q, %q], %tolerance))
  }
  dspk.yield %any > 0
}

dspk.func @secant(%tangent) = sqrt(fma(%tangent, %tangent, 1))

// The tangent of the smaller angle that makes a_pq zero, from the cotangent of twice that angle.
dspk.func @tangent(%pq, %pp, %qq) {
  %cotangent = (%qq * 0.5 - %pp * 0.5) / %pq
  dspk.yield 1 / (%cotangent + copysign(@secant(%cotangent), %cotangent))
}

// Turns (x, y), given the sine and the tangent of half the angle. A cosine would round to 1 for
// small angles, and so always lengthen.
dspk.func @turn(%x, %y, %sine, %half) =
    fma(-%sine, fma(%half, %x, %y), %x), fma(%sine, fma(-%half, %y, %x), %y)

// Adds to a_pp. `moves` has its value at the start of the sweep, and the sum of the changes since,
// each of which may be too small to survive in a_pp.
dspk.func @move_diagonal(%a, %moves, %p, %by) {
  %start, %moved = %moves[0, %p], %moves[1, %p] + %by
  %moves[1, %p], %a[%p, %p] = %moved, %start + %moved
}

// An element of a symmetric matrix that is held as its lower triangle.
dspk.func @get(%a, %p, %q) = %a[max(%p, %q), min(%p, %q)]
dspk.func @set(%a, %p, %q, %value) { %a[max(%p, %q), min(%p, %q)] = %value }

// One step of a sweep: turns `pairs` disjoint pairs of rows at once. `g` has `width` columns.
dspk.func @turn_pairs(%a, %g, %moves, %angles, %step, %pairs, %width) {
  %last = 2 * %pairs - 1
  dspk.parallel (%k < %pairs) {
    %p, %q = @partners(%step, %k, %last)
    %pq, %pp, %qq = @get(%a, %p, %q), %a[%p, %p], %a[%q, %q]
    // Stricter than the test that ends the sweeps, as a turn costs no more.
    %needed = @needs_turn(%pq, %pp, %qq, epsilon(real))
    %tangent = select(%needed, @tangent(%pq, %pp, %qq), 0)
    %secant = @secant(%tangent)
    %angles[0, %k], %angles[1, %k] = %tangent / %secant, %tangent / (%secant + 1)
    %rise = %tangent * %pq
    @move_diagonal(%a, %moves, %p, -%rise)
    @move_diagonal(%a, %moves, %q, %rise)
    @set(%a, %p, %q, %needed ? 0 : %pq)
  }
  dspk.parallel (%i < %pairs, %j < %pairs) where (%j < %i) {
    %p, %q = @partners(%step, %i, %last)
    %r, %s = @partners(%step, %j, %last)
    %sineI, %halfI, %sineJ, %halfJ = %angles[0, %i], %angles[1, %i], %angles[0, %j], %angles[1, %j]
    %pr, %qr = @turn(@get(%a, %p, %r), @get(%a, %q, %r), %sineI, %halfI)
    %ps, %qs = @turn(@get(%a, %p, %s), @get(%a, %q, %s), %sineI, %halfI)
    %pr, %ps = @turn(%pr, %ps, %sineJ, %halfJ)
    %qr, %qs = @turn(%qr, %qs, %sineJ, %halfJ)
    @set(%a, %p, %r, %pr)
    @set(%a, %p, %s, %ps)
    @set(%a, %q, %r, %qr)
    @set(%a, %q, %s, %qs)
  }
  dspk.parallel (%m < %pairs, %n < %width) {
    %p, %q = @partners(%step, %m, %last)
    %g[%p, %n], %g[%q, %n] = @turn(%g[%p, %n], %g[%q, %n], %angles[0, %m], %angles[1, %m])
  }
}

// G_ii - 1. Near 1, G_ii has rounded too much of it away, so it is found from the rest of the
// unit column.
dspk.func @excess(%g, %i, %size) {
  %rest = sum (%other < %size) select(%other == %i, 0, %g[%other, %i]) ** 2
  %cosine = %g[%i, %i]
  dspk.yield select(%cosine > 0.5, -(%rest / (%cosine + 1)), %cosine - 1)
}

// For `dspk.inputs`: a diagonal so far apart that rounding decides no angle.
dspk.func @draw_diagonal(%a: [%B, %N, %N]) {
  dspk.loop (%b < %B, %n < %N) { dspk.draw %a[%b, %n, %n] from 8 * %n + 8 to 8 * %n + 9 }
}

// Mirrors the lower triangle, and starts the R columns of `basis` as the identity's.
dspk.kernel @start_jacobi(%input: in real[%B, %N, %N], %a: out real[%B, %N, %N],
    %basis: out real[%B, %N, %R]) plain {
  dspk.inputs (%R <= %N)
  dspk.parallel %a[%b, %i, %j] {
    %a[%b, %i, %j] = %input[%b, max(%i, %j), min(%i, %j)]
    %basis[%b, %i, %j] where (%j < %R) = %i == %j
  }
}

// Replaces each pivot A by G A G', in up to `sweeps` sweeps. `turns` gets the first R columns of
// each G - I, with `diagonal` added to their diagonal, and `turned` whether anything turned.
dspk.kernel @turn_pivots(%matrices: inout real[%B, %N, %N],
    %turns: out real[%B * (%N ceildiv 32), %M, %R], %turned: out i32[%B * (%N ceildiv 32)],
    %sweeps: index, %shift: i32 = 0, %tolerance: real = 1.0e-6, %diagonal: real = 0.0) {
  dspk.require (%M <= 32, %R <= %M)
  dspk.inputs (%N <= 32, %M == %N, 1 <= %sweeps) { @draw_diagonal(%matrices) }
  dspk.inputs (32 < %N, %M == 32, %R == 32, %sweeps == 1) {
    @draw_diagonal(%matrices)
    dspk.draw %shift from 0 to 32 * (%N ceildiv 32) - 32 by 16
  }
  dspk.parallel %turned[%pivot] {
    %a, %g = dspk.scratch real[32, 33], dspk.scratch real[32, 32]
    %moves, %angles = dspk.scratch real[2, 32], dspk.scratch real[2, 16]
    %P = %N ceildiv 32
    %b = %pivot floordiv %P
    %first, %second = @blocks(%shift, %pivot mod %P, %P)
    %row = (%r) -> @row_of(%r, %first, %second)
    %pairs = min(%M ceildiv 2, 16)
    %size, %width = 2 * %pairs, min(%R, 32)
    dspk.parallel (%r < %size, %c < %size) {
      %a[%r, %c] = %matrices[%b, %row(%r), %row(%c)] edge zero
      %g[%r, %c] = %r == %c
    }
    %unsettled = @is_unsettled(%a, %size, %tolerance)
    %turned[%pivot] = %unsettled
    dspk.loop (%sweep < %sweeps) while (%unsettled) {
      dspk.parallel (%d < %size) { %moves[0, %d], %moves[1, %d] = %a[%d, %d], 0 }
      dspk.loop (%step < %size - 1) { @turn_pairs(%a, %g, %moves, %angles, %step, %pairs, %width) }
      %unsettled = @is_unsettled(%a, %size, %tolerance)
    }
    dspk.parallel (%d < %width) { %g[%d, %d] = @excess(%g, %d, %size) + %diagonal }
    dspk.parallel (%r < %size, %c < %size) {
      %matrices[%b, %row(%r), %row(%c)] edge drop = @get(%a, %r, %c)
      %turns[%pivot, %r, %c] edge drop = %g[%r, %c]
    }
  }
}

// Element (r, c) of G X, given G - I. Most turns are small, and so round once.
dspk.func @turned_at(%left, %x, %r, %c) = (sum (%k < 32) %left[%r, %k] * %x[%k, %c]) + %x[%r, %c]

// Takes the tile where the rows of pairs I and J meet, and its mirror image, to G_I A G_J'; and the
// J-th 32 columns of pair I's rows of `basis` to G_I V.
dspk.kernel @apply_turns(%matrices: inout real[%B, %N, %N], %basis: inout real[%B, %N, %R],
    %turns: in real[%B, %P, 32, 32], %turned: in i32[%B, %P], %shift: i32 = 0) {
  dspk.require (%P == %N ceildiv 32)
  dspk.inputs (32 < %N, %R <= %N) {
    dspk.draw %shift from 0 to 32 * (%N ceildiv 32) - 32 by 16
    dspk.draw %turned from 0 to 1
  }
  dspk.parallel (%b < %B, %I < %P, %J < %P) {
    %left, %right = dspk.scratch real[32, 33], dspk.scratch real[32, 33]
    %tile = dspk.scratch real[32, 33]
    %firstI, %secondI = @blocks(%shift, %I, %P)
    %firstJ, %secondJ = @blocks(%shift, %J, %P)
    %rowI = (%r) -> @row_of(%r, %firstI, %secondI)
    %rowJ = (%r) -> @row_of(%r, %firstJ, %secondJ)
    %turnedI, %turnedJ = %turned[%b, %I], %turned[%b, %J]
    dspk.parallel (%r < 32, %c < 32) { %left[%r, %c] = %turns[%b, %I, %r, %c] }
    if (%turnedI != 0, 32 * %J < %R) {
      dspk.parallel (%r < 32, %c < 32) {
        %tile[%r, %c] = %basis[%b, %rowI(%r), 32 * %J + %c] edge zero
      }
      dspk.parallel (%i < 32, %j < 32) {
        %basis[%b, %rowI(%i), 32 * %J + %j] edge drop = @turned_at(%left, %tile, %i, %j)
      }
    }
    if ((%turnedI | %turnedJ) != 0, %J < %I) {
      dspk.parallel (%u < 32, %v < 16) {
        %inBlock = (%first) -> %matrices[%b, %rowI(%u), %first + %v] edge zero
        %tile[%u, %v], %tile[%u, 16 + %v] = %inBlock(%firstJ), %inBlock(%secondJ)
      }
      dspk.parallel (%i < 32, %j < 32) { %right[%j, %i] = @turned_at(%left, %tile, %i, %j) }
      dspk.parallel (%r < 32, %c < 32) { %left[%r, %c] = %turns[%b, %J, %r, %c] }
      dspk.parallel (%i < 32, %j < 32) { %tile[%i, %j] = @turned_at(%left, %right, %i, %j) }
      // The tile is now the mirror image.
      dspk.parallel (%u < 32, %v < 16) {
        %matrices[%b, %rowJ(%u), %firstI + %v] edge drop = %tile[%u, %v]
        %matrices[%b, %rowJ(%u), %secondI + %v] edge drop = %tile[%u, 16 + %v]
        %matrices[%b, %rowI(%u), %firstJ + %v] edge drop = %tile[%v, %u]
        %matrices[%b, %rowI(%u), %secondJ + %v] edge drop = %tile[16 + %v, %u]
      }
    }
  }
}

// Raises each matrix's state to 1 if a pair needs a turn, and to 2 if an element is not finite.
dspk.kernel @judge_jacobi(%a: in real[%B, %N, %N], %states: inout i32[%B],
    %tolerance: real = 1.0e-6) plain {
  dspk.parallel (%b < %B, %i < %N) {
    %pp = %a[%b, %i, %i]
    %worst = max (%j < %i + 1) {
      %pq, %qq = %a[%b, %j, %i], %a[%b, %j, %j]
      dspk.yield isfinite(%pq) ? i32(@needs_turn(%pq, %pp, %qq, %tolerance) and %j < %i) : 2
    }
    dspk.accumulate max %worst, %states[%b] where (%worst > 0)
  }
}

// Sorts the diagonal into `values`, and the rows of `basis` alike into the columns of `vectors`.
dspk.kernel @sort_eigenpairs(%a: in real[%B, %N, %N], %basis: in real[%B, %N, %R],
    %values: out real[%B, %N], %vectors: out real[%B, %R, %N]) plain {
  dspk.parallel (%b < %B, %i < %N) {
    %place = @rank((%n) -> %a[%b, %n, %n], %i, %N)
    %values[%b, %place] = %a[%b, %i, %i]
    dspk.loop (%r < %R) { %vectors[%b, %r, %place] = %basis[%b, %i, %r] }
  }
}
