// The reference reports each kernel's first fault, with its line and indices.
// RUN: not dspk-compile --check %s --device none --type f32 2>&1 \
// RUN:   | grep -E 'error:|note:|: ok' | FileCheck %s --implicit-check-not=': ok'

dspk.kernel @loads_past_the_end(%x: in real[%M, %N], %y: out real[%M, %N]) {
  dspk.inputs (%M == 2, %N == 5)
  dspk.parallel (%m < %M, %n < %N) {
    // CHECK: faults.mlir:[[@LINE+2]]:10: error: loads %x[0, 5], outside its shape [2, 5], at %m = 0, %n = 4
    // CHECK-NEXT: faults.mlir:[[@LINE-4]]:1: note: in f32, with %M = 2, %N = 5
    %v = dspk.load %x[%m, %n + 1]
    dspk.store %v, %y[%m, %n]
  }
}

dspk.kernel @stores_before_the_start(%y: out real[%N], %v: real) {
  dspk.parallel (%n < %N) {
    // CHECK: faults.mlir:[[@LINE+1]]:5: error: stores to %y[-1], outside its shape [1], at %n = 0
    dspk.store %v, %y[%n - 1]
  }
}

// A fault in a function is reported there, and not at its call.
dspk.func @at(%table: in real[%L], %i: index) -> real {
  // CHECK: faults.mlir:[[@LINE+1]]:8: error: loads %x[3], outside its shape [3], at %n = 2
  %v = dspk.load %table[%i]
  dspk.yield %v
}
dspk.kernel @calls(%x: in real[3], %y: out real[3]) {
  dspk.parallel (%n < 3) {
    %v = dspk.call @at(%x, %n + 1) -> real
    dspk.store %v, %y[%n]
  }
}

// Only a draw's upper bound takes this out of range.
dspk.kernel @bound(%x: in real[4], %places: in real[9], %y: out real[9]) {
  dspk.inputs { dspk.draw %places from 0 to 4 }
  dspk.parallel (%n < 9) {
    %place = dspk.load %places[%n]
    %whole = dspk.cast %place to index
    // CHECK: faults.mlir:[[@LINE+1]]:10: error: loads %x[4], outside its shape [4]
    %v = dspk.load %x[%whole]
    dspk.store %v, %y[%n]
  }
}

dspk.kernel @two_stores(%y: out real[2], %v: real) {
  dspk.parallel (%n < 4) {
    // CHECK: faults.mlir:[[@LINE+2]]:5: error: race: stores to %y[0], at %n = 2
    // CHECK-NEXT: faults.mlir:[[@LINE+1]]:5: note: the iteration %n = 0 stores to it too
    dspk.store %v, %y[%n mod 2]
  }
}

dspk.kernel @shifts_in_place(%x: inout real[4]) {
  dspk.parallel (%n < 3) {
    // CHECK: faults.mlir:[[@LINE+3]]:5: error: race: stores to %x[1], at %n = 1
    // CHECK-NEXT: faults.mlir:[[@LINE+1]]:10: note: the iteration %n = 0 loads it too
    %v = dspk.load %x[%n + 1]
    dspk.store %v, %x[%n]
  }
}

dspk.kernel @team(%x: in real[2, 3], %y: out real[2]) {
  dspk.parallel (%m < 2) {
    %s = dspk.scratch real[1]
    dspk.parallel (%n < 3) {
      %v = dspk.load %x[%m, %n]
      // CHECK: faults.mlir:[[@LINE+2]]:7: error: race: stores to scratch[0], at %m = 0, %n = 1
      // CHECK-NEXT: note: the iteration %n = 0 stores to it too
      dspk.store %v, %s[0]
    }
    %last = dspk.load %s[0]
    dspk.store %last, %y[%m]
  }
}

// Scratch is undefined again in each iteration.
dspk.kernel @stale_scratch(%y: out real[2], %v: real) {
  dspk.parallel (%n < 2) {
    %s = dspk.scratch real[2]
    dspk.store %v, %s[%n]
    // CHECK: faults.mlir:[[@LINE+1]]:13: error: loads scratch[0] before anything has written it, at %n = 1
    %kept = dspk.load %s[0]
    dspk.store %kept, %y[%n]
  }
}

dspk.kernel @counts_from_nothing(%counts: out i32[1]) {
  %one = arith.constant 1 : i32
  // CHECK: faults.mlir:[[@LINE+1]]:3: error: accumulates into %counts[0] before anything has written it
  dspk.accumulate add %one, %counts[0]
}

// CHECK: faults.mlir:[[@LINE+1]]:{{[0-9]+}}: error: nothing writes %y[1, 0], of the shape [2, 3]; if that is meant, say 'dspk.inputs unwritten (%y)'
dspk.kernel @leaves_a_row(%y: out real[2, 3], %v: real) {
  dspk.parallel (%n < 3) { dspk.store %v, %y[0, %n] }
}

dspk.kernel @divides(%y: out i32[3], %v: i32) {
  dspk.parallel (%n < 3) {
    %left = dspk.index 2 - %n
    %by = dspk.cast %left to i32
    // CHECK: faults.mlir:[[@LINE+1]]:13: error: divides by 0, so its result is unspecified, at %n = 2
    %part = arith.divsi %v, %by : i32
    dspk.store %part, %y[%n]
  }
}

// CHECK: faults.mlir:[[@LINE+1]]:1: error: %y[1] is 4, but this example expects 4.0625
dspk.example @squares(%x = [1, 2]) -> (%y = [1, 4.0625])
dspk.kernel @squares(%x: in real[%N], %y: out real[%N]) {
  dspk.parallel (%n < %N) {
    %v = dspk.load %x[%n]
    %square = arith.mulf %v, %v : !dspk.real
    // CHECK-NEXT: faults.mlir:[[@LINE+1]]:5: note: this wrote it
    dspk.store %square, %y[%n]
  }
}

// CHECK: faults.mlir:[[@LINE+3]]:3: error: found no sizes that suit this kernel
dspk.kernel @impossible(%x: in real[%N]) {
  dspk.require (8 <= %N)
  dspk.inputs (%N <= 7)
  dspk.inputs (%N <= 9)
}

// CHECK: faults.mlir:[[@LINE+1]]:1: error: most of %y comes out as NaN
dspk.kernel @outside_domain(%x: in real[%N, 9], %y: out real[%N]) {
  dspk.parallel (%n < %N) {
    %sum = dspk.reduce add (%k < 9) {
      %v = dspk.load %x[%n, %k]
      %root = math.sqrt %v : !dspk.real
      dspk.yield %root
    }
    dspk.store %sum, %y[%n]
  }
}

// CHECK: dspk-compile: error: 14 of 14 kernels failed the check
