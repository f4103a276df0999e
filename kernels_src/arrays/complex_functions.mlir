// Functions of complex numbers that neither overflow nor cancel on the way, and that treat zeros,
// infinities and NaN as C does. The formulas are Smith's for the quotient, and otherwise Kahan's,
// from "Branch cuts for complex elementary functions".

dspk.import "real_functions.mlir"

dspk.func @divide(%dividend, %divisor) {
  %a, %b = %dividend
  %c, %d = %divisor
  // Turning both by a right angle puts the divisor's larger part first, or its NaN.
  %a, %b, %c, %d = abs(%c) >= abs(%d) or isnan(%c) ? (%a, %b, %c, %d) : (%b, -%a, %d, -%c)
  %up = max(abs(%a), abs(%b)) > @huge() ? 0.125 : 1.0
  %down = abs(%c) > @huge() ? 0.125 : 1.0
  %ratio = %c == 0 ? 0.0 : %d * %down / (%c * %down)
  %a, %b = %a * %up, %b * %up
  %below = %c == 0 ? 0.0 : %c * %down + %d * %down * %ratio
  %back = %up == %down ? 1.0 : %up < %down ? 8.0 : 0.125
  %re, %im = %c == 0 ? (%a, %b) : (%a + %b * %ratio, %b - %a * %ratio)
  dspk.yield complex(%re / %below * %back, %im / %below * %back)
}

// A power of four that brings the larger part away from both ends of the range.
dspk.func @rescaling(%x, %y) {
  %larger = max(abs(%x), abs(%y))
  dspk.yield %larger > @huge() ? 0.0625
      : %larger < tiny(real) * @vast() ? 1.8446744073709552e19 : 1.0
}

dspk.func @complex_sqrt(%x, %y) {
  %scale = @rescaling(%x, %y)
  %root = sqrt(0.5 * (abs(%x) * %scale + @magnitude(%x * %scale, %y * %scale))) / sqrt(%scale)
  %other = %root == 0 ? 0.0 : abs(%y) / (2 * %root)
  %re, %im = %x < 0 ? (%other, %root) : (%root, %other)
  dspk.yield abs(%y) == inf ? (real(inf), %y) : (%re, copysign(%im, %y))
}

// log(z + shift), for a shift of 0 or 1.
dspk.func @complex_log(%unshifted, %y, %shift) {
  %x = %shift == 0 ? %unshifted : %unshifted + %shift
  %scale = @rescaling(%x, %y)
  %size = @magnitude(%x * %scale, %y * %scale)
  // Near the unit circle, |z|² - 1 is found without rounding |z|.
  %larger, %smaller = max(abs(%x), abs(%y)), min(abs(%x), abs(%y))
  %excess = %shift == 0 ? (%larger - 1) * (%larger + 1) + %smaller * %smaller
      : %unshifted * (2 + %unshifted) + %y * %y
  %far = log(%size) - (%scale == 1 ? 0.0 : %scale < 1 ? -4.0 : 64.0) * @ln2()
  dspk.yield 0.75 < %size < 1.5 ? 0.5 * log1p(%excess) : %far, @angle(%y, %x)
}

// exp(z) - less, for 0 or 1 less. These take the sine and the cosine of y.
dspk.func @complex_exp(%x, %y, %sin, %cos, %less) {
  %is_large = %x > 20
  %exp = exp(%is_large ? 0.5 * %x : %x)
  %again = %is_large ? %exp : 1
  %re, %im = %exp * %cos * %again - %less, %exp * %sin * %again
  if (%less == 1) {
    %fall = %cos > 0 ? %sin * %sin / (1 + %cos) : 1 - %cos
    %re = abs(%x) < 1 ? @expm1(%x) * %cos - %fall : %re
  }
  %re, %im = abs(%x) == inf and not isfinite(%y)
      ? (%x < 0 ? 0 - %less : %x, %x < 0 ? 0.0 : nan) : (%re, %im)
  dspk.yield %re, %y == 0 ? %y : %im
}

// sinh (0), cosh (1) or tanh (2).
dspk.func @complex_hyperbolic(%which, %x, %y, %sin, %cos) {
  %sinh, %cosh, %again = @hyperbolic(%x)
  %is_lost = not isfinite(%y)
  %re, %im = %sinh * %cos * %again, %cosh * %sin * %again
  if (%which == 0) {
    %re = %is_lost and (%x == 0 or abs(%x) == inf) ? %x : %re
    %im = %y == 0 ? %y : %im
  } else if (%which == 1) {
    %re = %is_lost and abs(%x) == inf ? inf : %cosh * %cos * %again
    %im = %y == 0 ? (isnan(%x) ? %y : %y * copysign(1.0, %x))
        : %is_lost and %x == 0 ? 0.0 : %sinh * %sin * %again
  } else {
    %below = %cos * %cos + %sinh * %sinh
    %re = %again > 1 ? copysign(1.0, %x) : %sinh * %cosh / %below
    %im = %again > 1 ? 4 * %sin * %cos * exp(-2 * abs(%x)) : %sin * %cos / %below
    %re = %is_lost and %x != 0 and abs(%x) != inf ? nan : %x == 0 ? %x : %re
    %im = %y == 0 ? %y : %is_lost and abs(%x) == inf ? copysign(0.0, %y) : %im
  }
  dspk.yield %re, %im
}

// asin z, or else acos z.
dspk.func @complex_asin(%is_sine, %x, %y) {
  %p, %q = @complex_sqrt(1 - %x, -%y)
  %r, %s = @complex_sqrt(1 + %x, %y)
  %is_vast = abs(%x) > @vast() or abs(%y) > @vast()
  %across, %along = %is_sine ? (%x, %is_vast ? abs(%y) : %p * %r - %q * %s)
      : (%is_vast ? abs(%y) : %p, %is_vast ? %x : %r)
  %re = @angle(%across, %along) * (%is_sine or %is_vast ? 1.0 : 2.0)
  %re = %x == 0 ? (%is_sine ? %x : real(pi / 2)) : %re
  %height = log1p(%is_vast ? @magnitude(0.5 * %x, 0.5 * %y) - 1
                           : @below_asinh(abs(%p * %s - %q * %r)))
  dspk.yield %re, copysign(%is_vast ? %height + 2 * @ln2() : %height, %is_sine ? %y : -%y)
}

dspk.func @complex_atanh(%x, %y) {
  %a = abs(%x)
  %is_vast = %a > @vast() or abs(%y) > @vast()
  %re = 0.25 * log1p(4 * %a / ((1 - %a) * (1 - %a) + %y * %y))
  // Beside a pole, y² may underflow.
  %re = %a == 1 and abs(%y) < epsilon(real) ? 0.5 * (@ln2() - log(abs(%y))) : %re
  %size = @magnitude(0.5 * %x, 0.5 * %y)
  %re = %size == inf or %a == 0 ? 0.0
      : %is_vast ? 0.25 * %a / %size / %size : %re
  %im = 0.5 * @angle(2 * %y, (1 - %a) * (1 + %a) - %y * %y)
  %im = %is_vast and not isnan(%y) and not isnan(%size) ? copysign(real(pi / 2), %y) : %im
  dspk.yield copysign(%re, %x), %im
}
