// Distances from points in tiles of 64 to centres in quads of 4. Coordinate d of a quad's centre e
// is at 4 d + e. Four centres share each load of a point, and the points fill the vectors.

// Differences keep their digits under any common offset.
dspk.func @quad_squares(%points, %tile, %q, %quads: [%B, %W], %quad) {
  %s0, %s1, %s2, %s3 = 0.0, 0.0, 0.0, 0.0
  dspk.loop (%j < %W floordiv 4) {
    %value = %points[%tile, 64 * %j + %q]
    %s0 += (%value - %quads[%quad, 4 * %j]) ** 2
    %s1 += (%value - %quads[%quad, 4 * %j + 1]) ** 2
    %s2 += (%value - %quads[%quad, 4 * %j + 2]) ** 2
    %s3 += (%value - %quads[%quad, 4 * %j + 3]) ** 2
  }
  dspk.yield %s0, %s1, %s2, %s3
}

// Empty `weights` stand for ones.
dspk.func @weight_of(%weights: [%M], %row) = %M == 0 ? 1.0 : %weights[%row] edge zero
