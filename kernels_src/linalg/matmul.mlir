// The matrix product, for each of B pairs. In a case's name, `n` is a matrix with dense rows and
// `t` one with dense columns.
dspk.kernel @matmul<sample: real | complex>(%a: in sample[%B, %M, %K], %b: in sample[%B, %K, %N],
    %c: out sample[%B, %M, %N])
    fast nn(%a: 2, %b: 2) fast nt(%a: 2, %b: 1) fast tn(%a: 1, %b: 2) fast tt(%a: 1, %b: 1) {
  dspk.parallel %c[%batch, %i, %j] = sum (%k < %K) %a[%batch, %i, %k] * %b[%batch, %k, %j]
}
dspk.example @matmul(%a = [[[1, 2], [3, 4]]], %b = [[[5], [6]]]) -> (%c = [[[17], [39]]])

// Completes a product whose inner axis was cut into S slices.
dspk.kernel @sum_slices<sample: real | complex>(%parts: in sample[%S, %M, %N],
    %c: out sample[%M, %N]) plain {
  dspk.parallel %c[%i, %j] = sum (%s < %S) %parts[%s, %i, %j]
}
