// Widens integers, and adds an offset.

dspk.kernel @widen_integers<narrow: i8 | u8 | i16 | u16 | i32 | u32 | i64>(%x: in narrow[%N],
    %y: out i64[%N], %offset: i64 = 0) plain {
  dspk.parallel %y[%n] = i64(%x[%n]) + %offset
}
