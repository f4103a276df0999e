// The silhouette of each point, from its distances to all others, none of which is stored.

dspk.import "../primitives/order_functions.mlir"
dspk.import "quad_functions.mlir"

// The rows of `quads` are sorted by cluster, and `starts` has each one's first, and then their
// number. The points are those rows from `first` on, and `order` has the place of each one's score.
// P threads share the members of a cluster.
dspk.kernel @silhouettes(%points: in real[%N ceildiv 64, 64 * %D], %quads: in real[%B, 4 * %D],
    %starts: in i32[%K + 1], %order: in i64[%N], %scores: inout real[%M], %first: index,
    %P: index) {
  dspk.require (1 <= %P <= 16)
  dspk.inputs (%first == 0, %M == %N, 2 <= %K <= %N <= 4 * %B) {
    dspk.loop %starts[%c] = %c * %N floordiv %K
    dspk.loop %order[%i] = %N - 1 - %i
  }
  dspk.parallel (%tile < %N ceildiv 64) {
    %parts, %own, %other = dspk.scratch real[16, 64], dspk.scratch real[64], dspk.scratch real[64]
    dspk.parallel (%r < 64) { %own[%r], %other[%r] = -1, inf }
    dspk.loop (%cluster < %K) {
      %begin, %end = index(%starts[%cluster]), index(%starts[%cluster + 1])
      %count = %end ceildiv 4 - %begin floordiv 4
      dspk.parallel (%part < min(%P, %count, 16), %q < 64) {
        // Kahan's sum, since there may be millions of terms.
        %sum, %lost = 0.0, 0.0
        dspk.loop (%b < (%count - %part) ceildiv %P) {
          %quad = %begin floordiv 4 + %part + %b * %P
          %s0, %s1, %s2, %s3 = @quad_squares(%points, %tile, %q, %quads, %quad)
          %length = (%e, %square) -> select(%begin <= 4 * %quad + %e < %end, sqrt(%square), 0)
          %term = %length(0, %s0) + %length(1, %s1) + %length(2, %s2) + %length(3, %s3) - %lost
          %sum, %lost = %sum + %term, (%sum + %term) - %sum - %term
        }
        %parts[%part, %q] = %sum
      }
      dspk.parallel (%r < 64) {
        %total, %size = 0.0, i32(%end - %begin)
        dspk.loop (%p < min(%P, %count, 16)) { %total += %parts[%p, %r] }
        %isMember = %begin <= %first + 64 * %tile + %r < %end
        %own[%r] = %isMember and %size > 1 ? %total / real(%size - 1) : %own[%r]
        %other[%r] = %isMember ? %other[%r] : @smaller(%total / real(%size), %other[%r])
      }
    }
    // A point that is alone has the score 0, as has one whose distances are all 0.
    dspk.parallel (%s < min(64, %N - 64 * %tile)) {
      %larger = @larger(%own[%s], %other[%s])
      %isZero = %own[%s] < 0 or %larger == 0
      %scores[%order[64 * %tile + %s]] = %isZero ? 0 : (%other[%s] - %own[%s]) / %larger
    }
  }
}
