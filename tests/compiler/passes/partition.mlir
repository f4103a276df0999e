// DEFINE: %{partition} = dspk-opt --dspk-through-guard --dspk-partition 2>&1 --schedule
// RUN: %{partition} 't(tile=4)' %s | FileCheck %s
// RUN: %{partition} 't(tile=4) guarded' %s \
// RUN:   | FileCheck %s --check-prefix=GUARDED --implicit-check-not=scf.if
// RUN: %{partition} none %inputs/fir.mlir | FileCheck %s --check-prefix=NEEDLESS

// GUARDED: remark: not partitioned: the schedule is 'guarded'
// NEEDLESS: remark: not partitioned: no guard can be lifted

// The interior tile has neither guards nor clamps, and the edge is a plain loop.
// CHECK:      scf.if
// CHECK-NEXT:   dspk.parallel registers
// CHECK-NOT:      {{where|edge|min\(|max\(}}
// CHECK:          dspk.store {{.*}}]{{$}}
// CHECK:      } else {
// CHECK-NEXT:   dspk.loop (%{{.+}} < 4)
// CHECK:          dspk.load %x[max({{.*}}min(
// CHECK:          dspk.store {{.*}} where
dspk.kernel @smooth(%x: in real[%T], %y: out real[%T], %W: index) {
  dspk.parallel (%t < %T) {
    %sum = dspk.reduce add (%k < %W) {
      %v = dspk.load %x[%t - %k] edge clamp
      dspk.yield %v
    }
    dspk.store %sum, %y[%t]
  }
}
