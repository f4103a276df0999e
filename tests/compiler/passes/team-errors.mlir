// The rules of teams and folds that only a whole kernel can break.
// RUN: %verify %s --dspk-through-expand -o /dev/null

dspk.kernel @k(%N: index, %v: real) {
  dspk.parallel (%r < %N) {
    dspk.parallel (%i < %N) {
      // expected-error @below {{stands in a team, but nesting is two deep}}
      dspk.parallel (%j < %N) {}
    }
  }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  dspk.parallel (%r < %N) {
    %first = dspk.index %r + 1
    // expected-error @below {{must come first in its body}}
    dspk.where (%first < 3)
  }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  dspk.parallel (%r < %N) {
    // expected-error @below {{must stand directly in a team of one axis}}
    %sum = dspk.scan add %v
  }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  dspk.parallel (%r < %N) {
    dspk.parallel (%i < %N, %j < %N) {
      // expected-error @below {{must stand directly in a team of one axis}}
      %sum = dspk.scan add %v
    }
  }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  dspk.parallel (%r < %N) {
    dspk.parallel (%i < %N) {
      dspk.loop (%k < %N) {
        // expected-error @below {{must stand directly in a team of one axis}}
        %sum = dspk.scan add %v
      }
    }
  }
}

// -----

dspk.kernel @k(%N: index, %n: u8) {
  // expected-error @below {{folds floats and signed integers; cast first}}
  %least, %at = dspk.reduce argmin (%i < %N) { dspk.yield %n }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{uses a value from outside which is no constant}}
  %r = dspk.reduce (%i < %N) { dspk.yield %v } combine (%a) with (%b) identity (%v) {
    dspk.yield %b
  }
}

// -----

dspk.kernel @k(%x: in real[%N], %v: real) {
  %zero = arith.constant 0.0 : !dspk.real
  %r = dspk.reduce (%i < %N) { dspk.yield %v } combine (%a) with (%b) identity (%zero) {
    // expected-error @below {{cannot stand in a combiner, which only computes}}
    %c = dspk.load %x[0]
    dspk.yield %c
  }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  %values = dspk.scratch real[3]
  %indices = dspk.scratch i32[4]
  // expected-error @below {{needs as many indices as values}}
  dspk.reduce smallest (%i < %N) into %values, %indices { dspk.yield %v }
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{is 'unrolled', which needs a constant count}}
  dspk.loop (%k < %N) unrolled { dspk.store %v, %y[%k] }
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{at most 65536 ops}}
  dspk.loop (%k < 100000) unrolled { dspk.store %v, %y[%k] }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{is already scheduled}}
  %r = dspk.loop (%k < %N) carry (%a = %v) fold add { dspk.yield %a }
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  dspk.parallel (%r < %N) {
    // expected-error @below {{is a team, so needs an axis}}
    dspk.parallel () { dspk.store %v, %y[%r] }
  }
}

// -----

dspk.kernel @k(%N: index, %n: i32) {
  %both = dspk.scratch i32[3]
  // expected-error @below {{needs two different scratch vectors}}
  dspk.reduce smallest (%i < %N) into %both, %both { dspk.yield %n }
}

// -----

// expected-error @below {{has no effect: it stores nothing}}
dspk.kernel @k(%y: out real[%N], %v: real, %J: index) fast one(%J = 1) {
  dspk.parallel (%r < %N) where (%J > 1) { dspk.store %v, %y[%r] }
}

// -----

// No error: a carried flag may be a condition, though no size bounds it.
dspk.kernel @k(%y: out real[%N], %v: real) {
  %true = arith.constant true
  %last = dspk.loop (%k < %N) carry (%even = %true) {
    dspk.store %v, %y[%k] where (%even == 1)
    %next = arith.xori %even, %true : i1
    dspk.yield %next
  }
}

// -----

dspk.kernel @k(%board: inout i32[%N], %y: out i32[%N]) {
  // expected-error @below {{is 'live', so must stand in a team}}
  dspk.parallel %y[%n] = %board[%n] live
}

// -----

dspk.kernel @k(%board: in i32[%N], %y: out i32[%R, %N]) {
  dspk.parallel (%r < %R) {
    // expected-error @below {{needs an i32 or i64 argument that the kernel may write}}
    dspk.parallel %y[%r, %n] = %board[%n] live
  }
}
