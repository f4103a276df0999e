// Copies that change the type of the elements, or their layout.

// Of the results, the one that has a row is filled. Unsigned results pass as signed ones.
dspk.func @convert(%x, %to8: [%A, %N], %to16: [%B, %N], %to32: [%C, %N], %to64: [%D, %N],
    %singles: [%E, %N], %doubles: [%F, %N], %whole) {
  dspk.parallel (%i < %N) {
    %v = %x[%i]
    if (1 <= %E) { %singles[0, %i] = f32(%v) }
    else if (1 <= %F) { %doubles[0, %i] = f64(%v) }
    else if (1 <= %A) { %to8[0, %i] = %whole(%v, i8, u8) }
    else if (1 <= %B) { %to16[0, %i] = %whole(%v, i16, u16) }
    else if (1 <= %C) { %to32[0, %i] = %whole(%v, i32, u32) }
    else if (1 <= %D) { %to64[0, %i] = %whole(%v, i64, u64) }
  }
}

// Integers wrap.
dspk.kernel @convert_integers<source: i64 | u64 | i32 | u32 | i16 | u16 | i8 | u8>(
    %x: in source[%N], %to8: out i8[%A, %N], %to16: out i16[%B, %N], %to32: out i32[%C, %N],
    %to64: out i64[%D, %N], %singles: out f32[%E, %N], %doubles: out f64[%F, %N]) {
  dspk.require (%A + %B + %C + %D + %E + %F == 1)
  @convert(%x, %to8, %to16, %to32, %to64, %singles, %doubles,
           (%v, %signed, %unsigned) -> %signed(%v))
}

// Floats round toward zero and saturate, and NaN gives 0.
dspk.kernel @convert_reals(%x: in real[%N], %to8: out i8[%A, %N], %to16: out i16[%B, %N],
    %to32: out i32[%C, %N], %to64: out i64[%D, %N], %singles: out f32[%E, %N],
    %doubles: out f64[%F, %N], %is_signed: index = 1) {
  dspk.require (%A + %B + %C + %D + %E + %F == 1)
  @convert(%x, %to8, %to16, %to32, %to64, %singles, %doubles, (%v, %signed, %unsigned) -> {
    %whole = %signed(0)
    if (%is_signed == 1) { %whole = %signed(%v) } else { %whole = %signed(%unsigned(%v)) }
    dspk.yield %whole
  })
}

// One flat loop, so that no lane idles however short the axes are. The last axis is there to have
// stride 1, which lets the others have any.
dspk.kernel @move_words<word: i64 | i32 | i16 | i8 | complex<f64>>(%x: in word[%P, %R, %C, 1],
    %y: out word[%P, %R, %C, 1], %N: index) {
  dspk.require (%N < 0x7FFFFFFF, 1 <= %R, 1 <= %C)
  dspk.parallel (%i < %N) {
    %rows = u32(%i) floordiv u32(%C)
    %p = %rows floordiv u32(%R)
    %r, %c = i32(%rows - %p * u32(%R)), i32(u32(%i) - %rows * u32(%C))
    %y[i32(%p), %r, %c, 0] edge drop = %x[i32(%p), %r, %c, 0] edge zero
  }
}
