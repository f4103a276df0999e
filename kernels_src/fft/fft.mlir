// Fourier transforms of rows of the commonest lengths. With their radices fixed, they need no
// tables of places, and cross their scratch twice less than a tile does.

dspk.import "three_passes.mlir"

// `sign` is 1 for the forward transform. With -1 it conjugates before and after: the inverse.
dspk.kernel @fft(%x: in complex[%R, %A * %B * %C], %outer: in real[2, %A, %B * %C],
    %inner: in real[2, %B, %C], %y: out complex[%R, %A * %B * %C], %sign: real, %scale: real)
    fast n256(%A = 8, %B = 4, %C = 8) fast n512(%A = 8, %B = 8, %C = 8)
    fast n1024(%A = 16, %B = 4, %C = 16) fast n2048(%A = 16, %B = 8, %C = 16)
    fast n4096(%A = 16, %B = 16, %C = 16) {
  dspk.parallel (%r < %R) {
    %signedScale = %scale * %sign
    @transform(%outer, %inner,
        (%v, %m) -> { dspk.loop %v[%a] unrolled = @stretch(%x[%r, %a * %B * %C + %m], 1, %sign) },
        (%k, %z) -> { %y[%r, %k] = @stretch(%z, %scale, %signedScale) })
  }
}

// Twice the first bins of real rows, which `x` holds as pairs. `roots` are as in rows.mlir.
dspk.kernel @real_fft(%x: in complex[%R, %A * %B * %C], %outer: in real[2, %A, %B * %C],
    %inner: in real[2, %B, %C], %roots: in complex[1, %A * %B * %C],
    %y: out complex[%R, %A * %B * %C + 1], %sign: real, %scale: real)
    fast n256(%A = 8, %B = 4, %C = 8) fast n512(%A = 8, %B = 8, %C = 8)
    fast n1024(%A = 16, %B = 4, %C = 16) fast n2048(%A = 16, %B = 8, %C = 16) {
  dspk.parallel (%r < %R) {
    %H, %signedScale = %A * %B * %C, %scale * %sign
    %z = dspk.scratch real[2, 1, %H]
    @transform(%outer, %inner,
        (%v, %m) -> { dspk.loop %v[%a] unrolled = %x[%r, %a * %B * %C + %m] },
        (%k, %bin) -> { @put(%z, 0, %k, %bin) })
    dspk.parallel (%i < %H floordiv 2) {
      %u, %v, %root = @get(%z, 0, %i + 1), @get(%z, 0, %H - 1 - %i), %roots[0, %i + 1]
      %y[%r, %i + 1] = @stretch(@untangle(%u, %v, %root), %scale, %signedScale)
      %y[%r, %H - 1 - %i] = @stretch(@untangle(%v, %u, conj(%root)), %scale, %signedScale)
    }
    %even, %odd = @get(%z, 0, 0) * (2 * %scale)
    %y[%r, 0], %y[%r, %H] = %even + %odd, %even - %odd
  }
}
