// Adds to each of the first N samples its offset.
dspk.kernel @offsets<count: i16>(%x: in count[%T, %C], %by: in real[%N],
                                 %y: out real[%T, %C]) fast stereo(%C = 2) {
  dspk.parallel (%t < %T, %c < %C) {
    %count = dspk.load %x[%t, %c]
    %value = dspk.cast %count to real
    %offset = dspk.load %by[%t] edge zero
    %sum = arith.addf %value, %offset : !dspk.real
    dspk.store %sum, %y[%t, %c]
  }
}
