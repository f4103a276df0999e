// The parts of a common reference that are not order statistics.

// Subtracts from each row its mean. A channel that lies at the mean would show what the offsets of
// the others had rounded, so the sum is in the type of `model`, which is not read. Unless that
// `isWider` than the samples, the sum is of their differences from a rough mean.
dspk.kernel @subtract_average<sample: f32 | real>(%x: in sample[%T, %C], %model: in real[%V],
    %y: out sample[%T, %C], %isWider: index)
    fast time_major(%x: 1, %y: 1) fast channel_major(%x: 0, %y: 0) {
  dspk.require (0 <= %isWider <= 1)
  dspk.parallel (%t < %T) {
    %rough = (sum (%i < %C * (1 - %isWider)) real(%x[%t, %i])) / %C
    %excess = sum (%i < %C) (%x[%t, %i] - %rough)
    // An infinite mean leaves no excess to speak of.
    %correction = select(isfinite(%rough), %excess / %C, 0)
    dspk.parallel %y[%t, %c] = %x[%t, %c] - %rough - %correction
  }
}

dspk.kernel @reorder_channels(%x: in real[%T, %C], %order: in i32[%C], %y: out real[%T, %C]) plain {
  dspk.inputs { dspk.draw %order from 0 to %C - 1 distinct }
  dspk.parallel %y[%t, %c] = %x[%t, %order[%c]]
}
