// The silhouette of each point, from its distances to all others, none of which is stored. The
// points are sorted by cluster, and cut into segments, of which each lies within one cluster.

dspk.import "quad_functions.mlir"

// Puts the rows `order` into tiles and into quads. The last fills both up.
dspk.kernel @sort_points(%x: in real[%N, %D], %order: in i32[%N],
    %points: out real[%N ceildiv 64, 64 * %D], %quads: out real[16 * (%N ceildiv 64), 4 * %D])
    plain {
  dspk.inputs { dspk.draw %order from 0 to %N - 1 }
  dspk.parallel (%tile < %N ceildiv 64, %d < %D, %q < 64) {
    %value = %x[%order[64 * %tile + %q] edge clamp, %d]
    %points[%tile, 64 * %d + %q] = %value
    %quads[16 * %tile + %q floordiv 4, 4 * %d + %q mod 4] = %value
  }
}

// `starts` has each segment's first point, and then their number.
dspk.kernel @sum_segments(%points: in real[%T, 64 * %D], %quads: in real[%B, 4 * %D],
    %starts: in i32[%S + 1], %sums: out real[%S, 64 * %T]) {
  dspk.inputs { dspk.loop %starts[%s] = %s * 4 * %B floordiv max(%S, 1) }
  dspk.parallel (%tile < %T, %segment < %S, %q < 64) {
    %begin, %end, %sum = index(%starts[%segment]), index(%starts[%segment + 1]), 0.0
    dspk.loop (%b < %end ceildiv 4 - %begin floordiv 4) {
      %quad = clamp(%begin floordiv 4 + %b, 0, %B - 1)
      %s0, %s1, %s2, %s3 = @quad_squares(%points, %tile, %q, %quads, %quad)
      %length = (%e, %square) -> select(%begin <= 4 * %quad + %e < %end, sqrt(%square), 0)
      %sum += %length(0, %s0) + %length(1, %s1) + %length(2, %s2) + %length(3, %s3)
    }
    %sums[%segment, 64 * %tile + %q] = %sum
  }
}

// The points are those from `first` on, and `order` has the place of each one's score. `firsts` has
// each cluster's first segment, and then their number. A distance that is not finite leaves a NaN.
dspk.kernel @score_silhouettes(%sums: in real[%S, %N], %starts: in i32[%S + 1],
    %firsts: in i32[%K + 1], %order: in i32[%N], %scores: inout real[%M], %first: index) plain {
  dspk.inputs (%first == 0, %M == %N, 2 <= %K <= %S <= %N) {
    dspk.draw %sums from 1 to 2
    dspk.loop %starts[%s] = %s * %N floordiv %S
    dspk.loop %firsts[%c] = %c * %S floordiv %K
    dspk.loop %order[%i] = %N - 1 - %i
  }
  dspk.parallel (%i < %N) {
    %own, %other, %isAlone = 0.0, real(inf), false
    dspk.loop (%cluster < %K) {
      %from, %to = index(%firsts[%cluster]), index(%firsts[%cluster + 1])
      %total = sum (%s < %to - %from) %sums[%from + %s, %i]
      %size = %starts[%to] - %starts[%from]
      %isMember = %starts[%from] <= %first + %i < %starts[%to]
      %isAlone = %isAlone or (%isMember and %size == 1)
      %own = %isMember ? %total / real(max(%size - 1, 1)) : %own
      %other = %isMember ? %other : min(%total / real(%size), %other)
    }
    %larger = max(%own, %other)
    %scores[%order[%i]] = %isAlone or %larger == 0 ? 0 * %larger : (%other - %own) / %larger
  }
}
