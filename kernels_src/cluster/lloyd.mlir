// Lloyd's algorithm. Points are summed as offsets from their centre, so that a common offset costs
// no digits, and column D of the sums has their weight. More columns may follow, since a CPU is
// slow to reread a partial vector.
//
// The device itself ends the iterations, so the host need not wait for each. `marks` holds the last
// iteration that ran, and the last that changed a label.

dspk.import "../primitives/order_functions.mlir"
dspk.import "quad_functions.mlir"

// Of tied centres, the earlier stays.
dspk.func @rank(%least, %next, %label, %square, %center) =
    @smaller(%square, %least), @smaller(@larger(%square, %least), %next),
    %square < %least ? i32(%center) : %label

// A point's two least squares within one of `parts` runs of the centres, and the first's centre.
dspk.func @rank_run(%points, %tile, %q, %quads: [%B, %W], %part, %parts) {
  %run, %least, %next, %label = %B ceildiv %parts, real(inf), real(inf), i32(0)
  dspk.loop (%b < min(%run, %B - %part * %run)) {
    %quad = %part * %run + %b
    %s0, %s1, %s2, %s3 = @quad_squares(%points, %tile, %q, %quads, %quad)
    %least, %next, %label = @rank(%least, %next, %label, %s0, 4 * %quad)
    %least, %next, %label = @rank(%least, %next, %label, %s1, 4 * %quad + 1)
    %least, %next, %label = @rank(%least, %next, %label, %s2, 4 * %quad + 2)
    %least, %next, %label = @rank(%least, %next, %label, %s3, 4 * %quad + 3)
  }
  dspk.yield %least, %next, %label
}

dspk.func @rank_tiles(%points, %first, %tiles, %parts, %quads, %leasts, %nexts, %found) {
  dspk.parallel (%unit < min(%tiles * %parts, 16), %q < 64) {
    %tile, %at = %first + %unit mod %tiles, 64 * %unit + %q
    %least, %next, %label = @rank_run(%points, %tile, %q, %quads, %unit floordiv %tiles, %parts)
    %leasts[%at], %nexts[%at], %found[%at] = %least, %next, %label
  }
}

// Where the points are too few to fill a device, this shares out the centres as well, in Q runs.
dspk.kernel @rank_centers(%points: in real[%T, 64 * %D], %quads: in real[%B, 4 * %D],
    %marks: in i32[2], %squares: inout real[%Q, 64 * %T], %winners: inout i32[%Q, 64 * %T],
    %iteration: index) {
  dspk.inputs (0 <= %iteration <= 1) {
    dspk.draw %marks from 0 to 1
    dspk.draw %points from 0 to 8 by 2
    dspk.draw %quads from 0 to 8 by 2
  }
  dspk.parallel (%tile < %T, %part < %Q, %q < 64) {
    if (%marks[0] >= %iteration - 1) {
      %least, %next, %label = @rank_run(%points, %tile, %q, %quads, %part, %Q)
      %squares[%part, 64 * %tile + %q], %winners[%part, 64 * %tile + %q] = %least, %label
    }
  }
}

// For `dspk.inputs`: whole numbers, so that no rounding decides a label.
dspk.func @draw_run(%x, %points, %centers: [%K, %D], %quads, %steps, %winners, %labels, %slack) {
  dspk.draw %winners, %labels from 0 to %K - 1
  dspk.draw %x, %points, %centers from 0 to 8 by 2
  dspk.loop %quads[%b, %j] = 4 * %b + %j mod 4 < %K ? real((7 * %b + 3 * %j) mod 5) : inf
  dspk.draw %steps from 0 to 2 by 2
  dspk.draw %slack from 1 to 31 by 2
}

// Gives each point its nearest centre. In the same pass, it moves those that change from one sum to
// the other: in the group's `own` copy, or else in one of the shared `sums`, unless both are empty.
// Nothing happens if the squared `steps` of the centres sum to no more than `settled`. Iteration 0
// takes no earlier labels.
//
// A point's `slack` is at most how much farther its second centre is than its first (Hamerly,
// 2010). While the steps leave some, its label stands. A group of U tiles compares only its other
// points, if those fit in S tiles; S = 0 keeps no slack. Up to P threads share a point's centres.
// If Q is not 0, rank_centers has done the comparing, and S must be 0 and P 1.
dspk.kernel @assign_points(%x: in real[%N, %D], %points: in real[%N ceildiv 64, 64 * %D],
    %centers: in real[%K, %D], %quads: in real[%K ceildiv 4, 4 * %D], %steps: in real[%K],
    %squares: in real[%Q, 64 * (%N ceildiv 64)], %winners: in i32[%Q, 64 * (%N ceildiv 64)],
    %labels: inout i32[%N], %slack: inout real[%N], %sums: inout real[%R, %K, %W],
    %own: inout real[%G, %K, %W], %marks: inout i32[2], %U: index, %S: index, %P: index,
    %iteration: index, %settled: real) {
  dspk.require (1 <= %U <= 16, 0 <= %S <= %U, 1 <= %P, 1 <= %K, %D < %W)
  dspk.inputs (0 <= %iteration <= 2, %D <= 40, %Q == 0, %G == 0) {
    @draw_run(%x, %points, %centers, %quads, %steps, %winners, %labels, %slack)
  }
  dspk.inputs (1 <= %iteration <= 2, %D <= 40, %S == 0, %P == 1, %G == %N ceildiv (64 * %U)) {
    @draw_run(%x, %points, %centers, %quads, %steps, %winners, %labels, %slack)
  }
  dspk.parallel (%group < %N ceildiv (64 * %U)) {
    %leasts, %nexts = dspk.scratch real[1024], dspk.scratch real[1024]
    %found, %before = dspk.scratch i32[1024], dspk.scratch i32[1024]
    %doubtful = dspk.scratch i32[1024]
    %gathered = dspk.scratch real[%S, 64 * %D]
    %first, %isFresh = 64 * %U * %group, %iteration == 0
    %size = min(64 * %U, %N - %first, 1024)
    if (%isFresh or (sum (%k < %K) %steps[%k] ** 2) > %settled) {
      %count, %gathers = %size, false
      if (%S > 0, not %isFresh) {
        %farthest = max (%k < %K) %steps[%k]
        dspk.parallel (%i < %size) {
          %left = %slack[%first + %i] - %steps[%labels[%first + %i]] - %farthest
          %slack[%first + %i] = %left * (1 - 4 * epsilon(real))
        }
        %doubts = index(sum (%o < %size) i32(not (%slack[%first + %o] > 0)))
        %gathers = %doubts * %U <= %size * %S
        %count = %gathers ? min(%doubts, 1024) : %size
      }
      %tiles = %count ceildiv 64
      %parts = min(%P, 16 floordiv %tiles)
      if (%gathers) {
        dspk.parallel (%n < %size) {
          %isDoubtful = not (%slack[%first + %n] > 0)
          %doubtful[exclusive_scan(add, i32(%isDoubtful))] where (%isDoubtful) = i32(%n)
        }
        dspk.parallel (%t < %tiles, %column < %D, %lane < 64) {
          %row = %first + %doubtful[min(64 * %t + %lane, %count - 1)]
          %gathered[%t, 64 * %column + %lane] = %x[%row, %column]
        }
        @rank_tiles(%gathered, 0, %tiles, %parts, %quads, %leasts, %nexts, %found)
        dspk.parallel (%i < %count) { %before[%i] = %labels[%first + %doubtful[%i]] }
      } else {
        if (%Q == 0) {
          @rank_tiles(%points, %U * %group, %tiles, %parts, %quads, %leasts, %nexts, %found)
        } else {
          dspk.parallel (%m < %count) {
            %square, %run = argmin (%r < %Q) %squares[%r, %first + %m]
            %found[%m] = %winners[max(%run, 0), %first + %m]
          }
        }
        dspk.parallel (%i < %count) { %before[%i] = %labels[%first + %i] where (not %isFresh) }
      }
      if (%parts > 1 or %S > 0) {
        dspk.parallel (%i < %count) {
          %least, %next, %label = %leasts[%i], %nexts[%i], %found[%i]
          dspk.loop (%part < %parts - 1) {
            %at = 64 * %tiles * (%part + 1) + %i
            %next = @smaller(%nexts[%at], %next)
            %least, %next, %label = @rank(%least, %next, %label, %leasts[%at], %found[%at])
          }
          // It allows for the rounding of both squares, and for one that overflowed.
          %error = (%D + 8) * epsilon(real)
          %nexts[%i] = sqrt(@smaller(%next, 1 / tiny(real))) * (1 - %error) - sqrt(%least)
          %found[%i] = %label
        }
      }
      if (%gathers) {
        dspk.parallel (%m < %count) {
          %labels[%first + %doubtful[%m]], %slack[%first + %doubtful[%m]] = %found[%m], %nexts[%m]
        }
      } else {
        dspk.parallel (%i < %count) {
          %labels[%first + %i] = %found[%i]
          if (%S > 0) { %slack[%first + %i] = %nexts[%i] }
        }
      }

      %changes = index(sum (%o < %count) i32(%found[%o] != %before[%o]))
      dspk.accumulate max i32(%iteration), %marks[0] where (%group == 0)
      dspk.accumulate max i32(%iteration), %marks[1] where (%changes > 0)
      if (%R + %G > 0, %changes > 0, not %isFresh) {
        // They are listed in `leasts`, since a Vulkan team has no room for another array.
        dspk.parallel (%n < %count) {
          %moves = %found[%n] != %before[%n]
          %leasts[exclusive_scan(add, i32(%moves))] where (%moves) = real(i32(%n))
        }
        %shift = (%mover, %d, %add) -> {
          %at = index(i32(%leasts[%mover]))
          %row = %first + (%gathers ? index(%doubtful[%at]) : %at)
          %value, %to, %from = 0.0, index(%found[%at]), index(%before[%at])
          // A short row is read where it is in the cache, and a long one where it is dense.
          if (%gathers or %D > 64) {
            %value = %x[%row, %d] edge zero
          } else {
            %value = %points[%row floordiv 64, 64 * %d + %row mod 64] edge zero
          }
          %add(%to, %d == %D ? 1 : %value - %centers[%to, %d] edge zero)
          %add(%from, %d == %D ? -1 : %centers[%from, %d] edge zero - %value)
        }
        if (%G > 0) {
          dspk.loop (%turn < min(%changes, 1024)) {
            dspk.parallel (%e < %W) {
              %shift(%turn, %e, (%c, %term) -> { %own[%group, %c, %e] += %term })
            }
          }
        } else {
          dspk.parallel (%mover < min(%changes, 1024), %d < %W) {
            %shift(%mover, %d, (%c, %term) -> {
              dspk.accumulate add %term, %sums[%group mod %R, %c, %d]
            })
          }
        }
      }
    }
  }
}

// Sums all points afresh, in order, and L to a chunk. `sums` starts as zeros. `squares` gets what
// each chunk and column adds to the inertia.
dspk.kernel @sum_members(%x: in real[%N, %D], %weights: in real[%M], %labels: in i32[%N],
    %centers: in real[%K, %D], %sums: inout real[%N ceildiv %L, %K, %W],
    %squares: out real[%N ceildiv %L, %W], %L: index) {
  dspk.require (1 <= %L, %D < %W)
  dspk.inputs { dspk.draw %labels from 0 to %K - 1 }
  dspk.parallel (%chunk < %N ceildiv %L, %d < %W) {
    %square = 0.0
    dspk.loop (%i < min(%L, %N - %chunk * %L)) {
      %row = %chunk * %L + %i
      %label, %weight = index(%labels[%row]), @weight_of(%weights, %row)
      %offset = %x[%row, %d] edge zero - %centers[%label, %d] edge zero
      %sums[%chunk, %label, %d] += %d == %D ? %weight : %weight * %offset
      %square += %weight * %offset * %offset
    }
    %squares[%chunk, %d] = %square
  }
}

// Moves each centre to its members' mean, or leaves it if it has none. The R copies of the sums
// become one, which keeps what the step lost to rounding. With `adds`, the length of the step is
// added to the last. Infinite centres fill the last quad.
dspk.kernel @move_centers(%sums: inout real[%R, %K, %W], %centers: inout real[%K, %D],
    %quads: inout real[%K ceildiv 4, 4 * %D], %steps: inout real[%K], %marks: in i32[2],
    %iteration: index, %adds: index) {
  dspk.require (1 <= %R, %D < %W)
  dspk.inputs (0 <= %iteration <= 2, 0 <= %adds <= 1) {
    dspk.draw %marks from 0 to 2
    dspk.draw %sums from 2 to 8 by 2
  }
  dspk.parallel (%k < 4 * (%K ceildiv 4)) {
    %squares = dspk.scratch real[%D]
    if (%k >= %K) {
      dspk.parallel (%e < %D) { %quads[%k floordiv 4, 4 * %e + %k mod 4] = inf }
    } else if (%marks[1] >= %iteration) {
      %weight = sum (%copy < %R) %sums[%copy, %k, %D]
      dspk.parallel (%d < %W) {
        %total = %sums[0, %k, %d]
        dspk.loop (%r < %R - 1) {
          %total += %sums[%r + 1, %k, %d]
          %sums[%r + 1, %k, %d] = 0
        }
        %old = %centers[%k, %d] edge zero
        %new = %weight > 0 and %d < %D ? %old + %total / %weight : %old
        %sums[0, %k, %d] = %weight > 0 ? %total - %weight * (%new - %old) : 0
        %centers[%k, %d] edge drop = %new
        %squares[%d] edge drop = (%new - %old) ** 2
      }
      dspk.parallel (%e < %D) { %quads[%k floordiv 4, 4 * %e + %k mod 4] = %centers[%k, %e] }
      %length = sqrt(sum (%c < %D) %squares[%c]) * (1 + (%D + 8) * epsilon(real))
      %steps[%k] = %length + (%adds > 0 ? %steps[%k] : 0)
    } else if (%marks[0] == %iteration) {
      %steps[%k] = 0
    }
  }
}

dspk.kernel @center_distances(%x: in real[%N, %D], %centers: in real[%K, %D],
    %distances: out real[%N, %K]) {
  dspk.parallel %distances[%i, %k] = sqrt(sum (%d < %D) (%x[%i, %d] - %centers[%k, %d]) ** 2)
}
