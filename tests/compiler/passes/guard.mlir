// RUN: dspk-opt %s --dspk-specialize --dspk-guard | FileCheck %s
// RUN: dspk-opt %s --dspk-through-guard --target sm_90 \
// RUN:   | FileCheck %s --check-prefix=WIDE
// RUN: dspk-opt %inputs/fir.mlir --dspk-through-guard --target sm_90 \
// RUN:   | FileCheck %s --check-prefix=NARROW

// With 32 bits, a launch whose sizes pass about 2^30 is refused.
// NARROW: dspk.require ({{.*}} <= 10737418{{[0-9][0-9]}})
// WIDE: dspk.require ({{.*}} <= 46116860184273{{[0-9]+}})

// Only the bounds that cannot be proved are tested.
dspk.kernel @k(%x: in real[%N], %map: in i32[%N], %y: out real[%N, 7]) {
  dspk.parallel (%i < %N) {
    // CHECK: dspk.load %x[%N - %i - 1]{{$}}
    %reversed = dspk.load %x[%N - 1 - %i]
    dspk.store %reversed, %y[%i, 0]
    // CHECK: dspk.load %x[%i floordiv 2]{{$}}
    %repeated = dspk.load %x[%i floordiv 2]
    dspk.store %repeated, %y[%i, 1]
    // CHECK: dspk.load %x[%i - 1] where (0 < %i){{$}}
    %before = dspk.load %x[%i - 1] edge zero
    dspk.store %before, %y[%i, 2]
    // CHECK: dspk.load %x[%i + 1] where (%i + 1 < %N){{$}}
    %after = dspk.load %x[%i + 1]
    dspk.store %after, %y[%i, 3]
    // CHECK: %[[J:.+]] = arith.index_cast
    // CHECK: dspk.load %x[2 * %[[J]]] where (0 <= 2 * %[[J]], 2 * %[[J]] < %N)
    %link = dspk.load %map[%i]
    %j = dspk.cast %link to index
    %chosen = dspk.load %x[2 * %j]
    dspk.store %chosen, %y[%i, 4]
    // CHECK: scf.if
    // CHECK-NEXT: dspk.load %x[%i + 2]{{$}}
    %inside = dspk.test (%i + 2 < %N)
    scf.if %inside {
      %tested = dspk.load %x[%i + 2]
      dspk.store %tested, %y[%i, 5]
    }
    // CHECK-NOT: %y[%i, 7]
    dspk.store %chosen, %y[%i, 7]
  }
}
