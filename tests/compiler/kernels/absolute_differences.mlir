// Template matching: the sum of absolute differences between a patch and the
// image under it, wherever the patch fits.

dspk.kernel @absolute_differences(%image: in real[%H, %W], %patch: in real[%R, %S],
                                  %cost: out real[%H - %R + 1, %W - %S + 1]) {
  dspk.parallel (%y < %H - %R + 1, %x < %W - %S + 1) {
    %sum = dspk.reduce add (%r < %R, %s < %S) {
      %wanted = dspk.load %patch[%r, %s]
      %pixel = dspk.load %image[%y + %r, %x + %s]
      %difference = arith.subf %pixel, %wanted : !dspk.real
      %distance = math.absf %difference : !dspk.real
      dspk.yield %distance
    }
    dspk.store %sum, %cost[%y, %x]
  }
}
