// The matrix product, for each of B pairs. In a case's name, `n` is a matrix with dense rows and
// `t` one with dense columns.
dspk.kernel @matmul(%a: in real[%B, %M, %K], %b: in real[%B, %K, %N], %c: out real[%B, %M, %N])
    fast nn(%a: 2, %b: 2) fast nt(%a: 2, %b: 1) fast tn(%a: 1, %b: 2) fast tt(%a: 1, %b: 1) {
  dspk.parallel %c[%batch, %i, %j] = sum (%k < %K) %a[%batch, %i, %k] * %b[%batch, %k, %j]
}
dspk.example @matmul(%a = [[[1, 2], [3, 4]]], %b = [[[5], [6]]]) -> (%c = [[[17], [39]]])

// The same with vectors, which reuses nothing of the matrix, and so wants other schedules.
dspk.kernel @matvec(%a: in real[%B, %M, %K], %v: in real[%B, %K], %y: out real[%B, %M])
    fast n(%a: 2) fast t(%a: 1) {
  dspk.parallel %y[%batch, %i] = sum (%k < %K) %a[%batch, %i, %k] * %v[%batch, %k]
}

// Completes a product whose inner axis was cut into S slices.
dspk.kernel @sum_slices(%parts: in real[%S, %M, %N], %c: out real[%M, %N]) {
  dspk.parallel %c[%i, %j] = sum (%s < %S) %parts[%s, %i, %j]
}

// Follows each row of `b` with i times that row. A row of real and imaginary parts, times this,
// is the complex product.
dspk.kernel @expand_complex(%b: in complex[%B, %K, %N], %pairs: out complex[%B, %K, 2, %N]) {
  dspk.parallel (%batch < %B, %k < %K, %j < %N) {
    %re, %im = %b[%batch, %k, %j]
    %pairs[%batch, %k, 0, %j], %pairs[%batch, %k, 1, %j] = complex(%re, %im), complex(-%im, %re)
  }
}

// Joins the products of a matrix's real part and of its imaginary part with a complex one.
dspk.kernel @join_complex(%pairs: in complex[%B, %M, 2, %N], %c: out complex[%B, %M, %N]) {
  dspk.parallel %c[%batch, %i, %j] {
    %first, %second = %pairs[%batch, %i, 0, %j], %pairs[%batch, %i, 1, %j]
    %c[%batch, %i, %j] = complex(re(%first) - im(%second), im(%first) + re(%second))
  }
}
