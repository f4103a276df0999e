// Transforms of a few fixed lengths, whose first and last passes touch memory directly.

dspk.import "butterflies.mlir"

// Beyond registers, complex numbers lie in two planes, so that vectors need no shuffles.
dspk.func @get(%planes, %i, %j) = complex(%planes[0, %i, %j], %planes[1, %i, %j])
dspk.func @put(%planes, %i, %j, %z) { %planes[0, %i, %j], %planes[1, %i, %j] = %z }
dspk.func @twiddled(%z, %table, %k, %m) = select(%k == 0, %z, %z * @get(%table, %k, %m))

// A team transforms A B C numbers in three passes. With n = a B C + m and m = b C + c, they turn a
// into ka, b into kb and c into kc, and the frequency is k = ka + A kb + A B kc. `outer` holds
// root(ka m, A B C) at [ka, m], and `inner` root(kb c, B C) at [kb, c].
//
// `load(v, m)` puts the A inputs of one m in `v`, and `store(k, z)` takes an output.
dspk.func @transform(%outer: [2, %A, %M], %inner: [2, %B, %C], %load, %store) {
  // The padding keeps the rows in different banks and cache sets.
  %s = dspk.scratch real[2, %A, %M + 8]
  dspk.parallel (%m < %M) {
    %v = dspk.scratch complex[%A]
    %load(%v, %m)
    @butterfly(%v)
    dspk.loop (%ka < %A) unrolled { @put(%s, %ka, %m, @twiddled(%v[%ka], %outer, %ka, %m)) }
  }
  dspk.parallel (%row < %A, %c < %C) {
    %v = dspk.scratch complex[%B]
    dspk.loop %v[%b] unrolled = @get(%s, %row, %b * %C + %c)
    @butterfly(%v)
    dspk.loop %v[%kb] unrolled {
      @put(%s, %row, %kb * %C + %c, @twiddled(%v[%kb], %inner, %kb, %c))
    }
  }
  dspk.parallel (%kb < %B, %ka < %A) {
    %v = dspk.scratch complex[%C]
    dspk.loop %v[%c] unrolled = @get(%s, %ka, %kb * %C + %c)
    @butterfly(%v)
    dspk.loop (%kc < %C) unrolled { %store(%ka + %A * (%kb + %B * %kc), %v[%kc]) }
  }
}
