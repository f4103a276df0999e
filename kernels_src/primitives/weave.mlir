// Between rows in which two or three channels alternate, and a row for each of those channels. A
// copy for any strides would gather or scatter. Pairs pass as complex numbers, which CPUs shuffle.

dspk.kernel @unweave_pairs<pair: complex<f32> | complex>(%x: in pair[%R, %T],
    %y: out real[%R, 2, %T]) {
  dspk.parallel (%r < %R, %t < %T) { %y[%r, 0, %t], %y[%r, 1, %t] = %x[%r, %t] }
}

dspk.kernel @weave_pairs<pair: complex<f32> | complex>(%x: in real[%R, 2, %T],
    %y: out pair[%R, %T]) {
  dspk.parallel %y[%r, %t] = complex(%x[%r, 0, %t], %x[%r, 1, %t])
}

dspk.kernel @unweave_triples<sample: f32 | real>(%x: in sample[3 * %T], %y: out real[3, %T]) plain {
  dspk.parallel (%t < %T) { dspk.loop (%p < 3) { %y[%p, %t] = %x[3 * %t + %p] } }
}

dspk.kernel @weave_triples<sample: f32 | real>(%x: in real[3, %T], %y: out sample[3 * %T]) plain {
  dspk.parallel (%t < %T) { dspk.loop (%p < 3) { %y[3 * %t + %p] = %x[%p, %t] } }
}
