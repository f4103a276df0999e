// RUN: dspk-opt --dspk-through-jam --target x86-64-v3 --schedule 'n(tile=2) k(vector=8)' %s \
// RUN:   2>/dev/null | FileCheck %s

// The rows of an interior tile share the loop inside their team, and its load of `w`.
// CHECK:      dspk.loop (%d < %D) carry ({{.*}}, {{.*}})
// CHECK-NEXT:   dspk.load %x
// CHECK-NEXT:   dspk.load %w
// CHECK-NOT:    dspk.load %w
// CHECK:        dspk.load %x
// CHECK-NOT:    dspk.load %w
// CHECK:        dspk.yield
dspk.kernel @products(%x: in real[%N, %D], %w: in real[%D, %K], %y: out real[%N, %K]) {
  dspk.parallel (%n < %N) {
    dspk.parallel (%k < %K) {
      %sum = dspk.reduce add (%d < %D) {
        %value = dspk.load %x[%n, %d]
        %weight = dspk.load %w[%d, %k]
        %term = arith.mulf %value, %weight : !dspk.real
        dspk.yield %term
      }
      dspk.store %sum, %y[%n, %k]
    }
  }
}
