// Tables, and what is done to rows [B, C, *] that are too long for a tile, before and after their
// transforms. `roots` holds -i root(k, 2 H).

dspk.import "butterflies.mlir"

dspk.kernel @roots_of_unity(%roots: out complex[%I, %J], %N: index, %base: index, %step: index,
    %offset: index) {
  dspk.inputs (1 <= %N)
  dspk.parallel %roots[%i, %j] = @precise_root(%offset + %j * (%base + %i * %step), %N)
}
dspk.example @roots_of_unity(%N = 4, %base = 1, %step = 0, %offset = 0)
    -> (%roots = [[[1, 0], [0, -1], [-1, 0], [0, 1]]])

// Bluestein's exp(sign pi i n n / N), for n from K - L to K - 1, modulo L.
dspk.kernel @chirp(%y: out complex[%L], %N: index, %K: index, %sign: real) plain {
  dspk.inputs (1 <= %N)
  dspk.parallel %y[%l] =
      @stretch(@precise_root(u64(%l < %K ? %l : %L - %l) ** 2 mod u64(2 * %N), 2 * %N), 1, -%sign)
}

// Rows times `h`, cut short or followed by zeros. The signs multiply the imaginary parts of `x` and
// of the product.
dspk.kernel @multiply_rows(%x: in complex[%B, %C, %T], %h: in complex[%B, %K],
    %y: out complex[%B, %C, %N], %inSign: real, %outSign: real, %scale: real) {
  dspk.parallel %y[%b, %c, %n] {
    %product = @stretch(%x[%b, %c, %n] edge zero, 1, %inSign) * %h[%b, %n] edge zero
    %y[%b, %c, %n] = @stretch(%product, %scale, %scale * %outSign)
  }
}

// Bins k and H - k of the real rows whose pairs have the spectrum `z`, times two.
dspk.func @real_bins(%z: [%B, %C, %H], %b, %c, %k, %root) {
  %u = %z[%b, %c, %k]
  %v = select(%k == 0, %u, %z[%b, %c, %H - %k] edge zero)
  %low, %high = @untangle(%u, %v, %root), @untangle(%v, %u, conj(%root))
  dspk.yield %k == 0 ? re(%low) : %low, %k == 0 ? re(%high) : %high
}

// `sign` multiplies the imaginary parts of `y`.
dspk.kernel @split_spectrum(%z: in complex[%B, %C, %H], %roots: in complex[1, %H],
    %y: out complex[%B, %C, %H + 1], %sign: real) {
  dspk.require (1 <= %H)
  dspk.parallel (%b < %B, %c < %C, %k < %H floordiv 2 + 1) {
    %low, %high = @real_bins(%z, %b, %c, %k, %roots[0, %k])
    %y[%b, %c, %k] = @stretch(%low, 1, %sign)
    %y[%b, %c, %H - %k] where (2 * %k < %H) = @stretch(%high, 1, %sign)
  }
}

// The negative frequencies of a real signal, from the positive ones.
dspk.kernel @mirror_bins(%x: in complex[%B, %C, %K], %y: out complex[%B, %C, %K]) {
  dspk.parallel %y[%b, %c, %k] = conj(%x[%b, %c, %K - 1 - %k])
}

// The way back. Missing bins are zero, and the first and last count as real.
dspk.kernel @join_spectrum(%x: in complex[%B, %C, %T], %roots: in complex[1, %H],
    %z: out complex[%B, %C, %H]) {
  dspk.parallel %z[%b, %c, %k] {
    %u, %v = %x[%b, %c, %k] edge zero, %x[%b, %c, %H - %k] edge zero
    %z[%b, %c, %k] = @untangle(%k == 0 ? (re(%u), re(%v)) : (%u, %v), conj(%roots[0, %k]))
  }
}

// Both, with a product by the spectrum of real taps between them.
dspk.kernel @multiply_pairs(%z: in complex[%B, %C, %H], %h: in complex[%B, %H + 1],
    %roots: in complex[1, %H], %y: out complex[%B, %C, %H]) {
  dspk.require (1 <= %H)
  dspk.parallel (%b < %B, %c < %C, %k < %H floordiv 2 + 1) {
    %root = %roots[0, %k]
    %low, %high = @real_bins(%z, %b, %c, %k, %root)
    %u, %v = %low * %h[%b, %k] * 0.5, %high * %h[%b, %H - %k] * 0.5
    %y[%b, %c, %k] = @untangle(%u, %v, conj(%root))
    %y[%b, %c, %H - %k] edge drop where (2 * %k < %H) = @untangle(%v, %u, %root)
  }
}

// From the first half of a real signal's spectrum to the whole of its analytic signal's: positive
// frequencies twice, and no negative ones.
dspk.kernel @analytic_spectrum(%x: in complex[%B, %C, %T], %y: out complex[%B, %C, %N]) {
  dspk.parallel %y[%b, %c, %k] {
    %bin = %x[%b, %c, %k] edge zero where (2 * %k <= %N)
    %y[%b, %c, %k] = 0 < %k and 2 * %k < %N ? %bin + %bin : re(%bin)
  }
}

// Both are cut short or followed by zeros.
dspk.kernel @join_parts(%re: in real[%B, %C, %I], %im: in real[%B, %C, %J],
    %y: out complex[%B, %C, %N]) {
  dspk.parallel %y[%b, %c, %n] = complex(%re[%b, %c, %n] edge zero, %im[%b, %c, %n] edge zero)
}
