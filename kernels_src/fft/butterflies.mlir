// The pieces of a fast Fourier transform.

dspk.func @root(%k: index, %n: index) = cis(-2 * pi * (%k / %n))

// The same from the nearest quarter turn: a small angle rounds less.
dspk.func @precise_root(%k: index, %n: index) {
  %quarters = (4 * %k + %n floordiv 2) floordiv %n
  %rest = @root(4 * %k - %quarters * %n, 4 * %n)
  dspk.yield (%quarters mod 2 == 1 ? -1i * %rest : %rest) * (1 - 2 * (%quarters floordiv 2 mod 2))
}

// Transforms 2, 4, 8 or 16 numbers in place, in Stockham's order. All of it unrolls, so `v` becomes
// registers, and a product with 1 or -i costs nothing.
dspk.func @butterfly(%v: inout complex[%R]) {
  %next, %span = dspk.scratch complex[%R], 1
  dspk.loop (%stage < 1 + min(%R floordiv 4, 2) + %R floordiv 16) unrolled {
    dspk.loop (%j < %R floordiv 2) unrolled {
      %k, %u, %w = %j mod %span, %v[%j], %v[%j + %R floordiv 2]
      %turned = %k == 0 ? %w : 2 * %k == %span ? -1i * %w : %w * @root(%k, 2 * %span)
      %next[2 * %j - %k], %next[2 * %j - %k + %span] = %u + %turned, %u - %turned
    }
    dspk.loop %v[%j] unrolled = %next[%j]
    %span *= 2
  }
}

// Transforms an odd count of numbers in place, by the definition. Inputs j and R - j share their
// cosines and sines, and so do those outputs.
dspk.func @odd_butterfly(%v: inout complex[%R]) {
  %H, %first = %R floordiv 2, %v[0]
  %sums, %gaps = dspk.scratch complex[%H], dspk.scratch complex[%H]
  dspk.loop (%j < %H) unrolled {
    %sums[%j], %gaps[%j] = %v[%j + 1] + %v[%R - 1 - %j], %v[%j + 1] - %v[%R - 1 - %j]
    %v[0] += %sums[%j]
  }
  dspk.loop (%k < %H) unrolled {
    %even, %odd = %first, %gaps[0] * im(@precise_root(%k + 1, %R))
    dspk.loop (%j < %H) unrolled {
      %turn = @precise_root((%j + 1) * (%k + 1), %R)
      %even, %odd = %even + %sums[%j] * re(%turn), %j == 0 ? %odd : %odd + %gaps[%j] * im(%turn)
    }
    %v[%k + 1], %v[%R - 1 - %k] = %even + 1i * %odd, %even - 1i * %odd
  }
}

// 2 H real numbers are transformed as H complex ones. Either spectrum follows from the other's bins
// u at k and v at H - k.
dspk.func @untangle(%u, %v, %w) = %u + conj(%v) + (%u - conj(%v)) * %w

// Each part times its own factor. With 1 and -1 it conjugates.
dspk.func @stretch(%z, %re, %im) = complex(re(%z) * %re, im(%z) * %im)
