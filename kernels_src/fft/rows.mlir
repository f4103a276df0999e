// What is done to rows before and after their transforms.

dspk.import "butterflies.mlir"

// These three copy rows, cut short or followed by zeros.

dspk.kernel @pad_real(%x: in real[%R, %T], %y: out real[%R, %N])
    fast rows(%x: 1, %y: 1) fast transposing(%x: 0, %y: 1) {
  dspk.parallel (%r < %R, %n < %N) {
    %value = dspk.load %x[%r, %n] edge zero
    dspk.store %value, %y[%r, %n]
  }
}

dspk.kernel @pad_complex(%x: in complex[%R, %T], %y: out complex[%R, %N])
    fast rows(%x: 1, %y: 1) fast transposing(%x: 0, %y: 1) {
  dspk.parallel (%r < %R, %n < %N) {
    %re, %im = dspk.load %x[%r, %n] edge zero
    dspk.store %re, %im, %y[%r, %n]
  }
}

dspk.kernel @pad_as_complex(%x: in real[%R, %T], %y: out complex[%R, %N]) {
  dspk.parallel (%r < %R, %n < %N) {
    %zero = arith.constant 0.0 : !dspk.real
    %value = dspk.load %x[%r, %n] edge zero
    dspk.store %value, %zero, %y[%r, %n]
  }
}

// Rows times `h`, cut short or followed by zeros. The signs multiply the
// imaginary parts of `x` and of the product.
dspk.kernel @multiply_rows(%x: in complex[%R, %T], %h: in complex[%R, %K],
                           %y: out complex[%R, %N], %inSign: real,
                           %outSign: real) {
  dspk.parallel (%r < %R, %n < %N) {
    %a, %given = dspk.load %x[%r, %n] edge zero
    %b = arith.mulf %given, %inSign : !dspk.real
    %c, %d = dspk.load %h[%r, %n] edge zero
    %re, %im = dspk.call @multiply(%a, %b, %c, %d) -> real, real
    %signed = arith.mulf %im, %outSign : !dspk.real
    dspk.store %re, %signed, %y[%r, %n]
  }
}

// 2 H real numbers are transformed as H complex ones. Either spectrum follows
// from the other's bins u = a + i b at k and v = c + i d at H - k, as
// u + conj(v) + w (u - conj(v)).
dspk.func @untangle(%a: real, %b: real, %c: real, %d: real, %wRe: real,
                    %wIm: real) -> real, real {
  %sumRe = arith.addf %a, %c : !dspk.real
  %sumIm = arith.subf %b, %d : !dspk.real
  %gapRe = arith.subf %a, %c : !dspk.real
  %gapIm = arith.addf %b, %d : !dspk.real
  %e, %f = dspk.call @multiply(%gapRe, %gapIm, %wRe, %wIm) -> real, real
  %re = arith.addf %sumRe, %e : !dspk.real
  %im = arith.addf %sumIm, %f : !dspk.real
  dspk.yield %re, %im
}

// Twice the real numbers' spectrum. `roots` are those of 2 H.
dspk.kernel @split_spectrum(%z: in complex[%R, %H], %roots: in complex[%H],
                            %y: out complex[%R, %H + 1]) {
  dspk.parallel (%r < %R, %k < %H + 1) {
    %a, %b = dspk.load %z[%r, %k] edge zero
    %c, %d = dspk.load %z[%r, %H - %k] edge zero
    %cos, %sin = dspk.load %roots[%k] edge zero
    %negated = arith.negf %cos : !dspk.real
    %re, %im = dspk.call @untangle(%a, %b, %c, %d, %sin, %negated) -> real, real

    // The first and the last bin are real.
    %even, %odd = dspk.load %z[%r, 0]
    %sum = arith.addf %even, %odd : !dspk.real
    %gap = arith.subf %even, %odd : !dspk.real
    %isFirst = dspk.test (%k == 0)
    %half = arith.select %isFirst, %sum, %gap : !dspk.real
    %end = arith.addf %half, %half : !dspk.real
    %zero = arith.constant 0.0 : !dspk.real
    %isInner = dspk.test (0 < %k, %k < %H)
    %outRe = arith.select %isInner, %re, %end : !dspk.real
    %outIm = arith.select %isInner, %im, %zero : !dspk.real
    dspk.store %outRe, %outIm, %y[%r, %k]
  }
}

// The way back. Missing bins are zero, and the first and last count as real.
dspk.kernel @join_spectrum(%x: in complex[%R, %T], %roots: in complex[%H],
                           %z: out complex[%R, %H]) {
  dspk.parallel (%r < %R, %k < %H) {
    %a, %lowIm = dspk.load %x[%r, %k] edge zero
    %c, %highIm = dspk.load %x[%r, %H - %k] edge zero
    %zero = arith.constant 0.0 : !dspk.real
    %isFirst = dspk.test (%k == 0)
    %b = arith.select %isFirst, %zero, %lowIm : !dspk.real
    %d = arith.select %isFirst, %zero, %highIm : !dspk.real
    %cos, %sin = dspk.load %roots[%k]
    %re, %im = dspk.call @untangle(%a, %b, %c, %d, %sin, %cos) -> real, real
    dspk.store %re, %im, %z[%r, %k]
  }
}

// From the first half of a real signal's spectrum to the whole of its analytic
// signal's: positive frequencies twice, and no negative ones.
dspk.kernel @analytic_spectrum(%x: in complex[%R, %T], %y: out complex[%R, %N]) {
  dspk.parallel (%r < %R, %k < %N) {
    %re, %im = dspk.load %x[%r, %k] edge zero where (2 * %k <= %N)
    %twiceRe = arith.addf %re, %re : !dspk.real
    %twiceIm = arith.addf %im, %im : !dspk.real
    %zero = arith.constant 0.0 : !dspk.real
    %isPositive = dspk.test (0 < %k, 2 * %k < %N)
    %outRe = arith.select %isPositive, %twiceRe, %re : !dspk.real
    %outIm = arith.select %isPositive, %twiceIm, %zero : !dspk.real
    dspk.store %outRe, %outIm, %y[%r, %k]
  }
}
