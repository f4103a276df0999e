// Conversions of integers, all by way of i64. Widening may add an offset.

dspk.kernel @widen_integers<narrow: i8 | u8 | i16 | u16 | i32 | u32 | i64>(%x: in narrow[%N],
    %y: out i64[%N], %offset: i64 = 0) plain {
  dspk.parallel %y[%n] = i64(%x[%n]) + %offset
}

dspk.kernel @narrow_integers<narrow: i8 | i16 | i32 | f32 | f64>(%x: in i64[%N],
    %y: out narrow[%N]) plain {
  dspk.parallel %y[%n] = %x[%n]
}

dspk.kernel @unsigned_as_doubles(%x: in u64[%N], %y: out f64[%N]) plain {
  dspk.parallel %y[%n] = f64(%x[%n])
}
