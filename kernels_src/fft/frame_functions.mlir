// What the kernels on frames share.

// Sample n of frame f, less the line that fit_trends found.
dspk.func @detrended(%sample, %trends, %b, %f, %n, %W) {
  %term = (%i) -> %trends[%b, %i, %f] edge zero
  dspk.yield %sample - %term(0) - (%term(1) + %term(2) * real(i32(2 * %n - %W + 1)))
}

// The weight of bin k in a one-sided spectrum.
dspk.func @folded(%scale, %k, %mirrored) = 1 <= %k <= %mirrored ? %scale + %scale : %scale
