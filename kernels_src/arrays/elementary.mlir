// The operations that take longer than moving their operands does.
//
// The codes are those of lib/arrays/Recipes.cpp. Functions that end in the same costly step share
// a branch, so that the pack holds that step once.

dspk.import "operand_functions.mlir"
dspk.import "complex_functions.mlir"

// As NumPy: a divisor of 0 gives 0, the lowest number over -1 wraps. A positive divisor of i32
// may come as `by` and `shift` too, and then is not divided by.
dspk.kernel @integer_division<word: i64 | u64 | i32 | u32>(%x1: in word[%K1, %N],
    %x2: in word[%K2, %N], %y: inout word[%N], %code: index, %own1: index = 0, %own2: index = 0,
    %re1: word = 0, %re2: word = 0, %by: u32 = 0, %shift: u32 = 0) {
  dspk.inputs (0 <= %code <= 3)
  dspk.parallel %y[%i] {
    %a, %b = @operand(%x1, %re1, %own1, %y, %i), @operand(%x2, %re2, %own2, %y, %i)
    %width = clz(word(0))
    %negates = lowest(word) < 0 and %b + 1 == 0
    %is_within = 0 <= %b < %width
    if (%code <= 1) {
      %quotient = word(0)
      if (%by != 0 and i64(lowest(word)) == i64(lowest(i32))) {
        %sign = i32(%a) >> 31
        %quotient = word(@quotient(i32(%a) ^ %sign, %by, %shift) ^ %sign)
      } else {
        %quotient = %a floordiv (%b == 0 or %negates ? 1 : %b)
      }
      %quotient = %negates ? 0 - %a : %quotient
      %a = %b == 0 ? 0 : %code == 0 ? %quotient : %a - %quotient * %b
    } else if (%code == 2) {
      %a = %is_within ? %a << (%b & (%width - 1)) : 0
    } else {
      %a = %is_within ? %a >> (%b & (%width - 1)) : %a < 0 ? ~word(0) : 0
    }
    %y[%i] = %a
  }
}

// Powers wrap, so one type serves all. With `is_signed`, an exponent may be negative. The power is
// then a fraction, and so 0, but for 1 and -1.
dspk.kernel @integer_powers(%x1: in i64[%K1, %N], %x2: in i64[%K2, %N], %y: inout i64[%N],
    %is_signed: index, %own1: index = 0, %own2: index = 0, %re1: i64 = 0, %re2: i64 = 0) plain {
  dspk.parallel %y[%i] {
    %a, %b = @operand(%x1, %re1, %own1, %y, %i), @operand(%x2, %re2, %own2, %y, %i)
    %inverts = %is_signed == 1 and %b < 0
    %power, %left = i64(not %inverts or %a == 1 or %a == -1), u64(%inverts ? %b & 1 : %b)
    dspk.loop (%k < 64) while (%left != 0) {
      %power, %a, %left = (%left & 1) == 1 ? %power * %a : %power, %a * %a, %left >> 1
    }
    %y[%i] = %power
  }
}

dspk.kernel @real_functions(%x1: in real[%K1, %N], %y: inout real[%N], %turn: in i32[%W],
    %code: index, %own1: index = 0) {
  dspk.inputs (0 <= %code <= 17)
  dspk.parallel %y[%i] {
    %x = @operand(%x1, real(0), %own1, %y, %i)
    %v = %x
    if (%code == 0) { %v = exp(%x) }
    else if (%code == 1) { %v = log(%x) }
    else if (%code == 2) { %v = log10(%x) }
    else if (%code == 3) { %v = log2(%x) }
    else if (%code <= 6) {
      // sin, cos and tan.
      %sin, %cos = %x, %x
      if (%code != 5) { %sin = sin(%x) }
      if (%code != 4) { %cos = cos(%x) }
      %sin, %cos = @mend_sincos(%x, %sin, %cos, %turn)
      %v = %code == 4 ? %sin : %cos
      if (%code == 6) { %v = %sin / %cos }
    }
    else if (%code <= 8) {
      // tanh and expm1.
      %v = @expm1(%code == 8 ? %x : 2 * (abs(%x) > 20 ? 20 : abs(%x)))
      if (%code == 7) { %v = copysign(%v / (%v + 2), %x) }
    }
    else if (%code <= 10) {
      %sinh, %cosh, %again = @hyperbolic(%x)
      %v = (%code == 9 ? %sinh : %cosh) * %again
    } else if (%code <= 13) {
      // atan, asin and acos.
      %side = real(1)
      if (%code != 11) { %side = sqrt((1 - %x) * (1 + %x)) }
      %v = @angle(%code == 13 ? %side : %x, %code == 13 ? %x : %side)
    } else {
      // log1p, atanh, asinh and acosh.
      %a = abs(%x)
      %is_vast = %code >= 16 and %a > @vast()
      if (%code == 15) { %v = 2 * %a / (1 - %a) }
      else if (%code == 16) { %v = @below_asinh(%a) }
      else if (%code == 17) { %v = %x - 1 + sqrt((%x - 1) * (%x + 1)) }
      %v = log1p(%is_vast ? %a : %v) * (%code == 15 ? 0.5 : 1.0)
      %v = %is_vast ? %v + @ln2() : %v
      %v = %code == 17 and %x < 1 ? nan : %code == 15 and %a > 1 ? nan : copysign(%v, %x)
    }
    %y[%i] = %v
  }
}

// As NumPy's, which are Python's but for a divisor of 0.
dspk.func @floor_quotient_and_remainder(%a, %b) {
  %rest = fmod(%a, %b)
  %quotient = (%a - %rest) / %b
  %quotient, %rest = %rest != 0 and (%rest < 0) != (%b < 0)
      ? (%quotient - 1, %rest + %b) : (%quotient, %rest)
  %whole = floor(%quotient)
  %whole = %quotient - %whole > 0.5 ? %whole + 1 : %whole
  %whole = %b == 0 ? %a / %b : %quotient == 0 ? copysign(0.0, %a) * copysign(1.0, %b) : %whole
  dspk.yield %whole, %rest == 0 ? copysign(0.0, %b) : %rest
}

// By keys alone, since a device may flush the least numbers to zero in arithmetic.
dspk.func @next_after(%a, %b) {
  %from, %to, %zero = key(%a), key(%b), key(real(0))
  %grows = %from == %zero or (%to > %from) == (%from > %zero)
  %size = from_key(%grows ? key(abs(%a)) + 1 : key(abs(%a)) - 1, real)
  dspk.yield isnan(%a) or isnan(%b) ? nan
      : %from == %to ? %b : copysign(%size, %from == %zero ? %b : %a)
}

dspk.kernel @real_pair_functions(%x1: in real[%K1, %N], %x2: in real[%K2, %N], %y: inout real[%N],
    %code: index, %own1: index = 0, %own2: index = 0, %re1: real = 0.0, %re2: real = 0.0) {
  dspk.inputs (0 <= %code <= 6)
  dspk.parallel %y[%i] {
    %a, %b = @operand(%x1, %re1, %own1, %y, %i), @operand(%x2, %re2, %own2, %y, %i)
    if (%code <= 1) {
      %whole, %rest = @floor_quotient_and_remainder(%a, %b)
      %a = %code == 0 ? %whole : %rest
    }
    else if (%code == 2) { %a = pow(%a, %b) }
    else if (%code == 3) { %a = @angle(%a, %b) }
    else if (%code == 4) { %a = @magnitude(%a, %b) }
    else if (%code == 5) { %a = max(%a, %b) + log1p(exp(%a == %b ? 0.0 : -abs(%a - %b))) }
    else { %a = @next_after(%a, %b) }
    %y[%i] = %a
  }
}

dspk.kernel @complex_magnitudes(%x1: in complex[%K1, %N], %y: out real[%N]) {
  dspk.parallel %y[%i] {
    %re, %im = @input(%x1, complex(real(0), 0), %i)
    %y[%i] = @magnitude(%re, %im)
  }
}

// z to a small whole power, by squaring, which keeps (1i)² exact.
dspk.func @whole_power(%z, %exponent) {
  %power, %square, %left, %is_first = complex(real(1), 0), %z, i32(abs(%exponent)), true
  dspk.loop (%k < 7) {
    %is_odd = (%left & 1) == 1
    %power = %is_odd ? (%is_first ? %square : %power * %square) : %power
    %square, %left, %is_first = %square * %square, %left >> 1, %is_first and not %is_odd
  }
  dspk.yield %exponent < 0 ? @divide(complex(real(1), 0), %power) : %power
}

// The codes are log, log2, log10 and log1p from 0; pow, exp and expm1 from 4; sinh, cosh and tanh
// from 7; asin, acos, acosh and atanh from 10; then sqrt and sign. With `swaps`, the parts of the
// argument and of the result change places, which makes sin of sinh, for one.
dspk.kernel @complex_functions(%x1: in complex[%K1, %N], %x2: in complex[%K2, %N],
    %y: inout complex[%N], %turn: in i32[%W], %code: index, %swaps: index = 0, %own1: index = 0,
    %own2: index = 0, %re1: real = 0.0, %im1: real = 0.0, %re2: real = 0.0, %im2: real = 0.0) {
  dspk.inputs (0 <= %code <= 15)
  dspk.parallel %y[%i] {
    %z = @operand(%x1, complex(%re1, %im1), %own1, %y, %i)
    %w = @operand(%x2, complex(%re2, %im2), %own2, %y, %i)
    %p, %q = %swaps == 1 ? (im(%z), re(%z)) : (re(%z), im(%z))
    if (%code <= 4) {
      %p, %q = @complex_log(%p, %q, real(%code == 3))
      %unit = %code == 1 ? real(1.4426950408889634) : %code == 2 ? real(0.4342944819032518) : 1
      %p, %q = %code == 4 ? complex(%p, %q) * %w : complex(%p * %unit, %q * %unit)
    }
    if (4 <= %code <= 9) {
      %sin, %cos = @mend_sincos(%q, sin(%q), cos(%q), %turn)
      if (%code <= 6) { %p, %q = @complex_exp(%p, %q, %sin, %cos, real(%code == 6)) }
      else { %p, %q = @complex_hyperbolic(%code - 7, %p, %q, %sin, %cos) }
    } else if (10 <= %code <= 12) {
      %p, %q = @complex_asin(%code == 10, %p, %q)
      %p, %q = %code == 12 ? (abs(%q), copysign(%p, im(%z))) : (%p, %q)
    }
    else if (%code == 13) { %p, %q = @complex_atanh(%p, %q) }
    else if (%code == 14) { %p, %q = @complex_sqrt(%p, %q) }
    else if (%code == 15) {
      %scale = @rescaling(%p, %q)
      %size = @magnitude(%p * %scale, %q * %scale)
      %p, %q = %size == 0 ? (0.0, 0.0) : (%p * %scale / %size, %q * %scale / %size)
    }
    if (%code == 4) {
      %is_whole = im(%w) == 0 and abs(re(%w)) < 100 and re(%w) == round(re(%w))
      if (%is_whole) { %p, %q = @whole_power(%z, re(%w)) }
      %of_zero = re(%w) > 0 ? 0.0 : nan
      %is_zero = re(%z) == 0 and im(%z) == 0 and (re(%w) != 0 or im(%w) != 0)
      %p, %q = %is_zero ? (%of_zero, %of_zero) : (%p, %q)
    }
    // cos(x + iy) is the conjugate of cosh(y + ix).
    %y[%i] = %swaps != 1 ? complex(%p, %q) : %code == 8 ? complex(%p, -%q) : complex(%q, %p)
  }
}
