// What a file tells the checker prints as it was written, and parses again.
// RUN: dspk-opt %s | dspk-opt | FileCheck %s

// An example may stand before its kernel. Its names print in order.
// CHECK: dspk.example @literals(
// CHECK-SAME: %by = -5.000000e-01, %keys = [0, 18446744073709551615],
// CHECK-SAME: %z = {{\[}}[1, -2], [inf, -inf]]) -> (%total = nan)
dspk.example @literals(%z = [[1, -2], [inf, -inf]], %by = -0.5,
                       %keys = [0, 18446744073709551615]) -> (%total = nan)
dspk.kernel @literals(%z: in complex[%N], %keys: in u64[%N], %total: out real[],
                      %by: real) {}

// CHECK-LABEL: dspk.kernel @inputs(
dspk.kernel @inputs(%x: in real[%N], %rows: in i32[%M, %N], %y: out real[%N],
                    %z: out i32[%M], %by: real) {
  // CHECK-NEXT: dspk.inputs (%M <= %N) unwritten (%y, %z) {
  dspk.inputs (%M <= %N) unwritten (%y, %z) {
    // CHECK-NEXT: dspk.draw %x from -5.000000e-01 to 2.000000e+00
    dspk.draw %x from -0.5 to 2.0
    // CHECK-NEXT: dspk.draw %by from 1 to %N{{$}}
    dspk.draw %by from 1 to %N
    // CHECK-NEXT: dspk.draw %rows{{$}}
    dspk.draw %rows
    // CHECK-NEXT: dspk.draw %rows from 0 to 32 * %N by 16{{$}}
    dspk.draw %rows from 0 to 32 * %N by 16
    dspk.loop (%m < %M) {
      // CHECK: dspk.draw %rows[%m] from 0 to %N - 1 distinct
      dspk.draw %rows[%m] from 0 to %N - 1 distinct
    }
  }
  // CHECK: dspk.inputs () unwritten (%y) {
  dspk.inputs unwritten (%y)
  // CHECK: dspk.inputs (%N <= 3) {
  dspk.inputs (%N <= 3)

  // CHECK: dspk.store %by, %y[%M] edge drop where (%M <= 8)
  dspk.store %by, %y[%M] edge drop where (%M <= 8)
  %one = arith.constant 1 : i32
  // CHECK: dspk.accumulate add %{{.*}}, %z[%N] edge drop
  dspk.accumulate add %one, %z[%N] edge drop
}
