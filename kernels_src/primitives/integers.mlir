// Conversions of integers, all by way of i64.

dspk.kernel @widen_integers<narrow: i8 | u8 | i16 | u16 | i32 | u32>(
    %x: in narrow[%N], %y: out i64[%N]) plain {
  dspk.parallel (%n < %N) {
    %value = dspk.load %x[%n]
    %wide = dspk.cast %value to i64
    dspk.store %wide, %y[%n]
  }
}

dspk.kernel @narrow_integers<narrow: i8 | i16 | i32 | f32 | f64>(
    %x: in i64[%N], %y: out narrow[%N]) plain {
  dspk.parallel (%n < %N) {
    %wide = dspk.load %x[%n]
    %value = dspk.cast %wide to narrow
    dspk.store %value, %y[%n]
  }
}
