// RUN: %verify %s --dspk-through-map --dspk-promote | FileCheck %s

// The short loop is unrolled, and the delay line becomes three carried values.
// CHECK-LABEL: @delay
// CHECK-NOT:  dspk.scratch
// CHECK:      :3 = dspk.loop (%t < %T) carry
// CHECK-NEXT:   dspk.load %x[%t]
// CHECK-NEXT:   dspk.store %arg{{[0-9]}}, %y[%t]
// CHECK-NEXT:   dspk.yield
dspk.kernel @delay(%x: in real[%T], %y: out real[%T]) {
  %line = dspk.scratch real[3]
  %zero = arith.constant 0.0 : !dspk.real
  dspk.loop (%s < 3) {
    dspk.store %zero, %line[%s]
  }
  dspk.loop (%t < %T) {
    %oldest = dspk.load %line[0]
    dspk.loop (%s < 2) {
      %next = dspk.load %line[%s + 1]
      dspk.store %next, %line[%s]
    }
    %new = dspk.load %x[%t]
    dspk.store %new, %line[2]
    dspk.store %oldest, %y[%t]
  }
}

// -----

// CHECK-LABEL: @ring
// CHECK: dspk.scratch f32[3]
dspk.kernel @ring(%x: in real[%T], %y: out real[]) {
  // expected-remark @below {{not promoted to registers: an index is not constant}}
  %ring = dspk.scratch real[3]
  dspk.loop (%t < %T) {
    %new = dspk.load %x[%t]
    dspk.store %new, %ring[%t mod 3]
  }
  %first = dspk.load %ring[0]
  dspk.store %first, %y[]
}
