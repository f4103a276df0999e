// A 2-D stencil of any size, which takes the nearest pixel beyond the edges.

dspk.kernel @stencil(%image: in real[%H, %W], %weights: in real[%R, %S],
                     %result: out real[%H, %W]) {
  dspk.parallel (%y < %H, %x < %W) {
    %sum = dspk.reduce add (%r < %R, %s < %S) {
      %weight = dspk.load %weights[%r, %s]
      %pixel = dspk.load %image[%y + %r - %R floordiv 2,
                                %x + %s - %S floordiv 2] edge clamp
      %term = arith.mulf %weight, %pixel : !dspk.real
      dspk.yield %term
    }
    dspk.store %sum, %result[%y, %x]
  }
}
