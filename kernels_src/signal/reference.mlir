// The parts of a common reference that are not order statistics.

// Subtracts from each row its mean.
dspk.kernel @subtract_average(%x: in real[%T, %C], %y: out real[%T, %C])
    fast time_major(%x: 1, %y: 1)
    fast channel_major(%x: 0, %y: 0) {
  dspk.parallel (%t < %T) {
    %sum = dspk.reduce add (%i < %C) {
      %sample = dspk.load %x[%t, %i]
      dspk.yield %sample
    }
    %count = dspk.cast %C to real
    %mean = arith.divf %sum, %count : !dspk.real
    dspk.parallel (%c < %C) {
      %sample = dspk.load %x[%t, %c]
      %rest = arith.subf %sample, %mean : !dspk.real
      dspk.store %rest, %y[%t, %c]
    }
  }
}

dspk.kernel @reorder_channels(%x: in real[%T, %C], %order: in i32[%C],
                              %y: out real[%T, %C]) plain {
  dspk.inputs { dspk.draw %order from 0 to %C - 1 distinct }
  dspk.parallel (%t < %T, %c < %C) {
    %entry = dspk.load %order[%c]
    %source = dspk.cast %entry to index
    %sample = dspk.load %x[%t, %source]
    dspk.store %sample, %y[%t, %c]
  }
}
