// Needs all that teams ask of a target: shared scratch and its barriers, atomics
// of both widths, and a reduction and a scan across lanes.
dspk.kernel @teams(%x: in real[%R, %N], %sums: out real[%R, %N], %peaks: out i32[%R],
                   %counts: inout i64[16]) {
  dspk.parallel (%r < %R) {
    %bins = dspk.scratch i32[16]
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    dspk.parallel (%b < 16) { dspk.store %zero, %bins[%b] }
    %peak, %at = dspk.reduce argmax (%i < %N) {
      %v = dspk.load %x[%r, %i]
      %bin = dspk.cast %v to index
      dspk.accumulate add %one, %bins[%bin mod 16]
      dspk.yield %v
    }
    %index = dspk.cast %at to i32
    dspk.store %index, %peaks[%r]
    dspk.parallel (%b < 16) {
      %count = dspk.load %bins[%b]
      %wide = dspk.cast %count to i64
      dspk.accumulate add %wide, %counts[%b]
    }
    dspk.parallel (%j < %N) {
      %v = dspk.load %x[%r, %j]
      %below = arith.subf %v, %peak : !dspk.real
      %sum = dspk.scan add %below
      dspk.store %sum, %sums[%r, %j]
    }
  }
}
