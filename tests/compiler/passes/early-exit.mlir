// A loop with `while` really ends once no point of its tile or vector goes on.
// DEFINE: %{flatten} = dspk-opt %s --dspk-through-flatten --schedule
// RUN: %{flatten} guarded | FileCheck %s --implicit-check-not=scf.for
// RUN: %{flatten} 'k(unroll=2) guarded' | FileCheck %s --implicit-check-not=scf.for
// RUN: %{flatten} 'r(vector=4) guarded' | FileCheck %s --check-prefix=VECTOR
// RUN: dspk-opt %s --dspk-through-jam --schedule 'r(tile=2) guarded' \
// RUN:   | FileCheck %s --check-prefix=TILE

// CHECK: scf.while
// CHECK:   scf.condition

// VECTOR: scf.while {{.*}}vector<4xi1>
// VECTOR:   vector.reduction <or>, %{{[^ ]+}} : vector<4xi1>
// VECTOR:   scf.condition

// TILE: dspk.loop (%k {{.*}} while (%{{[^,]+}}, %{{[^,]+}}) {
dspk.kernel @first_negative(%x: in real[%N, %R], %y: out real[%R]) {
  dspk.parallel (%r < %R) {
    %zero = arith.constant 0.0 : !dspk.real
    %true = arith.constant true
    %found, %none = dspk.loop (%k < %N) carry (%last = %zero, %go = %true) while (%go) {
      %v = dspk.load %x[%k, %r]
      %again = dspk.compare ge %v, %zero
      dspk.yield %v, %again
    }
    dspk.store %found, %y[%r]
  }
}
