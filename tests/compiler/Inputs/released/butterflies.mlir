// The pieces of a fast Fourier transform. Complex numbers lie in two planes,
// the real parts first, so that vectors need no shuffles.

dspk.func @multiply(%a: real, %b: real, %c: real, %d: real) -> real, real {
  %ac = arith.mulf %a, %c : !dspk.real
  %bd = arith.mulf %b, %d : !dspk.real
  %ad = arith.mulf %a, %d : !dspk.real
  %bc = arith.mulf %b, %c : !dspk.real
  %re = arith.subf %ac, %bd : !dspk.real
  %im = arith.addf %ad, %bc : !dspk.real
  dspk.yield %re, %im
}

dspk.func @get(%v: in real[2, %R], %i: index) -> real, real {
  %re = dspk.load %v[0, %i]
  %im = dspk.load %v[1, %i]
  dspk.yield %re, %im
}

dspk.func @put(%v: inout real[2, %R], %i: index, %re: real, %im: real) {
  dspk.store %re, %v[0, %i]
  dspk.store %im, %v[1, %i]
}

dspk.func @get_at(%s: in real[2, %A, %M], %i: index, %j: index) -> real, real {
  %re = dspk.load %s[0, %i, %j]
  %im = dspk.load %s[1, %i, %j]
  dspk.yield %re, %im
}

// exp(-2 pi i k / n)
dspk.func @root(%k: index, %n: index) -> real, real {
  %turn = arith.constant -6.283185307179586 : !dspk.real
  %over = dspk.cast %k to real
  %under = dspk.cast %n to real
  %share = arith.divf %over, %under : !dspk.real
  %angle = arith.mulf %turn, %share : !dspk.real
  %cos = math.cos %angle : !dspk.real
  %sin = math.sin %angle : !dspk.real
  dspk.yield %cos, %sin
}

// Multiplies by a constant root, for free where that is 1 or -i.
dspk.func @rotate(%re: real, %im: real, %k: index, %n: index) -> real, real {
  %cos, %sin = dspk.call @root(%k, %n) -> real, real
  %a, %b = dspk.call @multiply(%re, %im, %cos, %sin) -> real, real
  %isQuarter = dspk.test (4 * %k == %n)
  %negated = arith.negf %re : !dspk.real
  %c = arith.select %isQuarter, %im, %a : !dspk.real
  %d = arith.select %isQuarter, %negated, %b : !dspk.real
  %isNone = dspk.test (%k == 0)
  %e = arith.select %isNone, %re, %c : !dspk.real
  %f = arith.select %isNone, %im, %d : !dspk.real
  dspk.yield %e, %f
}

// Transforms 2, 4, 8 or 16 numbers in place, in Stockham's order. All of it
// unrolls, so `v` becomes registers.
dspk.func @butterfly(%v: inout real[2, %R]) {
  %next = dspk.scratch real[2, %R]
  %one = dspk.index 1
  %last = dspk.loop (%stage < 1 + min(%R floordiv 4, 2) + %R floordiv 16)
      carry (%span = %one) unrolled {
    dspk.loop (%j < %R floordiv 2) unrolled {
      %k = dspk.index %j mod %span
      %a, %b = dspk.call @get(%v, %j) -> real, real
      %x, %y = dspk.call @get(%v, %j + %R floordiv 2) -> real, real
      %c, %d = dspk.call @rotate(%x, %y, %k, 2 * %span) -> real, real
      %sumRe = arith.addf %a, %c : !dspk.real
      %sumIm = arith.addf %b, %d : !dspk.real
      %gapRe = arith.subf %a, %c : !dspk.real
      %gapIm = arith.subf %b, %d : !dspk.real
      dspk.call @put(%next, 2 * %j - %k, %sumRe, %sumIm)
      dspk.call @put(%next, 2 * %j - %k + %span, %gapRe, %gapIm)
    }
    dspk.loop (%j < %R) unrolled {
      %re, %im = dspk.call @get(%next, %j) -> real, real
      dspk.call @put(%v, %j, %re, %im)
    }
    %wider = dspk.index 2 * %span
    dspk.yield %wider
  }
}

// A transform of A B C numbers in a team's scratch `s`, [2, A, B C + 8], takes
// three passes. With n = a B C + m and m = b C + c, they turn a into ka, b into
// kb and c into kc, and the frequency is ka + A kb + A B kc. The padding keeps
// the rows of `s` in different banks and cache sets.
//
// `outer` holds root(ka m, A B C) at [ka, m], and `inner` root(kb c, B C) at
// [kb, c].

// Element k of `v`, times its twiddle factor.
dspk.func @twiddled(%v: in real[2, %R], %table: in real[2, %R, %M], %k: index,
                    %m: index) -> real, real {
  %re, %im = dspk.call @get(%v, %k) -> real, real
  %cos, %sin = dspk.call @get_at(%table, %k, %m) -> real, real
  %a, %b = dspk.call @multiply(%re, %im, %cos, %sin) -> real, real
  %isNone = dspk.test (%k == 0)
  %c = arith.select %isNone, %re, %a : !dspk.real
  %d = arith.select %isNone, %im, %b : !dspk.real
  dspk.yield %c, %d
}

// For one m, whose A inputs the caller has put in `v`.
dspk.func @first_pass(%v: inout real[2, %A], %outer: in real[2, %A, %M],
                      %s: inout real[2, %A, %pitch], %m: index) {
  dspk.call @butterfly(%v)
  dspk.loop (%ka < %A) unrolled {
    %re, %im = dspk.call @twiddled(%v, %outer, %ka, %m) -> real, real
    dspk.store %re, %s[0, %ka, %m]
    dspk.store %im, %s[1, %ka, %m]
  }
}

dspk.func @second_pass(%s: inout real[2, %A, %pitch], %inner: in real[2, %B, %C]) {
  dspk.parallel (%row < %A, %c < %C) {
    %v = dspk.scratch real[2, %B]
    dspk.loop (%b < %B) unrolled {
      %re, %im = dspk.call @get_at(%s, %row, %b * %C + %c) -> real, real
      dspk.call @put(%v, %b, %re, %im)
    }
    dspk.call @butterfly(%v)
    dspk.loop (%kb < %B) unrolled {
      %re, %im = dspk.call @twiddled(%v, %inner, %kb, %c) -> real, real
      dspk.store %re, %s[0, %row, %kb * %C + %c]
      dspk.store %im, %s[1, %row, %kb * %C + %c]
    }
  }
}

// For one ka and kb, whose C outputs it leaves in `v`.
dspk.func @third_pass(%s: in real[2, %A, %pitch], %v: inout real[2, %C],
                      %ka: index, %kb: index) {
  dspk.loop (%c < %C) unrolled {
    %re, %im = dspk.call @get_at(%s, %ka, %kb * %C + %c) -> real, real
    dspk.call @put(%v, %c, %re, %im)
  }
  dspk.call @butterfly(%v)
}
