// RUN: dspk-opt %s --dspk-through-flatten --dspk-expand | FileCheck %s --check-prefixes=CHECK,FUSED
// RUN: dspk-opt %s --dspk-through-flatten --dspk-expand --target x86-64-v2 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SPLIT

// Without the instruction, a fused multiply-add would be a call into libm.
// CHECK-LABEL: @fma
// FUSED:      math.fma
// SPLIT:      arith.mulf
// SPLIT-NEXT: arith.addf
dspk.kernel @fma(%y: out real[], %a: real, %b: real, %c: real) {
  %r = math.fma %a, %b, %c : !dspk.real
  dspk.store %r, %y[]
}

// A division cannot trap, and one by a constant pays nothing for that.
// CHECK-LABEL: @divide
// CHECK:      %[[SAFE:.+]] = arith.select %{{.+}}, %c1_i32, %b
// CHECK-NEXT: %[[Q:.+]] = arith.divsi %a, %[[SAFE]]
// CHECK-NOT:  arith.select
// CHECK:      arith.remsi %[[Q]], %c7_i32
dspk.kernel @divide(%y: out i32[], %a: i32, %b: i32) {
  %seven = arith.constant 7 : i32
  %q = arith.divsi %a, %b : i32
  %r = arith.remsi %q, %seven : i32
  dspk.store %r, %y[]
}
