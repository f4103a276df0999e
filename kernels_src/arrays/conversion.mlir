// Copies that change the type of the elements, or their layout.

dspk.import "operand_functions.mlir"

// Each result has one row, or else none. Unsigned results pass as signed ones.
dspk.func @convert(%x, %to8: [%A, %N], %to16: [%B, %N], %to32: [%C, %N], %to64: [%D, %N],
    %singles: [%E, %N], %doubles: [%F, %N], %whole) {
  dspk.parallel (%i < %N) {
    %v = %x[%i]
    if (1 <= %E) { %singles[0, %i] = f32(%v) }
    if (1 <= %F) { %doubles[0, %i] = f64(%v) }
    if (1 <= %A) { %to8[0, %i] = %whole(%v, i8, u8) }
    if (1 <= %B) { %to16[0, %i] = %whole(%v, i16, u16) }
    if (1 <= %C) { %to32[0, %i] = %whole(%v, i32, u32) }
    if (1 <= %D) { %to64[0, %i] = %whole(%v, i64, u64) }
  }
}

// Integers wrap.
dspk.kernel @convert_integers<source: i64 | u64 | i32 | u32 | i16 | u16 | i8 | u8>(
    %x: in source[%N], %to8: out i8[%A, %N], %to16: out i16[%B, %N], %to32: out i32[%C, %N],
    %to64: out i64[%D, %N], %singles: out f32[%E, %N], %doubles: out f64[%F, %N]) {
  dspk.inputs (%A <= 1, %B <= 1, %C <= 1, %D <= 1, %E <= 1, %F <= 1)
  @convert(%x, %to8, %to16, %to32, %to64, %singles, %doubles,
           (%v, %signed, %unsigned) -> %signed(%v))
}

// Floats round toward zero and saturate, and NaN gives 0.
dspk.kernel @convert_reals(%x: in real[%N], %to8: out i8[%A, %N], %to16: out i16[%B, %N],
    %to32: out i32[%C, %N], %to64: out i64[%D, %N], %singles: out f32[%E, %N],
    %doubles: out f64[%F, %N], %is_signed: index = 1) {
  dspk.inputs (%A <= 1, %B <= 1, %C <= 1, %D <= 1, %E <= 1, %F <= 1)
  @convert(%x, %to8, %to16, %to32, %to64, %singles, %doubles, (%v, %signed, %unsigned) -> {
    %whole = %signed(0)
    if (%is_signed == 1) { %whole = %signed(%v) } else { %whole = %signed(%unsigned(%v)) }
    dspk.yield %whole
  })
}

// One flat loop, so that no lane idles however short the axes are. The last axis is there to have
// stride 1, which lets the others have any.
dspk.kernel @move_words<word: i64 | i32 | i16 | i8 | complex<f64>>(%x: in word[%P, %R, %C, 1],
    %y: out word[%P, %R, %C, 1], %N: index, %by_row: u32 = 0, %row_shift: u32 = 0,
    %by_plane: u32 = 0, %plane_shift: u32 = 0) {
  // The multipliers of 0 suit one row.
  dspk.inputs (%P == 1, %R == 1, %N == %C)
  dspk.parallel (%i < %N) {
    %rows, %p = @quotient(%i, %by_row, %row_shift), @quotient(%i, %by_plane, %plane_shift)
    %r, %c = i32(%rows - %p * i32(%R)), i32(i32(%i) - %rows * i32(%C))
    %y[%p, %r, %c, 0] edge drop = %x[%p, %r, %c, 0] edge zero
  }
}

// Each row of `y` repeats one element.
dspk.kernel @spread_words<word: i64 | i32>(%x: in word[%R, 1], %y: out word[%R, %C]) {
  dspk.parallel %y[%r, %c] = %x[%r, 0]
}
