// Copies arrays between layouts and types, cut short or followed by zeros.
//
// A layout names an axis of stride 1. An array that has none names its last, of one element.

dspk.func @copy(%x, %y: [%B, %R, %C, 1]) {
  dspk.parallel (%b < %B, %r < %R, %c < %C) { %y[%b, %r, %c, 0] = %x[%b, %r, %c, 0] edge zero }
}

dspk.kernel @arrange<sample: real | complex>(%x: in sample[%I, %J, %K, 1],
    %y: out sample[%B, %R, %C, 1]) fast rows(%x: 2, %y: 2) fast transposing(%x: 1, %y: 2)
    fast gathering(%x: 3, %y: 2) fast scattering(%x: 2, %y: 3) {
  @copy(%x, %y)
}

dspk.kernel @arrange_counts(%x: in u16[%I, %J, %K, 1], %y: out u16[%B, %R, %C, 1])
    fast rows(%x: 2, %y: 2) fast transposing(%x: 1, %y: 2) fast gathering(%x: 3, %y: 2) {
  @copy(%x, %y)
}

dspk.kernel @arrange_as_real<source: i16 | u16 | i32 | f32 | f64>(%x: in source[%I, %J, %K, 1],
    %y: out real[%B, %R, %C, 1]) fast rows(%x: 2, %y: 2) fast gathering(%x: 3, %y: 2) {
  @copy(%x, %y)
}

dspk.kernel @arrange_as_complex(%x: in real[%I, %J, %K, 1], %y: out complex[%B, %R, %C, 1])
    fast rows(%x: 2, %y: 2) {
  @copy(%x, %y)
}
