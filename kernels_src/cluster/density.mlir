// What clustering by density needs beside its searches and its spanning forest.

dspk.import "edge_functions.mlir"
dspk.import "tile_functions.mlir"

// The listed neighbours of each point that lie within the limit.
dspk.kernel @count_listed(%squares: in real[%K, %N], %counts: out i32[%N],
    %limit: real = 0.5) plain {
  dspk.parallel %counts[%i] = sum (%k < %K) i32(%squares[%k, %i] <= %limit)
}

// A point with `enough` around it gets the core distance `square`, and no edge reaches any other.
// `core` is in the order of `names`.
dspk.kernel @mark_cores<value: real | i32>(%totals: in value[%N], %names: in i32[%N],
    %core: out real[%N], %isCore: out u8[%N], %isOutside: out u8[%N], %enough: index,
    %square: real = 1.0) plain {
  dspk.inputs { dspk.draw %names from 0 to %N - 1 }
  dspk.parallel (%i < %N) {
    %core[%i] = %totals[%names[%i]] >= %enough ? %square : inf
    %isCore[%i], %isOutside[%i] = %totals[%i] >= %enough, not %totals[%i] >= %enough
  }
}

// `first` starts above every name, and gets the least name of each component.
dspk.kernel @name_components(%component: in i32[%N], %names: in i32[%N],
    %first: inout i32[%N]) plain {
  dspk.inputs { dspk.draw %component from 0 to %N - 1 }
  dspk.parallel (%i < %N) { dspk.accumulate min %names[%i], %first[%component[%i]] }
}

// By name: the first point of each point's component, and whether it begins a cluster.
dspk.kernel @spread_names(%component: in i32[%N], %names: in i32[%N], %first: in i32[%N],
    %isOutside: in u8[%N], %leader: out i32[%N], %leads: out i32[%N]) plain {
  dspk.inputs { dspk.draw %component from 0 to %N - 1  dspk.draw %names from 0 to %N - 1 distinct }
  dspk.parallel (%i < %N) {
    %name, %own = %names[%i], %first[%component[%i]]
    %leader[%name], %leads[%name] = %own, %own == %name and %isOutside[%name] == 0
  }
}

// `clusters` counts the leading points up to each. A point's vote is its label negated, so that the
// greatest vote is for the first cluster; one that is not a core point has none.
dspk.kernel @label_cores(%leader: in i32[%N], %clusters: in i32[%N], %isOutside: in u8[%N],
    %labels: out i32[%N], %votes: out i32[%N]) plain {
  dspk.inputs { dspk.draw %leader from 0 to %N - 1 }
  dspk.parallel (%i < %N) {
    %label = %clusters[%leader[%i]] - 1
    %labels[%i], %votes[%i] = %isOutside[%i] == 0 ? (%label, -%label) : (i32(-1), lowest(i32))
  }
}

// For points whose lists hold all that is within the limit.
dspk.kernel @vote_by_lists(%rows: in i64[%B], %squares: in real[%K, %N], %neighbors: in i32[%K, %N],
    %votes: in i32[%N], %best: out i32[%B], %limit: real = 0.5) plain {
  dspk.inputs { dspk.draw %rows, %neighbors from 0 to %N - 1 }
  dspk.parallel %best[%b] = max (%k < %K)
      (%squares[%k, %rows[%b]] <= %limit ? %votes[%neighbors[%k, %rows[%b]]] : lowest(i32))
}

dspk.kernel @label_borders(%rows: in i64[%B], %votes: in i32[%B], %labels: inout i32[%N]) plain {
  dspk.inputs (%B <= %N) { dspk.draw %rows from 0 to %N - 1 distinct }
  dspk.parallel (%b < %B) { %labels[%rows[%b]] = %votes[%b] == lowest(i32) ? -1 : -%votes[%b] }
}

// A new point belongs where its lightest edge leads, if that is lighter than the one at which the
// cluster was born. A row of `lives` has that weight, and the one at which the cluster ends.
dspk.kernel @attach_points(%distances: in real[%Q, %K], %indices: in i64[%Q, %K],
    %core: in real[%N], %labels: in i32[%N], %strengths: in real[%N], %lives: in real[%C, 2],
    %newLabels: out i32[%Q], %newStrengths: out real[%Q], %samples: index) plain {
  dspk.inputs (1 <= %samples <= %K) {
    dspk.draw %indices from 0 to %N - 1
    dspk.draw %labels from -1 to %C - 1
    dspk.draw %distances, %core, %lives from 2 to 8 by 2
  }
  dspk.parallel (%q < %Q) {
    %own = %distances[%q, %samples - 1]
    %weight, %best = argmin (%k < %K) @reach(%distances[%q, %k], %own, %core[%indices[%q, %k]])
    %other = %indices[%q, %best]
    %label = %labels[%other]
    %birth, %death = %lives[%label, 0] edge zero, %lives[%label, 1] edge zero
    %belongs = %label >= 0 and (%weight < %birth or %weight <= %core[%other])
    %strength = min(%weight <= %death ? 1 : %death / %weight, %strengths[%other])
    %newLabels[%q], %newStrengths[%q] = %belongs ? (%label, %strength) : (i32(-1), 0.0)
  }
}

// The weighted mean of each problem's points. Offsets from the first keep their digits.
dspk.kernel @find_centroids(%points: in real[%T, 64 * %D], %problems: in i32[%P, 3],
    %weights: in real[64 * %T], %centroids: out real[%P, %D]) plain {
  dspk.inputs (%P <= %T) { @draw_problems(%problems, %T, 1)  dspk.draw %weights from 1 to 2 }
  dspk.parallel (%p < %P, %d < %D) {
    %first, %count, %seeds = @row(%problems, %p)
    %origin, %moment, %mass = %points[%first, 64 * %d], 0.0, 0.0
    dspk.loop (%t < %count ceildiv 64) {
      %slot, %members = 64 * (%first + %t), min(%count - 64 * %t, 64)
      %mass += sum (%i < %members) %weights[%slot + %i]
      %moment += sum (%i < %members)
          %weights[%slot + %i] * (%points[%first + %t, 64 * %d + %i] - %origin)
    }
    %centroids[%p, %d] = %origin + (%mass > 0 ? %moment / %mass : 0)
  }
}

// Each point's weighted distances to the others of its problem, summed, for B tiles from `begin`.
dspk.kernel @sum_distances(%points: in real[%T, 64 * %D], %tiles: in i32[%T, 3],
    %problems: in i32[%P, 3], %weights: in real[64 * %T], %sums: out real[%B, 64], %begin: index) {
  dspk.inputs (%P <= %T, 0 <= %begin <= %T - %B) { @draw_batch(%tiles, %problems, 1) }
  dspk.parallel (%b < %B) {
    %squares = dspk.scratch real[64, 64]
    %first, %total, %seeds = @row(%problems, %tiles[%begin + %b, 2])
    dspk.parallel (%q < 64) { %sums[%b, %q] = 0 }
    dspk.loop (%t < %total ceildiv 64) {
      %count = min(%total - 64 * %t, 64)
      @tile_distances(%points, %begin + %b, %points, %first + %t, %count, %squares)
      dspk.parallel (%q < 64) {
        %sum = 0.0
        dspk.loop (%o < %count) {
          %sum += %weights[64 * (%first + %t) + %o] * sqrt(%squares[%o, %q])
        }
        %sums[%b, %q] += %sum
      }
    }
  }
}
