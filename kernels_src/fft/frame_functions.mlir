// What the kernels on frames share.

// A sample of frame f, less the level that find_levels found.
dspk.func @centred(%sample, %levels, %b, %f) =
    %sample - %levels[%b, 0, %f] edge zero - %levels[%b, 1, %f] edge zero

// The weight of bin k in a one-sided spectrum.
dspk.func @folded(%scale, %k, %mirrored) = 1 <= %k <= %mirrored ? %scale + %scale : %scale
