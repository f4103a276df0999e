// Each mistake of syntax is reported on its line.
// RUN: dspk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{an array must be in, out or inout}}
dspk.kernel @k(%x: real[%N]) {}

// -----

// expected-error @below {{'%N-1' reads as one name; a subtraction needs spaces}}
dspk.kernel @k(%x: in real[%N-1]) {}

// -----

// expected-error @below {{'%N' stands in a shape, so must be an index}}
dspk.kernel @k(%x: in real[%N], %N: i32) {}

// -----

// expected-error @below {{named twice}}
dspk.kernel @k(%x: in real[%N]) fast rows(%x: 0, %x: 0) {}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{'%i' is not defined here}}
  %v = dspk.load %x[%i]
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{a name may hold '-', so a subtraction needs spaces}}
  %v = dspk.load %x[%N-1]
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{expected an expression, but found ']'}}
  %v = dspk.load %x[%N + ]
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{expected an array, but this is index}}
  %v = dspk.load %N[0]
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{expected an array, but this is real}}
  dspk.store %y, %v[0]
}

// -----

dspk.kernel @k(%x: in real[%N]) {
  // expected-error @below {{expected zero or clamp}}
  %v = dspk.load %x[0] edge wrap
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{the divisor must be positive}}
  %i = dspk.index %n mod 0
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{the divisor must be positive}}
  %i = dspk.index %n floordiv -2
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{an expression nests deeper than 64 levels}}
  %i = dspk.index (((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((((%n)))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{this product is too long}}
  %i = dspk.index %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n * %n
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{compare with '=='}}
  %t = dspk.test (%n = 1)
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{has no fold 'mul'; expected add, min or max}}
  %r = dspk.reduce mul (%i < %n) { dspk.yield %i }
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{must yield one term}}
  %r = dspk.reduce add (%i < %n) {}
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  %r = dspk.reduce add (%i < %N) {
    // expected-error @below {{states the wrong types}}
    dspk.yield %v : f32
  }
}

// -----

dspk.func @f(%n: index) -> real {
  // expected-error @below {{gives 2 values, but its function returns 1}}
  dspk.yield %n, %n
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{this product overflows 64 bits}}
  %i = dspk.index %n * 4611686018427387904 * 4
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{divide with floordiv or ceildiv}}
  %i = dspk.index %n / 2
}
