// What is done to rows before and after their transforms.

dspk.import "butterflies.mlir"

// Copies rows, cut short or followed by zeros.
dspk.kernel @pad<sample>(%x: in sample[%R, %T], %y: out sample[%R, %N])
    fast rows(%x: 1, %y: 1) fast transposing(%x: 0, %y: 1) {
  dspk.parallel %y[%r, %n] = %x[%r, %n] edge zero
}
dspk.kernel @pad_real = @pad<sample = real>
dspk.kernel @pad_complex = @pad<sample = complex>
dspk.kernel @pad_as_complex(%x: in real[%R, %T], %y: out complex[%R, %N]) {
  dspk.parallel %y[%r, %n] = %x[%r, %n] edge zero
}

// Rows times `h`, cut short or followed by zeros. The signs multiply the imaginary parts of `x` and
// of the product.
dspk.kernel @multiply_rows(%x: in complex[%R, %T], %h: in complex[%R, %K], %y: out complex[%R, %N],
    %inSign: real, %outSign: real) {
  dspk.parallel %y[%r, %n] =
      @stretch(@stretch(%x[%r, %n] edge zero, 1, %inSign) * %h[%r, %n] edge zero, 1, %outSign)
}

// 2 H real numbers are transformed as H complex ones. Either spectrum follows from the other's bins
// u at k and v at H - k.
dspk.func @untangle(%u, %v, %w) = %u + conj(%v) + (%u - conj(%v)) * %w

// Twice the real numbers' spectrum. `roots` are those of 2 H. The first and the last bin are real.
dspk.kernel @split_spectrum(%z: in complex[%R, %H], %roots: in complex[%H],
    %y: out complex[%R, %H + 1]) {
  dspk.parallel %y[%r, %k] {
    %bin = @untangle(%z[%r, %k] edge zero, %z[%r, %H - %k] edge zero, -1i * %roots[%k] edge zero)
    %even, %odd = %z[%r, 0]
    %half = %k == 0 ? %even + %odd : %even - %odd
    %y[%r, %k] = 0 < %k < %H ? %bin : %half + %half
  }
}

// The way back. Missing bins are zero, and the first and last count as real.
dspk.kernel @join_spectrum(%x: in complex[%R, %T], %roots: in complex[%H],
    %z: out complex[%R, %H]) {
  dspk.parallel %z[%r, %k] {
    %u, %v = %x[%r, %k] edge zero, %x[%r, %H - %k] edge zero
    %z[%r, %k] = @untangle(%k == 0 ? (re(%u), re(%v)) : (%u, %v), 1i * conj(%roots[%k]))
  }
}

// From the first half of a real signal's spectrum to the whole of its analytic signal's: positive
// frequencies twice, and no negative ones.
dspk.kernel @analytic_spectrum(%x: in complex[%R, %T], %y: out complex[%R, %N]) {
  dspk.parallel %y[%r, %k] {
    %bin = %x[%r, %k] edge zero where (2 * %k <= %N)
    %y[%r, %k] = 0 < %k and 2 * %k < %N ? %bin + %bin : re(%bin)
  }
}
