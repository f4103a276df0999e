// Cell-averaging CFAR: marks the cells whose power passes `factor` times the
// mean of the `train` cells on either side, beyond `guard` cells. Near an end
// the mean is of those that exist, and a cell with none is no hit.
dspk.kernel @cfar(%power: in real[%D, %G], %hits: out u8[%D, %G],
                  %train: index, %guard: index, %factor: real) {
  dspk.require (1 <= %train, 0 <= %guard)
  dspk.parallel %hits[%d, %g] {
    %noise = sum (%k < %train) (%power[%d, %g - %guard - %train + %k] edge zero +
                                %power[%d, %g + %guard + 1 + %k] edge zero)
    %cells = clamp(%g - %guard, 0, %train) + clamp(%G - 1 - %g - %guard, 0, %train)
    // AVX2 converts 32-bit integers in vectors, but not a 64-bit index.
    %hits[%d, %g] = %power[%d, %g] * i32(%cells) > %noise * %factor
  }
}

dspk.example @cfar(%power = [[9, 1, 1, 1, 9, 8, 1]], %train = 1, %guard = 1, %factor = 4)
    -> (%hits = [[1, 0, 0, 0, 1, 1, 0]])
