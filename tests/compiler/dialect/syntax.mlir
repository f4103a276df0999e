// Every op prints as it was written, and what is printed parses again.
// RUN: dspk-opt %s | dspk-opt | FileCheck %s

// CHECK: dspk.tunable @chunk [16, 32] "Longer chunks reread less."
dspk.tunable @chunk [16, 32] "Longer chunks reread less."

// CHECK: dspk.func @at(%x: in real[%N], %i: index) -> real, index {
dspk.func @at(%x: in real[%N], %i: index) -> real, index {
  %v = dspk.load %x[%i]
  dspk.yield %v, %N : !dspk.real, index
}

// CHECK-LABEL: dspk.kernel @signature<count: i16 | u16>(
// CHECK-SAME: %x: in count[%T, %C], %z: inout complex[2 * %T + 1],
// CHECK-SAME: %w: in complex<f64>[%L], %total: out u8[],
// CHECK-SAME: %by: real = 5.000000e-01, %shift: index = -3, %L: @chunk)
// CHECK-SAME: fast rows(%x: 1) fast stereo(%x: 0, %C = 2) {
dspk.kernel @signature<count: i16 | u16>(
    %x: in count[%T, %C], %z: inout complex[2 * %T + 1],
    %w: in complex<f64>[%L], %total: out u8[],
    %by: real = 0.5, %shift: index = -3, %L: @chunk)
    fast rows(%x: 1) fast stereo(%C = 2, %x: 0) {
}

// CHECK-LABEL: @body
dspk.kernel @body(%x: in real[%N], %z: inout complex[%N, 4], %W: index) {
  // CHECK-NEXT: dspk.require (0 < %W)
  dspk.require (1 <= %W)
  // CHECK-NEXT: dspk.parallel (%i < %N, %j < 4) {
  dspk.parallel (%i < %N, %j < 4) {
    // CHECK-NEXT: %[[S:.+]] = dspk.scratch complex[3, 2]
    %s = dspk.scratch complex[3, 2]
    // CHECK-NEXT: %[[A:.+]] = dspk.load %x[%i - 1] edge clamp where (%j < %W)
    %a = dspk.load %x[%i - 1] edge clamp where (%j < %W)
    // CHECK-NEXT: %[[Z:.+]]:2 = dspk.load %z[%i, %j] edge zero
    %re, %im = dspk.load %z[%i, %j] edge zero
    // CHECK-NEXT: dspk.store %[[Z]]#1, %[[A]], %[[S]][0, 1] where (%i < %W)
    dspk.store %im, %a, %s[0, 1] where (%i < %W)
    // CHECK-NEXT: dspk.cast %[[A]] to u16
    %n = dspk.cast %a to u16
    // CHECK-NEXT: %[[NEXT:.+]] = dspk.index %i + 1
    // CHECK-NEXT: dspk.load %x[%[[NEXT]]]
    %v, %length = dspk.call @at(%x, %i + 1) -> real, index
    // CHECK-NEXT: dspk.reduce max (%k < %W, %l < %i) {
    %peak = dspk.reduce max (%k < %W, %l < %i) {
      // CHECK-NEXT: dspk.yield %[[A]]
      dspk.yield %a
    }
    // CHECK: dspk.loop (%k < %W) carry (%[[P:.+]] = %[[A]], %[[Q:.+]] = %[[Z]]#0) {
    %last:2 = dspk.loop (%k < %W) carry (%p = %a, %q = %re) {
      // CHECK-NEXT: dspk.yield %[[Q]], %[[P]]
      dspk.yield %q, %p
    }
  }
}

// MLIR's ops keep their flags, and a generic type may have any name.
// CHECK-LABEL: @upstream<typeof: i16 | f32>
// CHECK-SAME: %least: i64 = -9223372036854775808
// CHECK: arith.addf %v, %v fastmath<contract> : f32
// CHECK: arith.addi %n, %n overflow<nsw> : i32
dspk.kernel @upstream<typeof: i16 | f32>(%x: in typeof[%N], %v: f32, %n: i32,
                                         %least: i64 = -9223372036854775808) {
  %sum = arith.addf %v, %v fastmath<contract> : f32
  %twice = arith.addi %n, %n#0 overflow<nsw> : i32
}
