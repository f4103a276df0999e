// Symmetric tridiagonal eigenproblems, by Cuppen's divide and conquer. The peak is about 1.
//
// A matrix is torn into leaves, each of which the QL algorithm solves. Neighbours then merge, level
// by level. In the eigenvectors of its two halves, a block is D + |coupling| z z'. Its eigenvalues
// are the *roots* of 1 / |coupling| + sum z_j^2 / (d_j - x), which lie between the *poles* d_j.
//
// A matrix of N rows has P blocks of M. The last are cut short, and their vectors padded by zeros.
// Coupling i joins the rows i - 1 and i, so a block's halves are joined by its middle one.

dspk.import "rank_functions.mlir"

dspk.func @rows_in(%block, %P, %M, %N) = clamp(%N - (%block mod %P) * %M, 0, %M)

// An element that is under `beside` by a factor of epsilon does not count. Nor does one so small
// that products of a few like it could underflow.
dspk.func @negligible(%beside) = epsilon(f64) * %beside + 1.0e-40

// The first row from `first` on that is not coupled to the next.
dspk.func @end_of_run(%d, %e, %first, %size) {
  %end, %goes = %first, true
  dspk.loop (%ahead < %size - 1 - %first) while (%goes) {
    %goes = abs(%e[%end]) > @negligible(0.5 * (abs(%d[%end]) + abs(%d[%end + 1])))
    %end = %goes ? %end + 1 : %end
  }
  dspk.yield %end
}

// One step of the implicit QL algorithm with Wilkinson's shift, on the rows `first` to `end`.
dspk.func @chase(%d, %e, %z, %first, %end, %width) {
  %ratio = (%d[%first + 1] - %d[%first]) / (2 * %e[%first])
  %g = %d[%end] - %d[%first] + %e[%first] / (%ratio + copysign(sqrt(%ratio ** 2 + 1), %ratio))
  %sine, %cosine, %moved = f64(1), f64(1), f64(0)
  dspk.loop (%back < %end - %first) {
    %i = %end - 1 - %back
    %bulge, %kept, %upper, %lower = %sine * %e[%i], %cosine * %e[%i], %d[%i], %d[%i + 1] - %moved
    %square = %bulge ** 2 + %g ** 2
    %length = sqrt(%square)
    %inverse = %length * (1 / %square)
    %sine, %cosine = %square > tiny(f64) ? (%bulge * %inverse, %g * %inverse) : (f64(0), f64(1))
    %mixed = (%upper - %lower) * %sine + 2 * %cosine * %kept
    %moved, %g = %sine * %mixed, %cosine * %mixed - %kept
    %e[%i + 1], %d[%i + 1] = %back == 0 ? 0 : %length, %lower + %moved
    dspk.parallel (%c < %width) {
      %x, %y = %z[%i, %c], %z[%i + 1, %c]
      %z[%i, %c], %z[%i + 1, %c] = %cosine * %x - %sine * %y, %sine * %x + %cosine * %y
    }
  }
  %d[%first], %e[%first] = %d[%first] - %moved, %g
}

// Solves each leaf, less its couplings to its neighbours. `vectors` gets the first R rows of the
// eigenvectors.
dspk.kernel @solve_leaves(%diagonal: in f64[%B, %N], %couplings: in f64[%B, %N],
    %values: out f64[%B, %P, %M], %vectors: out f64[%B, %P, %R, %M]) {
  dspk.require (%M <= 32, %R <= %M)
  dspk.inputs (%M <= 4) {
    dspk.loop (%b < %B, %n < %N) { dspk.draw %diagonal[%b, %n] from 8 * %n to 8 * %n + 1 }
  }
  dspk.parallel (%b < %B, %leaf < %P) {
    %d, %e, %z = dspk.scratch f64[32], dspk.scratch f64[32], dspk.scratch f64[32, 32]
    %start, %size = %leaf * %M, @rows_in(%leaf, %P, %M, %N)
    %width = min(8 * (%R ceildiv 8), 32)
    dspk.parallel (%c < min(%M, 32)) {
      %above = %couplings[%b, %start + %c] edge zero
      %below = %couplings[%b, %start + %c + 1] edge zero
      %torn = select(%c == 0, abs(%above), 0) + select(%c == %M - 1, abs(%below), 0)
      %d[%c], %e[%c] = (%diagonal[%b, %start + %c] edge zero) - %torn, %below
    }
    dspk.loop (%r < %M) { dspk.parallel (%c < %width) { %z[%r, %c] = %r == %c and %r < %size } }
    dspk.loop (%first < %size) {
      %end = @end_of_run(%d, %e, %first, %size)
      // This shift always converges, nearly always in two or three steps.
      dspk.loop (%step < 200) while (%end > %first) {
        @chase(%d, %e, %z, %first, %end, %width)
        %end = @end_of_run(%d, %e, %first, %size)
      }
    }
    dspk.parallel (%c < %M) { %values[%b, %leaf, %c] = %d[%c] }
    dspk.loop (%r < %R) { dspk.parallel (%c < %M) { %vectors[%b, %leaf, %r, %c] = %z[%c, %r] } }
  }
}

// Sorts the values of each block's halves, with z and the number of each. `upper` is the last row
// of the first half's vectors, and `lower` the first of the second's.
dspk.kernel @sort_poles(%values: in f64[%Q, 2 * %H], %upper: in f64[%Q, %H], %lower: in f64[%Q, %H],
    %couplings: in f64[%Q, 2 * %H], %sorted: out f64[%Q, 2, 2 * %H],
    %sources: out i32[%Q, 2 * %H], %P: index, %N: index) {
  dspk.require (1 <= %P)
  dspk.parallel (%q < %Q, %i < 2 * %H) {
    %size = @rows_in(%q, %P, 2 * %H, %N)
    %rank = @rank((%n) -> %values[%q, %n], %i, %size)
    %place = %i < %size ? index(%rank) : %i
    %z = %i < %H ? %upper[%q, %i] : copysign(1, %couplings[%q, %H]) * %lower[%q, %i - %H]
    %sorted[%q, 0, %place], %sorted[%q, 1, %place], %sources[%q, %place] = %values[%q, %i], %z, %i
  }
}

// Moves to the end each pole that is an eigenvalue already: one whose z is negligible, or becomes
// so by a turn with a close neighbour. `poles` gets d, z, and each turn's cosine and sine. `links`
// gets each pole's number, and the two of each turn. `counts` gets the poles left, and the turns.
dspk.kernel @deflate(%sorted: in f64[%Q, 2, %M], %sources: in i32[%Q, %M],
    %couplings: in f64[%Q, %M], %poles: out f64[%Q, 4, %M], %links: out i32[%Q, 3, %M],
    %counts: out i32[%Q, 2], %P: index, %N: index) plain {
  dspk.require (1 <= %P)
  dspk.inputs unwritten (%poles, %links) {
    dspk.loop (%q < %Q, %m < %M) { dspk.draw %sorted[%q, 0, %m] from 0 to 2 by 2 }
  }
  dspk.parallel (%q < %Q) {
    %size = @rows_in(%q, %P, %M, %N)
    %coupling = abs(%couplings[%q, %M floordiv 2] edge zero)
    %ends = max(abs(%sorted[%q, 0, 0] edge zero), abs(%sorted[%q, 0, %size - 1] edge zero))
    %tolerance = @negligible(2 * max(%ends, %coupling))
    %kept, %turns, %lastD, %lastZ, %lastSource = 0, 0, f64(0), f64(0), i32(0)
    dspk.loop (%i < %M) {
      %d, %z, %source = %sorted[%q, 0, %i], %sorted[%q, 1, %i], %sources[%q, %i]
      %spare = %i < %size ? %size - 1 - (%i - %kept) : %i
      if (%i >= %size or %coupling * abs(%z) <= %tolerance) {
        %poles[%q, 0, %spare], %links[%q, 0, %spare] = %d, %source
      } else {
        %gap, %square = %d - %lastD, %z ** 2 + %lastZ ** 2
        if (%kept > 0 and abs(%gap * %z * %lastZ) <= %tolerance * %square) {
          %length = sqrt(%square)
          %cosine, %sine = %z / %length, %lastZ / %length
          %poles[%q, 2, %turns], %poles[%q, 3, %turns] = %cosine, %sine
          %links[%q, 1, %turns], %links[%q, 2, %turns] = %lastSource, %source
          %poles[%q, 0, %spare], %links[%q, 0, %spare] = %lastD + %sine ** 2 * %gap, %lastSource
          %d, %z, %turns = %lastD + %cosine ** 2 * %gap, %length, %turns + 1
        } else {
          %kept += 1
        }
        %poles[%q, 0, %kept - 1], %poles[%q, 1, %kept - 1] = %d, %z
        %links[%q, 0, %kept - 1] = %source
        %lastD, %lastZ, %lastSource = %d, %z, %source
      }
    }
    %counts[%q, 0], %counts[%q, 1] = %kept, %turns
  }
}

// For `dspk.inputs`: poles that lie apart, with a root above each.
dspk.func @draw_poles(%poles: [%Q, 4, %M], %counts) {
  dspk.draw %poles from 1 to 2
  dspk.draw %counts from 0 to %M
  dspk.loop (%q < %Q, %m < %M) { dspk.draw %poles[%q, 0, %m] from 8 * %m to 8 * %m + 1 }
}
dspk.func @draw_roots(%roots: [%Q, 2, %M]) {
  dspk.draw %roots from 1 to 2
  dspk.loop (%q < %Q, %m < %M) { dspk.draw %roots[%q, 0, %m] from 8 * %m + 1 to 8 * %m + 2 }
}

dspk.func @add_four(%a, %b, %c, %d, %e, %f, %g, %h) identity (0, 0, 0, 0) commutative =
    %a + %e, %b + %f, %c + %g, %d + %h

// Finds each root as the nearer pole and an offset from that, so that its distance from every pole
// keeps its digits. Each step fits the terms on either side by one pole, as in Li's "middle way",
// and bisects if that leaves the bracket.
dspk.kernel @find_roots(%poles: in f64[%Q, 4, %M], %counts: in i32[%Q, 2],
    %couplings: in f64[%Q, %M], %roots: out f64[%Q, 2, %M], %values: out f64[%Q, %M]) {
  dspk.inputs {
    @draw_poles(%poles, %counts)
    dspk.draw %couplings from 1 to 2
  }
  dspk.parallel (%q < %Q, %k < %M) {
    %kept, %coupling = index(%counts[%q, 0]), abs(%couplings[%q, %M floordiv 2] edge zero)
    %origin, %next = %poles[%q, 0, %k], %poles[%q, 0, %k + 1] edge clamp
    %inner, %seeks = %k + 1 < %kept, %k < %kept
    // z has the square 2, so the last root is at most half this far above its pole.
    %gap = select(%inner, %next - %origin, 4.5 * %coupling)
    %left, %right, %low, %high, %offset = f64(0), %gap, f64(0), %gap, select(%seeks, 0.5 * %gap, 0)
    dspk.loop (%step < 200) while (%seeks) {
      %below, %belowSlope, %above, %aboveSlope = reduce @add_four (%j < %kept) {
        %z = %poles[%q, 1, %j]
        %ratio = %z / ((%poles[%q, 0, %j] - %origin) - %offset)
        %lower, %higher = select(%j <= %k, %ratio, 0), select(%j <= %k, 0, %ratio)
        dspk.yield %lower * %z, %lower ** 2, %higher * %z, %higher ** 2
      }
      %f = 1 / %coupling + %below + %above
      %low, %high = %f < 0 ? (%offset, %high) : (%low, %offset)
      %flips = %step == 0 and %inner and %f < 0
      %shift = select(%flips, %gap, 0)
      %origin, %offset = select(%flips, %next, %origin), %offset - %shift
      %left, %right, %low, %high = %left - %shift, %right - %shift, %low - %shift, %high - %shift

      %toLeft, %toRight = %left - %offset, %right - %offset
      %leftWeight, %rightWeight = %toLeft ** 2 * %belowSlope, %toRight ** 2 * %aboveSlope
      %c = %f - %toLeft * %belowSlope - %toRight * %aboveSlope
      %b = %c * (%left + %right) + %leftWeight + %rightWeight
      %a = %leftWeight * %right + %rightWeight * %left
      %root = sqrt(abs(%b ** 2 - 4 * %a * %c))
      %guess = select(%b > 0, 2 * %a, %b - %root) / select(%b > 0, %b + %root, 2 * %c)
      %seeks = (abs(%f) > epsilon(f64) * (1 / %coupling + %above - %below)
          and min(abs(%guess - %offset), %high - %low) > 2 * epsilon(f64) * abs(%offset))
      %offset = select(%seeks, select(%low < %guess < %high, %guess, 0.5 * (%low + %high)), %offset)
    }
    %roots[%q, 0, %k], %roots[%q, 1, %k], %values[%q, %k] = %origin, %offset, %origin + %offset
  }
}

dspk.func @times(%a, %b) identity (1) commutative = %a * %b

// The z of which the roots, as rounded, are the exact ones, up to a common factor. Vectors that are
// made from it are orthogonal however close the roots lie (Gu and Eisenstat).
dspk.kernel @fit_weights(%poles: in f64[%Q, 4, %M], %counts: in i32[%Q, 2],
    %roots: in f64[%Q, 2, %M], %weights: out f64[%Q, %M]) {
  dspk.inputs {
    @draw_poles(%poles, %counts)
    @draw_roots(%roots)
  }
  dspk.parallel (%q < %Q, %i < %M) {
    %kept, %d = index(%counts[%q, 0]), %poles[%q, 0, %i]
    %square = reduce @times (%j < %kept) {
      %toRoot = (%roots[%q, 0, %j] - %d) + %roots[%q, 1, %j]
      dspk.yield %toRoot / select(%j == %i, 1, %poles[%q, 0, %j] - %d)
    }
    %weights[%q, %i] = %i < %kept ? copysign(sqrt(abs(%square)), %poles[%q, 1, %i]) : 0
  }
}

// The eigenvectors of each block as columns, in terms of those of its halves.
dspk.kernel @merge_vectors(%poles: in f64[%Q, 4, %M], %links: in i32[%Q, 3, %M],
    %counts: in i32[%Q, 2], %roots: in f64[%Q, 2, %M], %weights: in f64[%Q, %M],
    %u: out f64[%Q, %M, %M]) {
  dspk.inputs {
    @draw_poles(%poles, %counts)
    @draw_roots(%roots)
    dspk.loop (%q < %Q, %r < 3, %m < %M) { dspk.draw %links[%q, %r, %m] from %m to %m }
  }
  dspk.parallel (%q < %Q, %k < %M) {
    %kept, %turns = index(%counts[%q, 0]), index(%counts[%q, 1])
    %origin, %offset = %roots[%q, 0, %k], %roots[%q, 1, %k]
    %element = (%j) -> %weights[%q, %j] / ((%poles[%q, 0, %j] - %origin) - %offset)
    %shrink = 1 / sqrt(sum (%j < %kept) %element(%j) ** 2)
    dspk.loop (%i < %M) {
      %u[%q, %links[%q, 0, %i], %k] = select(max(%i, %k) < %kept, %element(%i) * %shrink, %i == %k)
    }
    dspk.loop (%back < %turns) {
      %t = %turns - 1 - %back
      %cosine, %sine = %poles[%q, 2, %t], %poles[%q, 3, %t]
      %first, %second = %links[%q, 1, %t], %links[%q, 2, %t]
      %x, %y = %u[%q, %first, %k], %u[%q, %second, %k]
      %u[%q, %first, %k] = %cosine * %x + %sine * %y
      %u[%q, %second, %k] = %cosine * %y - %sine * %x
    }
  }
}
