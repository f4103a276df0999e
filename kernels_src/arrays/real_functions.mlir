// The elementary functions that the language lacks, and quicker forms of two that it has.

dspk.func @is_double() = epsilon(real) < 1e-10
dspk.func @ln2() = real(0.6931471805599453)

// Sums of two numbers below this do not overflow.
dspk.func @huge() = 0.25 / tiny(real)

// hypot, to within 1.5 ulps and not 0.75, in a third of the time. The scales are powers of two.
dspk.func @magnitude(%x, %y) {
  %larger, %root_of_range = max(abs(%x), abs(%y)), sqrt(tiny(real))
  %shrink = %root_of_range * epsilon(real)
  %scale, %back = %larger > 0.5 / %root_of_range ? (%shrink, 1 / %shrink)
      : %larger < %root_of_range / epsilon(real) ? (1 / %shrink, %shrink) : (real(1), real(1))
  %size = sqrt(norm(complex(%x * %scale, %y * %scale))) * %back
  dspk.yield abs(%x) == inf or abs(%y) == inf ? inf : %size
}

// atan2, to within 2.5 ulps and not 0.75, in a quarter of the time. One quotient t brings the angle
// within π/8 of a multiple of π/4. The polynomials match (atan(t) / t - 1) / t² at Chebyshev's
// points of t² from 0 to 0.1717.
dspk.func @angle(%y, %x) {
  %larger, %smaller = max(abs(%x), abs(%y)), min(abs(%x), abs(%y))
  %larger, %smaller = %larger == inf ? (real(1), real(%smaller == inf)) : (%larger, %smaller)
  %is_steep = %smaller > 0.4142 * %larger
  %scale = %larger > @huge() ? 0.125 : 1.0
  %larger, %smaller = %larger * %scale, %smaller * %scale
  %t = (%is_steep ? %smaller - %larger : %smaller)
      / (%is_steep ? %smaller + %larger : %larger == 0 ? 1 : %larger)
  %s = %t * %t
  %single = -0.3333333175572402 + %s * (0.19999539232716604 + %s * (-0.1426391227285186
      + %s * (0.10743263384329244 - %s * 0.06450377352341542)))
  %double = -0.3333333333333333 + %s * (0.1999999999999549 + %s * (-0.1428571428466014
      + %s * (0.11111111014741562 + %s * (-0.09090904557214267 + %s * (0.0769218270524632
      + %s * (-0.06664504610032648 + %s * (0.05858089538610203 + %s * (-0.05085139148706638
      + %s * (0.03922268882347632 - %s * 0.019165906506304304)))))))))
  %angle = %t + %t * %s * (@is_double() ? %double : %single) + (%is_steep ? real(pi / 4) : 0)
  %angle = abs(%y) > abs(%x) ? pi / 2 - %angle : %angle
  dspk.yield copysign(copysign(1.0, %x) < 0 ? pi - %angle : %angle, %y)
}

// exp(x) - 1 is 2^k (exp(r) - 1) + 2^k - 1, and Taylor's series takes the small r = x - k ln 2.
dspk.func @expm1(%x) {
  %bounded = %x < -40 ? -40 : %x > (@is_double() ? 710 : 89) ? real(@is_double() ? 710 : 89) : %x
  %k = round(%bounded * 1.4426950408889634)
  %r = %bounded - %k * 0.693145751953125 - %k * 1.4286068203094173e-6
  %tail, %term = real(0), real(1.6059043836821613e-10)
  dspk.loop (%n < 12) unrolled {
    // The term is 1 / (13 - n)!, and f32 needs none beyond 1 / 8!.
    %tail = @is_double() or %n > 5 ? %tail * %r + %term : %term
    %term *= real(13 - %n)
  }
  // Half of 2^k does not overflow.
  %half = from_key(key(real(0.5)) + ubits(bits(i32(%k)) << bits(@is_double() ? 52 : 23)), real)
  %less = %r + %r * %r * %tail
  dspk.yield %x == 0 ? %x : %k == 0 ? %less : 2 * (%half * %less + (%half - 0.5))
}

// sinh x and cosh x, over a third result. That is 1 unless they might overflow, and then the
// product of either with a small number can still be had.
dspk.func @hyperbolic(%x) {
  %a = abs(%x)
  %is_large = %a > 20
  %less = @expm1(%is_large ? 0.5 * %a : %a)
  %exp = %less + 1
  %inverse = 1 / %exp
  %sinh = %is_large ? 0.5 * %exp : 0.5 * (%less + %less * %inverse)
  dspk.yield copysign(%sinh, %x), 0.5 * (%is_large ? %exp : %exp + %inverse), %is_large ? %exp : 1
}

// Beyond this, x² + 1 is x².
dspk.func @vast() = 1 / epsilon(real)

// What log1p takes to give asinh(a), unless `a` is vast.
dspk.func @below_asinh(%a) = %a + %a * %a / (1 + sqrt(1 + %a * %a))

// The quarter turns in a large angle, and what is left over, after Payne and Hanek. The angle is
// m 2^e for a whole m, so only those bits of 1 / 2π matter that follow the e-th. Word j of
// `turn` holds 28 of them from bit 14 (j - 1) on. The product is found in digits of 14 bits, which
// are signed, so that a small remainder needs no subtraction.
dspk.func @reduce_angle(%angle, %turn) {
  %width = bits(@is_double() ? 52 : 23)
  %bias = bits(@is_double() ? 1023 : 127)
  %bits = bits(key(%angle) - key(real(0)))
  %m = (%bits & ((1 << %width) - 1)) | (1 << %width)
  %m0, %m1 = i32(%m & 0x3FFF), i32((%m >> 14) & 0x3FFF)
  %m2, %m3 = i32((%m >> 28) & 0x3FFF), i32(%m >> 28 >> 14)
  %first = i32((%bits >> %width) - %bias - %width) + 14
  %word, %shift = %first floordiv 14, %first mod 14
  %carry, %w1, %w2, %w3, %rest = i32(0), i32(0), i32(0), i32(0), real(0)
  dspk.loop (%k < 14) unrolled {
    %left = 13 - i32(%k)
    // Half of the digits do for f32.
    %pair = @is_double() or %left < 7 ? %turn[i32(%word + %left)] edge clamp : 0
    %w0 = (%pair >> (14 - %shift)) & 0x3FFF
    %sum = %m0 * %w0 + %m1 * %w1 + %m2 * %w2 + %m3 * %w3 + %carry
    %kept = i32(%left == 0 ? 12 : 14)
    %carry = (%sum + (1 << (%kept - 1))) >> %kept
    %rest = (%rest + real(%sum - (%carry << %kept))) * 0.00006103515625
    %w1, %w2, %w3 = %w0, %w1, %w2
  }
  dspk.yield %carry & 3, %rest * (2 * pi)
}

// The sine and the cosine of any angle, given the language's own, which reach only so far.
dspk.func @mend_sincos(%x, %near_sin, %near_cos, %turn) {
  %sin, %cos = %near_sin, %near_cos
  if ((@is_double() ? 1e13 : 1e6) < abs(%x) < inf) {
    %quarters, %rest = @reduce_angle(abs(%x), %turn)
    %sin = sin(%rest)
    %cos = sqrt(1 - %sin * %sin)
    %sin, %cos = (%quarters & 1) == 0 ? (%sin, %cos) : (%cos, -%sin)
    %sign = (%quarters & 2) == 0 ? real(1) : real(-1)
    %sin, %cos = %sin * copysign(%sign, %sign * %x), %cos * %sign
  }
  dspk.yield %sin, %cos
}
