// Marks the cells whose power is `factor` times that of the noise around them.
// `noise` holds the mean power of each W gates. Of the windows on either side
// of a cell the louder counts, and beyond the ends there is none.
dspk.kernel @threshold(%map: in complex[%D, %G], %noise: in real[%D, %G - %W + 1],
                       %hits: out u8[%D, %G], %W: index, %guard: index, %factor: real) {
  dspk.parallel %hits[%d, %g] {
    %nearer = %noise[%d, %g - %guard - %W] edge zero
    %farther = %noise[%d, %g + %guard + 1] edge zero
    %hits[%d, %g] = norm(%map[%d, %g]) > max(%nearer, %farther) * %factor
  }
}
