// Sums of products as an author writes them, for the tests of matrix units.

dspk.kernel @product<sample: real | complex>(%a: in sample[%M, %K], %b: in sample[%K, %N],
    %c: out sample[%M, %N]) fast nn(%a: 1, %b: 1) fast nt(%a: 1, %b: 0) fast tn(%a: 0, %b: 1) {
  dspk.parallel %c[%i, %j] = sum (%k < %K) %a[%i, %k] * %b[%k, %j]
}

dspk.kernel @bytes(%a: in i8[%M, %K], %b: in i8[%N, %K], %c: out i32[%M, %N]) {
  dspk.parallel %c[%i, %j] = sum (%k < %K) i32(i32(%a[%i, %k]) * i32(%b[%j, %k]))
}

dspk.kernel @band(%a: in real[%T, %N], %b: in real[%K], %c: out real[%M, %N]) {
  dspk.parallel %c[%i, %j] = sum (%k < %K) %b[%k] * %a[%i - %k, %j] edge zero
}

dspk.kernel @distances(%a: in real[%M, %K], %b: in real[%N, %K], %c: out real[%M, %N]) {
  dspk.parallel %c[%i, %j] = sum (%k < %K) abs(%a[%i, %k] - %b[%j, %k])
}
