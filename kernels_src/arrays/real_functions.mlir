// The elementary functions that the language lacks, from those that it has.

dspk.func @ln2() = real(0.6931471805599453)

// exp(x) - 1, given exp(x). Near 0 that would cancel, and Taylor's series stands in.
dspk.func @expm1(%x, %exp) {
  %series = real(1)
  dspk.loop (%k < 8) { %series = 1 + %series * (%x * (1 / real(18 - %k))) }
  %series = epsilon(real) < 1e-10 ? %series : 1
  dspk.loop (%k < 9) { %series = 1 + %series * (%x * (1 / real(10 - %k))) }
  dspk.yield abs(%x) < 0.7 ? %x * %series : %exp - 1
}

// sinh x and cosh x, over a third result. That is 1 unless they might overflow, and then the
// product of either with a small number can still be had.
dspk.func @hyperbolic(%x) {
  %a = abs(%x)
  %is_large = %a > 20
  %exp = exp(%is_large ? 0.5 * %a : %a)
  %less = @expm1(%a, %exp)
  %inverse = 1 / %exp
  %sinh = %is_large ? 0.5 * %exp : 0.5 * (%less + %less * %inverse)
  dspk.yield copysign(%sinh, %x), 0.5 * (%is_large ? %exp : %exp + %inverse), %is_large ? %exp : 1
}

// Beyond this, x² + 1 is x².
dspk.func @vast() = 1 / epsilon(real)

// What log1p takes to give asinh(a), unless `a` is vast.
dspk.func @below_asinh(%a) = %a + %a * %a / (1 + sqrt(1 + %a * %a))

// The quarter turns in a large angle, and what is left over, after Payne and Hanek. The angle is
// m 2^e for a whole m, so only those bits of 1 / 2π matter that follow the e-th. `turn` holds 28
// of them a word, after one word of zeros. The digits of the product are signed, so that a small
// remainder needs no subtraction.
dspk.func @reduce_angle(%angle, %turn, %digits) {
  %width = i64(epsilon(real) < 1e-10 ? 52 : 23)
  %bias = i64(epsilon(real) < 1e-10 ? 1023 : 127)
  %bits = i64(key(%angle) - key(real(0)))
  %m = (%bits & ((i64(1) << %width) - 1)) | (i64(1) << %width)
  %first = i32((%bits >> %width) - %bias - %width) + 28
  %word, %shift = %first floordiv 28, i64(%first mod 28)
  %carry, %later, %rest = i64(0), i64(0), real(0)
  dspk.loop (%k < %digits) {
    %at = index(%word) + %digits - 1 - %k
    %pair = (i64(%turn[%at] edge zero) << 28) | i64(%turn[%at + 1] edge zero)
    %window = (%pair >> (28 - %shift)) & 0xFFFFFFF
    %sum = (%m & 0xFFFFFFF) * %window + (%m >> 28) * %later + %carry
    %kept = i64(%k == %digits - 1 ? 26 : 28)
    %carry = (%sum + (i64(1) << (%kept - 1))) >> %kept
    %rest = (%rest + real(i32(%sum - (%carry << %kept)))) * 3.725290298461914e-9
    %later = %window
  }
  dspk.yield i32(%carry & 3), %rest * (2 * pi)
}

// The sine and the cosine of any angle. The language's own reach only so far.
dspk.func @sincos(%x, %turn, %digits) {
  %quarters, %angle = i32(0), abs(%x)
  %reach = epsilon(real) < 1e-10 ? 1e13 : 1e6
  if (%reach < %angle < inf) { %quarters, %angle = @reduce_angle(%angle, %turn, %digits) }
  %sin, %cos = sin(%angle), cos(%angle)
  %sin, %cos = (%quarters & 1) == 0 ? (%sin, %cos) : (%cos, -%sin)
  %sign = (%quarters & 2) == 0 ? real(1) : real(-1)
  dspk.yield %sin * copysign(1.0, %x) * %sign, %cos * %sign
}
