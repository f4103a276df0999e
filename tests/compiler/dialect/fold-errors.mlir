// The rules of folds, of `while`, and of the ops on any number.
// RUN: dspk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{is plain, so has no fast case}}
dspk.kernel @k(%x: in real[%N]) plain fast rows(%x: 0) {}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{belongs to a dspk.parallel or dspk.reduce}}
  dspk.where (0 < %N)
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{'%k' is not defined here}}
  %r = dspk.loop (%k < %N) carry (%a = %v) while (%k) { dspk.yield %a }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{needs a carried i1 after 'while'}}
  %r = dspk.loop (%k < %N) carry (%a = %v) while (%a) { dspk.yield %a }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{needs add, min or max, or a 'combine' region}}
  %r = dspk.reduce (%i < %N) { dspk.yield %v }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{has 1 terms, and needs as many in each list of 'combine'}}
  %r = dspk.scan %v combine (%a) with (%b, %c) identity (%v) { dspk.yield %a }
}

// -----

dspk.kernel @k(%v: real, %n: i32) {
  // expected-error @below {{would drop the fraction of real}}
  %r = dspk.scan %n combine (%a) with (%b) identity (%v) { dspk.yield %a }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  %r = dspk.scan %v combine (%a) with (%b) identity (%v) {
    // expected-error @below {{must yield 1 values here}}
    dspk.yield %a, %b
  }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{has no fold 'argmin'; expected add, min or max}}
  %r = dspk.scan argmin %v
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{selects along one axis, by one number}}
  %r, %at = dspk.reduce argmin (%i < %N, %j < %N) { dspk.yield %v }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  // expected-error @below {{selects along one axis, by one number}}
  %r, %at = dspk.reduce argmax (%i < %N) { dspk.yield %i }
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  %indices = dspk.scratch i32[3]
  // expected-error @below {{needs two scratch vectors}}
  dspk.reduce smallest (%i < %N) into %y, %indices { dspk.yield %v }
}

// -----

dspk.kernel @k(%N: index, %v: real) {
  %values = dspk.scratch real[3]
  %indices = dspk.scratch i16[3]
  // expected-error @below {{one of i32 or i64}}
  dspk.reduce smallest (%i < %N) into %values, %indices { dspk.yield %v }
}

// -----

dspk.kernel @k(%y: inout i16[], %v: i16) {
  // expected-error @below {{takes i32, i64 or a float}}
  dspk.accumulate add %v, %y[]
}

// -----

dspk.kernel @k(%y: inout complex[], %v: real) {
  // expected-error @below {{can only add complex numbers}}
  dspk.accumulate max %v, %v, %y[]
}

// -----

dspk.kernel @k(%y: inout i32[], %n: i32) {
  // expected-error @below {{expected add, min or max}}
  dspk.accumulate xor %n, %y[]
}

// -----

dspk.kernel @k(%x: in i32[], %n: i32) {
  // expected-error @below {{writes %x, which is 'in'}}
  dspk.accumulate add %n, %x[]
}

// -----

dspk.kernel @k(%y: inout i32[], %n: i32) {
  // expected-error @below {{needs one value}}
  dspk.accumulate add %n, %n, %y[]
}

// -----

dspk.kernel @k(%N: index) {
  // expected-error @below {{needs a number that an array can hold}}
  %key = dspk.key %N
}

// -----

dspk.kernel @k(%n: i32) {
  // expected-error @below {{needs a key of type i64}}
  %v = dspk.key %n to f64
}

// -----

dspk.kernel @k() {
  // expected-error @below {{expected min, max, epsilon or tiny}}
  %v = dspk.limit huge : real
}

// -----

dspk.kernel @k() {
  // expected-error @below {{needs a type that an array can hold}}
  %v = dspk.limit max : index
}

// -----

dspk.kernel @k(%v: real) {
  // expected-error @below {{expected lt, le, eq, ne, ge or gt}}
  %b = dspk.compare olt %v, %v
}

// -----

dspk.kernel @k(%a: i16, %b: u16) {
  // expected-error @below {{needs two numbers of one type}}
  %c = dspk.compare lt %a, %b
}

// -----

dspk.kernel @k(%v: real) {
  // expected-error @below {{expected add, min or max}}
  %r = dspk.combine mul %v, %v
}
