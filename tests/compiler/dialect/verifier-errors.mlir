// Each broken rule is reported on its line.
// RUN: dspk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{cannot have an array of index}}
dspk.kernel @k(%x: in index[%N]) {}

// -----

// expected-error @below {{needs real, f32 or f64 as a complex number's parts}}
dspk.kernel @k(%x: in complex<i16>[%N]) {}

// -----

// expected-error @below {{gives stride 1 to an axis that does not exist}}
dspk.kernel @k(%x: in real[%N] unit 1) {}

// -----

// expected-error @below {{cannot take i1; pass an integer}}
dspk.kernel @k(%flag: i1) {}

// -----

// expected-error @below {{uses the unknown type 'float'}}
dspk.kernel @k(%x: in float[%N]) {}

// -----

// expected-error @below {{declares 'count' twice}}
dspk.kernel @k<count: i16, count: u16>() {}

// -----

// expected-error @below {{lists a type for 'count' that no array can hold}}
dspk.kernel @k<count: i16 | index>() {}

// -----

// expected-error @below {{cannot yield; its results go to 'out' arrays}}
dspk.kernel @k(%v: real) {
  dspk.yield %v
}

// -----

// expected-error @below {{has a fast case whose name is taken: 'general'}}
dspk.kernel @k(%x: in real[%N]) fast general(%x: 0) {}

// -----

// expected-error @below {{has a fast case whose name is taken: 'rows'}}
dspk.kernel @k(%x: in real[%N]) fast rows() fast rows() {}

// -----

// expected-error @below {{fast case 'rows' names %y, which is not in the signature}}
dspk.kernel @k(%x: in real[%N]) fast rows(%y: 0) {}

// -----

// expected-error @below {{fast case 'rows' names %x, which has no axis 1}}
dspk.kernel @k(%x: in real[%N]) fast rows(%x: 1) {}

// -----

// expected-error @below {{names %v, which is neither an array nor a size}}
dspk.kernel @k(%y: out real[%N], %v: real) fast one(%v = 1) {}

// -----

// expected-error @below {{needs at least one candidate}}
dspk.tunable @chunk [] "Trades nothing."

// -----

// expected-error @below {{needs a line on what it trades}}
dspk.tunable @chunk [1] ""

// -----

dspk.kernel @k() {
  // expected-error @below {{names @f, which is no dspk.func}}
  dspk.call @f()
}

// -----

dspk.func @f(%y: out real[%N], %i: index) {}
dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{passes 1 arguments, but @f takes 2}}
  dspk.call @f(%y)
}

// -----

dspk.func @f(%y: out real[%N], %i: index) {}
dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{would drop the fraction of real; write index(...)}}
  dspk.call @f(%y, %v)
}

// -----

dspk.func @f(%y: out real[%N], %i: index) {}
dspk.kernel @k(%x: out i32[%N]) {
  // expected-error @below {{passes the wrong type for %y of @f: an array of i32}}
  dspk.call @f(%x, 0)
}

// -----

dspk.func @f(%y: out real[%N], %i: index) {}
dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{expects other types than @f returns}}
  %r = dspk.call @f(%y, 0) -> real
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{has 2 indices, but needs 1}}
  %v = dspk.load %x[0, 0]
}

// -----

dspk.kernel @k(%x: in real[%N], %v: real) {
  // expected-error @below {{writes %x, which is 'in'}}
  dspk.store %v, %x[0]
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{needs one value}}
  dspk.store %v, %v, %y[0]
}

// -----

dspk.kernel @k() {
  // expected-error @below {{cannot have an array of i1}}
  %s = dspk.scratch i1[4]
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{converts one number to another}}
  %v = dspk.cast %x to real
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{converts one number to another}}
  %v = dspk.cast %n to i1
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{gives an index}}
  %i = dspk.index %n : i32
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{gives i1}}
  %t = dspk.test (%n < 1) : i32
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{can only carry numbers}}
  %r = dspk.loop (%i < %N) carry (%a = %x) {
    dspk.yield %a
  }
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  %r = dspk.loop (%i < %N) carry (%a = %v) {
    // expected-error @below {{must yield 1 values here}}
    dspk.yield %a, %a
  }
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{needs an axis}}
  %r = dspk.reduce add () {
    dspk.yield %v
  }
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{cannot fold 'i1'}}
  %r = dspk.reduce max (%i < %n) {
    %t = dspk.test (%i < 3)
    dspk.yield %t
  }
}

// -----

dspk.kernel @k(%n: index) {
  dspk.parallel (%i < %n) {
    // expected-error @below {{expects parent op 'dspk.kernel'}}
    dspk.require (1 <= %n)
  }
}
