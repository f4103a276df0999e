// Convolution by overlap-save, with the filter in P parts that lie one hop
// apart, so that each block's spectrum serves all of them.
//
// A complex block carries two real ones of the same channel, `apart` samples
// from each other. So no channel's rounding or NaN reaches another.

dspk.import "butterflies.mlir"

// Block j has `length` samples from first + j hop on, and then zeros.
dspk.kernel @block_spectra(%x: in real[%R, %T], %outer: in real[2, %A, %B * %C],
                           %inner: in real[2, %B, %C],
                           %spectra: out real[%R, %J, 2 * %A * %B * %C],
                           %first: index, %hop: index, %apart: index,
                           %length: index)
    fast n1024(%A = 16, %B = 4, %C = 16) fast n2048(%A = 16, %B = 8, %C = 16)
    fast n4096(%A = 16, %B = 16, %C = 16) {
  dspk.inputs (1000 <= %length, 1000 <= %T, -20 <= %first)
  dspk.parallel (%r < %R, %j < %J) {
    %s = dspk.scratch real[2, %A, %B * %C + 8]
    dspk.parallel (%m < %B * %C) {
      %v = dspk.scratch real[2, %A]
      dspk.loop (%a < %A) unrolled {
        %n = dspk.index %a * %B * %C + %m
        %t = dspk.index %first + %j * %hop + %n
        %re = dspk.load %x[%r, %t] edge zero where (%n < %length)
        %im = dspk.load %x[%r, %t + %apart] edge zero where (%n < %length)
        dspk.call @put(%v, %a, %re, %im)
      }
      dspk.call @first_pass(%v, %outer, %s, %m)
    }
    dspk.call @second_pass(%s, %inner)
    dspk.parallel (%kb < %B, %ka < %A) {
      %v = dspk.scratch real[2, %C]
      dspk.call @third_pass(%s, %v, %ka, %kb)
      dspk.loop (%kc < %C) unrolled {
        %re, %im = dspk.call @get(%v, %kc) -> real, real
        %k = dspk.index %ka + %A * (%kb + %B * %kc)
        dspk.store %re, %spectra[%r, %j, %k]
        dspk.store %im, %spectra[%r, %j, %A * %B * %C + %k]
      }
    }
  }
}

// Writes the last `hop` samples of each filtered block. Swapping real and
// imaginary parts before and after makes the transform its own inverse.
dspk.kernel @filter_blocks(%spectra: in real[%R, %J, 2 * %A * %B * %C],
                           %parts: in real[%P, 2 * %A * %B * %C],
                           %outer: in real[2, %A, %B * %C],
                           %inner: in real[2, %B, %C], %y: out real[%R, %T],
                           %hop: index)
    fast n1024(%A = 16, %B = 4, %C = 16) fast n2048(%A = 16, %B = 8, %C = 16)
    fast n4096(%A = 16, %B = 16, %C = 16) {
  dspk.inputs (1 <= %hop, %hop <= %A * %B * %C, %T <= 2 * (%J - %P + 1) * %hop)
  dspk.parallel (%r < %R, %j < %J - %P + 1) {
    %N = dspk.index %A * %B * %C
    %s = dspk.scratch real[2, %A, %B * %C + 8]
    dspk.parallel (%m < %B * %C) {
      %v = dspk.scratch real[2, %A]
      %zero = arith.constant 0.0 : !dspk.real
      dspk.loop (%a < %A) unrolled { dspk.call @put(%v, %a, %zero, %zero) }
      dspk.loop (%p < %P) {
        dspk.loop (%a < %A) unrolled {
          %k = dspk.index %a * %B * %C + %m
          %xRe = dspk.load %spectra[%r, %j + %P - 1 - %p, %k]
          %xIm = dspk.load %spectra[%r, %j + %P - 1 - %p, %N + %k]
          %hRe = dspk.load %parts[%p, %k]
          %hIm = dspk.load %parts[%p, %N + %k]
          %re, %im = dspk.call @multiply(%xRe, %xIm, %hRe, %hIm) -> real, real
          %heldIm, %heldRe = dspk.call @get(%v, %a) -> real, real
          %sumRe = arith.addf %heldRe, %re : !dspk.real
          %sumIm = arith.addf %heldIm, %im : !dspk.real
          dspk.call @put(%v, %a, %sumIm, %sumRe)
        }
      }
      dspk.call @first_pass(%v, %outer, %s, %m)
    }
    dspk.call @second_pass(%s, %inner)
    %one = arith.constant 1.0 : !dspk.real
    %points = dspk.cast %N to real
    %scale = arith.divf %one, %points : !dspk.real
    dspk.parallel (%kb < %B, %ka < %A) {
      %v = dspk.scratch real[2, %C]
      dspk.call @third_pass(%s, %v, %ka, %kb)
      dspk.loop (%kc < %C) unrolled {
        %later, %earlier = dspk.call @get(%v, %kc) -> real, real
        %n = dspk.index %ka + %A * (%kb + %B * %kc) - (%N - %hop)
        %u = arith.mulf %earlier, %scale : !dspk.real
        %w = arith.mulf %later, %scale : !dspk.real
        dspk.store %u, %y[%r, %j * %hop + %n] edge drop where (%n >= 0)
        dspk.store %w, %y[%r, (%J - %P + 1 + %j) * %hop + %n]
            edge drop where (%n >= 0)
      }
    }
  }
}
