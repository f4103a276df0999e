// The operations that take less time than moving their operands does.
//
// The codes are those of lib/arrays/Recipes.cpp.

dspk.import "operand_functions.mlir"
dspk.import "complex_functions.mlir"

// Unsigned numbers pass as signed ones. `flip` is then the sign bit, and else 0. `limit` is the
// ceiling of a maximum, or the bits that a shift by a number keeps.
dspk.kernel @integer_arithmetic<word: i64 | i32 | i16 | i8>(%x1: in word[%K1, %N],
    %x2: in word[%K2, %N], %y: inout word[%N], %code: index, %own1: index = 0, %own2: index = 0,
    %re1: word = 0, %re2: word = 0, %flip: word = 0, %limit: word = 0) {
  dspk.inputs (0 <= %code <= 9)
  dspk.parallel %y[%i] {
    %a, %b = @operand(%x1, %re1, %own1, %y, %i), @operand(%x2, %re2, %own2, %y, %i)
    if (%code == 0) { %a += %b }
    else if (%code == 1) { %a -= %b }
    else if (%code == 2) { %a *= %b }
    else if (%code == 3) { %a &= %b }
    else if (%code == 4) { %a |= %b }
    else if (%code == 5) { %a ^= %b }
    else if (%code == 6) { %a = min(%a ^ %flip, %b ^ %flip) ^ %flip }
    else if (%code == 7) { %a = min(max(%a ^ %flip, %b ^ %flip), %limit ^ %flip) ^ %flip }
    else if (%code == 8) { %a = max(%a, -%a) }
    else { %a = (%a >> (%re2 & word(popcount(highest(word))))) & %limit }
    %y[%i] = %a
  }
}

dspk.func @real_rule(%code, %first, %b, %limit) {
  %a = %first
  if (%code == 0) { %a += %b }
  else if (%code == 1) { %a -= %b }
  else if (%code == 2) { %a *= %b }
  else if (%code == 3) { %a /= %b }
  else if (%code == 4) { %a = copysign(%a, %b) }
  else if (%code == 5) { %a = min(%a, %b) }
  else { %a = min(max(%a, %b), %limit) }
  dspk.yield %a
}

dspk.kernel @real_arithmetic(%x1: in real[%K1, %N], %x2: in real[%K2, %N], %y: inout real[%N],
    %code: index, %own1: index = 0, %own2: index = 0, %re1: real = 0.0, %re2: real = 0.0,
    %limit: real = 0.0) {
  dspk.inputs (0 <= %code <= 6)
  dspk.parallel %y[%i] = @real_rule(%code, @operand(%x1, %re1, %own1, %y, %i),
                                    @operand(%x2, %re2, %own2, %y, %i), %limit)
}

dspk.kernel @real_basics(%x1: in real[%K1, %N], %y: inout real[%N], %code: index,
    %own1: index = 0) {
  dspk.inputs (0 <= %code <= 9)
  dspk.parallel %y[%i] {
    %a = @operand(%x1, real(0), %own1, %y, %i)
    if (%code == 0) { %a = sqrt(%a) }
    else if (%code == 1) { %a = -%a }
    else if (%code == 2) { %a = round(%a) }
    else if (%code == 3) { %a = floor(%a) }
    else if (%code == 4) { %a = ceil(%a) }
    else if (%code == 5) { %a = trunc(%a) }
    else if (%code == 6) { %a = %a > 0 ? 1.0 : %a < 0 ? -1.0 : abs(%a) }
    // The powers of 3, 4 and one half.
    else if (%code == 7) { %a = %a ** 3 }
    else if (%code == 8) { %a = %a ** 4 }
    else { %a = %a == -inf ? inf : abs(sqrt(%a)) }
    %y[%i] = %a
  }
}

dspk.func @complex_rule(%code, %first, %b) {
  %a = %first
  if (%code == 0) { %a += %b }
  else if (%code == 1) { %a -= %b }
  else if (%code == 2) { %a *= %b }
  else if (%code == 3) { %a = @divide(%a, %b) }
  else { %a = conj(%a) }
  dspk.yield %a
}

dspk.kernel @complex_arithmetic(%x1: in complex[%K1, %N], %x2: in complex[%K2, %N],
    %y: inout complex[%N], %code: index, %own1: index = 0, %own2: index = 0, %re1: real = 0.0,
    %im1: real = 0.0, %re2: real = 0.0, %im2: real = 0.0) {
  dspk.inputs (0 <= %code <= 4)
  dspk.parallel %y[%i] = @complex_rule(%code, @operand(%x1, complex(%re1, %im1), %own1, %y, %i),
                                       @operand(%x2, complex(%re2, %im2), %own2, %y, %i))
}

// Less (0), at most (1) or equal (2). A comparison's result is the opposite if `negates` is 1.
dspk.func @compare(%code, %a, %b) {
  %verdict = u8(0)
  if (%code == 0) { %verdict = u8(%a < %b) }
  else if (%code == 1) { %verdict = u8(%a <= %b) }
  else { %verdict = u8(%a == %b) }
  dspk.yield %verdict
}

dspk.kernel @integer_comparison<word: i64 | i32 | i16 | i8>(%x1: in word[%K1, %N],
    %x2: in word[%K2, %N], %y: out u8[%N], %code: index, %negates: u8 = 0, %re1: word = 0,
    %re2: word = 0, %flip: word = 0) {
  dspk.inputs (0 <= %code <= 2)
  dspk.parallel %y[%i] =
      @compare(%code, @input(%x1, %re1, %i) ^ %flip, @input(%x2, %re2, %i) ^ %flip) ^ %negates
}

// From a `code` of 3 on, it is the magnitude of the first operand that is compared.
dspk.func @compare_reals(%code, %a, %b) = @compare(%code mod 3, %code >= 3 ? abs(%a) : %a, %b)

dspk.kernel @real_comparison(%x1: in real[%K1, %N], %x2: in real[%K2, %N], %y: out u8[%N],
    %code: index, %negates: u8 = 0, %re1: real = 0.0, %re2: real = 0.0) {
  dspk.inputs (0 <= %code <= 5)
  dspk.parallel %y[%i] =
      @compare_reals(%code, @input(%x1, %re1, %i), @input(%x2, %re2, %i)) ^ %negates
}

// The codes are those of real numbers, from 2 on. Both parts must pass, but either may be infinite.
dspk.kernel @complex_comparison(%x1: in complex[%K1, %N], %x2: in complex[%K2, %N], %y: out u8[%N],
    %code: index, %negates: u8 = 0, %re1: real = 0.0, %im1: real = 0.0, %re2: real = 0.0,
    %im2: real = 0.0) {
  dspk.inputs (2 <= %code <= 5)
  dspk.parallel %y[%i] {
    %p, %q = @input(%x1, complex(%re1, %im1), %i)
    %r, %s = @input(%x2, complex(%re2, %im2), %i)
    %verdict = u8(0)
    if (%code == 2) { %verdict = u8(%p == %r and %q == %s) }
    else if (%code == 3) { %verdict = u8(isfinite(%p) and isfinite(%q)) }
    else if (%code == 4) { %verdict = u8(%p == %p and %q == %q) }
    else { %verdict = u8(abs(%p) == inf or abs(%q) == inf) }
    %y[%i] = %verdict ^ %negates
  }
}

// Only the width of the elements matters.
dspk.kernel @choose_words<word: i64 | i32 | i16 | i8>(%x1: in word[%K1, %N],
    %x2: in word[%K2, %N], %x3: in u8[%K3, %N], %y: inout word[%N], %own1: index = 0,
    %own2: index = 0, %re1: word = 0, %re2: word = 0, %re3: u8 = 0) {
  dspk.parallel %y[%i] = select(@input(%x3, %re3, %i) != 0, @operand(%x1, %re1, %own1, %y, %i),
                                @operand(%x2, %re2, %own2, %y, %i))
}

dspk.kernel @choose_pairs(%x1: in complex<f64>[%K1, %N], %x2: in complex<f64>[%K2, %N],
    %x3: in u8[%K3, %N], %y: inout complex<f64>[%N], %own1: index = 0, %own2: index = 0,
    %re1: f64 = 0.0, %im1: f64 = 0.0, %re2: f64 = 0.0, %im2: f64 = 0.0, %re3: u8 = 0) {
  dspk.parallel %y[%i] = select(@input(%x3, %re3, %i) != 0,
                                @operand(%x1, complex(%re1, %im1), %own1, %y, %i),
                                @operand(%x2, complex(%re2, %im2), %own2, %y, %i))
}

// Twins of the commonest kernels, for arrays of three axes and any strides. Each array comes as all
// the memory that it spans. Its place moves by `step` with each element, and further by `leap` with
// each row and by `jump` with each plane.

dspk.func @real_number(%re, %im) = %re
dspk.func @complex_number(%re, %im) = complex(%re, %im)
dspk.func @reals(%code, %negates, %a, %b, %limit) = @real_rule(%code, %a, %b, %limit)
dspk.func @complexes(%code, %negates, %a, %b, %limit) = @complex_rule(%code, %a, %b)
dspk.func @verdicts(%code, %negates, %a, %b, %limit) = @compare_reals(%code, %a, %b) ^ %negates

dspk.kernel @with_strides<first, element, number, result, rule>(%x1: in first[%M1],
    %x2: in element[%M2], %y: inout result[%M], %N: index, %code: index, %negates: u32 = 0,
    %own1: index = 0, %re1: real = 0.0, %im1: real = 0.0, %re2: real = 0.0, %im2: real = 0.0,
    %limit: real = 0.0, %by_row: u32 = 0, %row_shift: u32 = 0, %by_plane: u32 = 0,
    %plane_shift: u32 = 0, %step: i32 = 1, %leap: i32 = 0, %jump: i32 = 0,
    %start1: i32 = 0, %step1: i32 = 1, %leap1: i32 = 0, %jump1: i32 = 0,
    %start2: i32 = 0, %step2: i32 = 1, %leap2: i32 = 0, %jump2: i32 = 0) {
  dspk.inputs (0 <= %code <= 5)
  dspk.parallel (%i < %N) {
    %rows, %planes = @quotient(%i, %by_row, %row_shift), @quotient(%i, %by_plane, %plane_shift)
    // The terms may wrap, but their sum does not.
    %place = (%start, %along, %across, %through) ->
        index(i32(%start + i32(%i) * %along + %rows * %across + %planes * %through))
    %at = %place(0, %step, %leap, %jump)
    %a, %b = number(%re1, %im1), number(%re2, %im2)
    if (1 <= %M1) { %a = element(%x1[%place(%start1, %step1, %leap1, %jump1)] edge zero) }
    else if (%own1 == 1) { %a = element(%y[%at] edge zero) }
    if (1 <= %M2) { %b = %x2[%place(%start2, %step2, %leap2, %jump2)] edge zero }
    %y[%at] edge drop = rule(%code, u8(%negates), %a, %b, %limit)
  }
}

dspk.kernel @strided_real_arithmetic = @with_strides<first = real, element = real,
    number = @real_number, result = real, rule = @reals>
dspk.kernel @strided_count_arithmetic = @with_strides<first = i16, element = real,
    number = @real_number, result = real, rule = @reals>
dspk.kernel @strided_complex_arithmetic = @with_strides<first = complex, element = complex,
    number = @complex_number, result = complex, rule = @complexes>
dspk.kernel @strided_real_comparison = @with_strides<first = real, element = real,
    number = @real_number, result = u8, rule = @verdicts>
