// The smallest kernel that has a generic type, a value and two fast cases.
dspk.kernel @scale<count: i16 | u16>(%x: in count[%T, %C], %y: out real[%T, %C],
                                     %by: real = 2.0)
    fast rows(%x: 1, %y: 1) fast columns(%x: 0, %y: 0) {
  dspk.parallel (%t < %T, %c < %C) {
    %count = dspk.load %x[%t, %c]
    %raw = dspk.cast %count to real
    %scaled = arith.mulf %raw, %by : !dspk.real
    dspk.store %scaled, %y[%t, %c]
  }
}
