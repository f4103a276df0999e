// Convolution by overlap-save, with the filter in P parts that lie one hop apart, so that each
// block's spectrum serves all of them. A spectrum has its real parts first.
//
// A complex block carries two real ones of the same channel, `apart` samples from each other. So no
// channel's rounding or NaN reaches another.

dspk.import "three_passes.mlir"

// Block j has `length` samples from first + j hop on, and then zeros.
dspk.kernel @block_spectra(%x: in real[%R, %T], %outer: in real[2, %A, %B * %C],
    %inner: in real[2, %B, %C], %spectra: out real[%R, %J, 2 * %A * %B * %C], %first: index,
    %hop: index, %apart: index, %length: index) fast n1024(%A = 16, %B = 4, %C = 16)
    fast n2048(%A = 16, %B = 8, %C = 16) fast n4096(%A = 16, %B = 16, %C = 16) {
  dspk.inputs (1000 <= %length, 1000 <= %T, -20 <= %first)
  dspk.parallel (%r < %R, %j < %J) {
    %sample = (%n, %by) -> %x[%r, %first + %j * %hop + %n + %by] edge zero where (%n < %length)
    %pair = (%n) -> complex(%sample(%n, 0), %sample(%n, %apart))
    @transform(%outer, %inner, (%v, %m) -> { dspk.loop %v[%a] unrolled = %pair(%a * %B * %C + %m) },
        (%k, %z) -> { %spectra[%r, %j, %k], %spectra[%r, %j, %A * %B * %C + %k] = %z })
  }
}

// Writes the last `hop` samples of each filtered block. Swapping real and imaginary parts before
// and after makes the transform its own inverse.
dspk.kernel @filter_blocks(%spectra: in real[%R, %J, 2 * %A * %B * %C],
    %parts: in real[%P, 2 * %A * %B * %C], %outer: in real[2, %A, %B * %C],
    %inner: in real[2, %B, %C], %y: out real[%R, %T], %hop: index)
    fast n1024(%A = 16, %B = 4, %C = 16) fast n2048(%A = 16, %B = 8, %C = 16)
    fast n4096(%A = 16, %B = 16, %C = 16) {
  dspk.inputs (1 <= %hop <= %A * %B * %C, %T <= 2 * (%J - %P + 1) * %hop)
  dspk.parallel (%r < %R, %j < %J - %P + 1) {
    %N = %A * %B * %C
    %block = (%i, %k) -> complex(%spectra[%r, %i, %k], %spectra[%r, %i, %N + %k])
    @transform(%outer, %inner, (%v, %m) -> {
      dspk.loop %v[%a] unrolled = 0
      dspk.loop (%p < %P) {
        dspk.loop (%a < %A) unrolled {
          %k = %a * %B * %C + %m
          %re, %im = %block(%j + %P - 1 - %p, %k) * complex(%parts[%p, %k], %parts[%p, %N + %k])
          %v[%a] += complex(%im, %re)
        }
      }
    }, (%k, %z) -> {
      %n, %scaled = %k - (%N - %hop), %z * (1 / %N)
      %y[%r, %j * %hop + %n] edge drop where (%n >= 0) = im(%scaled)
      %y[%r, (%J - %P + 1 + %j) * %hop + %n] edge drop where (%n >= 0) = re(%scaled)
    })
  }
}
