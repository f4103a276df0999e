// Fourier transforms of rows that fit in a team's scratch.

dspk.import "butterflies.mlir"

// `sign` is 1 for the forward transform. With -1 it conjugates before and
// after, which gives the inverse.
dspk.kernel @fft(%x: in complex[%R, %A * %B * %C],
                 %outer: in real[2, %A, %B * %C], %inner: in real[2, %B, %C],
                 %y: out complex[%R, %A * %B * %C], %sign: real, %scale: real)
    fast n256(%A = 8, %B = 4, %C = 8) fast n512(%A = 8, %B = 8, %C = 8)
    fast n1024(%A = 16, %B = 4, %C = 16) fast n2048(%A = 16, %B = 8, %C = 16)
    fast n4096(%A = 16, %B = 16, %C = 16) {
  dspk.parallel (%r < %R) {
    %s = dspk.scratch real[2, %A, %B * %C + 8]
    dspk.parallel (%m < %B * %C) {
      %v = dspk.scratch real[2, %A]
      dspk.loop (%a < %A) unrolled {
        %re, %im = dspk.load %x[%r, %a * %B * %C + %m]
        %signed = arith.mulf %im, %sign : !dspk.real
        dspk.call @put(%v, %a, %re, %signed)
      }
      dspk.call @first_pass(%v, %outer, %s, %m)
    }
    dspk.call @second_pass(%s, %inner)
    %signedScale = arith.mulf %scale, %sign : !dspk.real
    dspk.parallel (%kb < %B, %ka < %A) {
      %v = dspk.scratch real[2, %C]
      dspk.call @third_pass(%s, %v, %ka, %kb)
      dspk.loop (%kc < %C) unrolled {
        %re, %im = dspk.call @get(%v, %kc) -> real, real
        %outRe = arith.mulf %re, %scale : !dspk.real
        %outIm = arith.mulf %im, %signedScale : !dspk.real
        dspk.store %outRe, %outIm, %y[%r, %ka + %A * (%kb + %B * %kc)]
      }
    }
  }
}
