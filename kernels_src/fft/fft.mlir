// Fourier transforms of rows that fit in a team's scratch.

dspk.import "butterflies.mlir"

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
