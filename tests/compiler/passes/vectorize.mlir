// DEFINE: %{vectorize} = dspk-opt --dspk-through-partition --dspk-vectorize 2>&1 --schedule
// RUN: %{vectorize} 'c(vector=8) guarded' %inputs/fir.mlir | FileCheck %s --check-prefix=OUTER
// RUN: %{vectorize} 'k(vector=4)' %inputs/fir.mlir | FileCheck %s --check-prefix=INNER
// RUN: %{vectorize} none %inputs/fir.mlir | FileCheck %s --check-prefix=NONE
// RUN: %{vectorize} 'i(vector=8) guarded' %s | FileCheck %s

// The tap is the same in every lane, so it stays scalar.
// OUTER:      %[[TAP:.+]] = dspk.load %h[%k]{{$}}
// OUTER-NEXT: dspk.load %x[%t + %k, 8 * %c + lane] {{.*}} : vector<8xf32>
// OUTER-NEXT: vector.broadcast %[[TAP]]
// OUTER-NEXT: math.fma {{.*}} : vector<8xf32>

// Whole vectors run unmasked. The rest's terms are selected, not zeroed.
// INNER:      dspk.load %h[4 * %k + lane] : vector<4xf32>
// INNER:      dspk.load %h[{{.*}}] where
// INNER:      %[[SUM:.+]] = math.fma
// INNER-NEXT: arith.select %{{.+}}, %[[SUM]]
// INNER:      arith.addf {{.*}} : vector<2xf32>

// NONE: remark: not vectorized: no axis has a vector

// A branch is a mask, behind a test of whether any lane takes it.
// CHECK-LABEL: @branch
// CHECK:      arith.cmpf olt, {{.*}} : vector<8xf32>
// CHECK:      %[[ANY:.+]] = vector.reduction <or>
// CHECK-NEXT: scf.if %[[ANY]]
// CHECK-NEXT:   dspk.store {{.*}} where
dspk.kernel @branch(%x: inout real[%N], %floor: real) {
  dspk.parallel (%i < %N) {
    %v = dspk.load %x[%i]
    %low = arith.cmpf olt, %v, %floor : !dspk.real
    scf.if %low {
      dspk.store %floor, %x[%i]
    }
  }
}

// Only the iterations that some lanes lack are masked.
// CHECK-LABEL: @triangle
// CHECK:      dspk.loop (%k <
// CHECK-NOT:    arith.select
// CHECK:        dspk.yield
// CHECK:      dspk.loop (%k <
// CHECK:        arith.select
dspk.kernel @triangle(%x: in real[%N], %y: out real[%N]) {
  dspk.parallel (%i < %N) {
    %sum = dspk.reduce add (%k < %i) {
      %v = dspk.load %x[%k]
      dspk.yield %v
    }
    dspk.store %sum, %y[%i]
  }
}
