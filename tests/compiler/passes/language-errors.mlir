// The rules that only a whole kernel, with its types and sizes, can break.
// RUN: %verify %s --dspk-through-expand -o /dev/null

dspk.func @f() {
  // expected-error @below {{is recursive, but functions are always inlined}}
  dspk.call @f()
}
dspk.kernel @k() {
  dspk.call @f()
}

// -----

dspk.func @f(%x: in real[2 * %M]) -> index {
  // expected-error @below {{'%M' is not defined here}}
  dspk.yield %M
}
dspk.kernel @k(%x: in real[%N]) {
  %m = dspk.call @f(%x) -> index
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{the type 'float' is unknown}}
  %r = dspk.cast %v to float
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{is not part of the kernel language}}
  %r = vector.broadcast %v : !dspk.real to vector<4x!dspk.real>
}

// -----

dspk.kernel @k() {
  // expected-error @below {{gives 'f16', which kernels do not have}}
  %h = arith.constant 1.0 : f16
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{is already scheduled}}
  dspk.parallel lanes (%i < %n) {}
}

// -----

dspk.kernel @k(%x: in u16[%N]) {
  // expected-error @below {{folds floats and signed integers; cast first}}
  %r = dspk.reduce max (%i < %N) {
    %v = dspk.load %x[%i]
    dspk.yield %v
  }
}

// -----

dspk.kernel @k(%n: index) {
  // expected-error @below {{must be its kernel's only one}}
  dspk.parallel (%i < %n) {}
  dspk.parallel (%j < %n) {}
}

// -----

dspk.kernel @k(%n: index) {
  dspk.loop (%k < %n) {
    // expected-error @below {{must stand directly in its kernel}}
    dspk.parallel (%i < %n) {}
  }
}

// -----

dspk.kernel @k(%m: i32) {
  %n = dspk.cast %m to index
  // expected-error @below {{must count by the kernel's sizes alone}}
  dspk.parallel (%i < %n) {}
}

// -----

dspk.kernel @k(%m: i32) {
  %n = dspk.cast %m to index
  // expected-error @below {{must compare the kernel's sizes alone}}
  dspk.require (1 <= %n)
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  dspk.parallel (%i < %N) {}
  // expected-error @below {{stands after the kernel's dspk.parallel}}
  dspk.store %v, %y[0]
}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{must be inside the kernel's dspk.parallel}}
  dspk.store %v, %y[0]
  dspk.parallel (%i < %N) {}
}

// -----

dspk.kernel @k(%n: index) {
  dspk.parallel (%i < %n) {
    // expected-error @below {{needs a positive shape that the kernel's sizes alone decide}}
    %s = dspk.scratch real[%i]
  }
}

// -----

dspk.kernel @k(%y: inout real[2], %v: real) {
  dspk.accumulate add %v, %y[0]
  // expected-error @below {{folds an array of floats by both add and max}}
  dspk.accumulate max %v, %y[1]
}

// -----

dspk.kernel @k() {
  // expected-error @below {{has more than 17179869184 elements}}
  %s = dspk.scratch real[65536, 65536, 5]
}

// -----

// expected-error @below {{has no effect: it stores nothing}}
dspk.kernel @k(%x: in real[%N]) {}

// -----

dspk.kernel @k(%y: out real[%N], %v: real) {
  // expected-error @below {{has no lowering that works on every target}}
  %r = math.cbrt %v : !dspk.real
  dspk.store %r, %y[0]
}
