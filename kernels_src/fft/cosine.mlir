// What turns a Fourier transform of rows into a cosine or a sine transform.
//
// Their phase factors cost less to compute than to keep in tables. `sine` is 1 for a sine
// transform, which is a cosine transform with one side reversed and the other's signs alternating.

// The even samples, and then the odd ones backwards. Each kind has its weight, which `alternate`
// multiplies in every other pair.
dspk.kernel @unzip_rows(%x: in real[%R, %N], %y: out real[%R, %N], %even: real, %odd: real,
    %alternate: real) {
  dspk.parallel (%r < %R, %n < %N ceildiv 2) {
    %sign = (i32(%n) & 1) == 0 ? 1.0 : %alternate
    %y[%r, %n] = %x[%r, 2 * %n] * (%sign * %even)
    %y[%r, %N - 1 - %n] where (2 * %n + 1 < %N) = %x[%r, 2 * %n + 1] edge zero * (%sign * %odd)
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

// A bin stands for two coefficients: one counted upwards, and one downwards.
dspk.func @to_bin(%up, %down, %sine) = %sine > 0 ? complex(%down, -%up) : complex(%up, -%down)
dspk.func @upward(%z, %sine) = %sine > 0 ? -im(%z) : re(%z)
dspk.func @downward(%z, %sine) = %sine > 0 ? re(%z) : -im(%z)

// Bin k is turned by k `step`. Bins 0 and `end` have a scale of their own.
dspk.kernel @coefficients_to_bins(%x: in real[%R, %N], %z: out complex[%R, %K], %sine: index,
    %last: index, %end: index, %step: real, %scale: real, %endScale: real) {
  dspk.parallel %z[%r, %k] =
      @to_bin(%x[%r, %k - %sine] edge zero, %x[%r, %last - %k] edge zero, %sine)
      * (cis(%step * real(i32(%k))) * (%k == 0 or %k == %end ? %endScale : %scale))
}

dspk.kernel @bins_to_coefficients(%z: in complex[%R, %K], %y: out real[%R, %N], %sine: index,
    %first: index, %last: index, %phase: real, %step: real, %scale: real, %endScale: real) {
  dspk.inputs (%last == %first + 2 * %K - 1, %first == 0, %N == 2 * %K)
  dspk.parallel %z[%r, %k] {
    %bin = %z[%r, %k] * (cis(%phase + %step * real(i32(%k))) * (%k == 0 ? %endScale : %scale))
    %y[%r, %first + %k] edge drop = @upward(%bin, %sine)
    %y[%r, %last - %k] edge drop = @downward(%bin, %sine)
  }
}

// Type 4 takes 2 H samples as H points, which are turned alike before and after their transform.
dspk.func @eighth_turn(%n, %H) = cis((real(i32(%n)) + 0.125) * (-pi / (2 * %H)))

dspk.kernel @samples_to_points(%x: in real[%R, 2 * %H], %z: out complex[%R, %H], %sign: real) {
  dspk.parallel %z[%r, %n] =
      complex(%x[%r, 2 * %n], %sign * %x[%r, 2 * %H - 1 - 2 * %n]) * @eighth_turn(%n, %H)
}

dspk.kernel @points_to_coefficients(%z: in complex[%R, %H], %y: out real[%R, 2 * %H],
    %sine: index, %scale: real) {
  %across = @eighth_turn(0, %H) * @eighth_turn(%H - 1, %H)
  dspk.parallel %z[%r, %k] {
    %turn = @eighth_turn(%k, %H) * %scale
    %up = @upward(%z[%r, %k] * %turn, %sine)
    %down = @downward(%z[%r, %H - 1 - %k] * (%across * conj(%turn)), %sine)
    %y[%r, 2 * %k], %y[%r, 2 * %k + 1] = %up, %down
  }
}
