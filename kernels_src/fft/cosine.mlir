// What turns a Fourier transform of rows into a cosine or a sine transform.

// The even samples, and then the odd ones backwards. Each kind has its weight, which `alternate`
// multiplies in every other pair.
dspk.kernel @unzip_rows(%x: in real[%R, %E + %O], %evens: out real[%R, %E], %odds: out real[%R, %O],
    %even: real, %odd: real, %alternate: real) {
  dspk.require (%O <= %E, %E <= %O + 1)
  dspk.parallel %evens[%r, %n] {
    %sign = (i32(%n) & 1) == 0 ? 1.0 : %alternate
    %evens[%r, %n] = %x[%r, 2 * %n] * (%sign * %even)
    %odds[%r, %O - 1 - %n] edge drop = %x[%r, 2 * %n + 1] edge zero * (%sign * %odd)
  }
}

// The way back.
dspk.kernel @zip_rows(%x: in real[%R, %N], %y: out real[%R, %N], %odd: real) {
  dspk.parallel (%r < %R, %n < %N ceildiv 2) {
    %even, %other = %x[%r, %n], %x[%r, %N - 1 - %n] * %odd
    %y[%r, 2 * %n] = %even
    %y[%r, 2 * %n + 1] edge drop = %other
  }
}

// Factors whose phase rises by `step`. Those at 0 and at `end` have a scale of their own.
dspk.kernel @cosine_turns(%turns: out complex[%K], %end: index, %phase: real, %step: real,
    %scale: real, %endScale: real) {
  dspk.parallel %turns[%k] =
      cis(%phase + %step * real(i32(%k))) * (%k == 0 or %k == %end ? %endScale : %scale)
}

// A bin stands for two coefficients: one counted up from `first`, and one down from `last`. With
// `swap` they change parts.
dspk.kernel @coefficients_to_bins(%x: in real[%R, %N], %turns: in complex[%K],
    %z: out complex[%R, %K], %first: index, %last: index, %stride: index, %swap: index)
    fast all(%stride = 1) fast alternate(%stride = 2) {
  dspk.parallel %z[%r, %k] {
    %up, %down = %x[%r, %first + %stride * %k] edge zero, %x[%r, %last - %stride * %k] edge zero
    %z[%r, %k] = (%swap > 0 ? complex(%down, -%up) : complex(%up, -%down)) * %turns[%k]
  }
}

dspk.kernel @bins_to_coefficients(%z: in complex[%R, %K], %turns: in complex[%K],
    %y: out real[%R, %N], %first: index, %last: index, %stride: index, %swap: index)
    fast all(%stride = 1) fast alternate(%stride = 2) {
  dspk.inputs (%N == 2 * %K, %first == 0, %last == %N - 1, 1 <= %stride, %stride <= 2)
  dspk.parallel %z[%r, %k] {
    %re, %im = %z[%r, %k] * %turns[%k]
    %y[%r, %first + %stride * %k] edge drop = %swap > 0 ? -%im : %re
    %y[%r, %last - %stride * %k] edge drop = %swap > 0 ? %re : -%im
  }
}
