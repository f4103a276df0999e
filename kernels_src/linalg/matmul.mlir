// The matrix product, for each of B pairs.

// In a case's name, `n` is a matrix with dense rows and `t` one with dense
// columns.
dspk.kernel @matmul(%a: in real[%B, %M, %K], %b: in real[%B, %K, %N],
                    %c: out real[%B, %M, %N])
    fast nn(%a: 2, %b: 2) fast nt(%a: 2, %b: 1)
    fast tn(%a: 1, %b: 2) fast tt(%a: 1, %b: 1) {
  dspk.parallel (%batch < %B, %i < %M, %j < %N) {
    %sum = dspk.reduce add (%k < %K) {
      %left = dspk.load %a[%batch, %i, %k]
      %right = dspk.load %b[%batch, %k, %j]
      %term = arith.mulf %left, %right : !dspk.real
      dspk.yield %term
    }
    dspk.store %sum, %c[%batch, %i, %j]
  }
}

dspk.example @matmul(%a = [[[1, 2], [3, 4]]], %b = [[[5], [6]]])
    -> (%c = [[[17], [39]]])

// Completes a product whose inner axis was cut into S slices.
dspk.kernel @sum_slices(%parts: in real[%S, %M, %N], %c: out real[%M, %N])
    plain {
  dspk.parallel (%i < %M, %j < %N) {
    %sum = dspk.reduce add (%s < %S) {
      %part = dspk.load %parts[%s, %i, %j]
      dspk.yield %part
    }
    dspk.store %sum, %c[%i, %j]
  }
}
