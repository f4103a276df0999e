// What a pipeline does to each channel of a time-major window on its own.

// Picks columns of stored samples, and turns them into physical values.
dspk.kernel @scale_channels<stored: i16 | u16 | f32 | f64>(%x: in stored[%T, %N],
    %columns: in i32[%C], %gain: in real[%C], %offset: in real[%C], %y: out real[%T, %C]) {
  dspk.inputs { dspk.draw %columns from 0 to %N - 1 }
  dspk.parallel %y[%t, %c] = fma(real(%x[%t, %columns[%c]] edge clamp), %gain[%c], %offset[%c])
}

dspk.kernel @subtract_levels(%x: in real[%T, %C], %levels: in real[%C], %y: out real[%T, %C]) {
  dspk.parallel %y[%t, %c] = %x[%t, %c] - %levels[%c]
}
