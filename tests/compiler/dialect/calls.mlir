// RUN: dspk-opt %s | FileCheck %s

dspk.func @from_end(%x: in real[%N], %i: index) -> real {
  %v = dspk.load %x[%N - 1 - %i]
  dspk.yield %v
}

dspk.func @last(%x: in real[%N]) -> real {
  %v = dspk.call @from_end(%x, 0) -> real
  dspk.yield %v
}

// Calls are written out, nested ones too, and each binds %N to its own array's length.
// CHECK-LABEL: dspk.kernel @ends
// CHECK-NOT: dspk.call
// CHECK: %[[FIRST:.+]] = dspk.load %a[%A - %{{.+}} - 1]
// CHECK-NOT: dspk.call
// CHECK: dspk.index 2 * %B{{$}}
// CHECK: %[[SECOND:.+]] = dspk.load %b[
// CHECK-NEXT: dspk.store %[[FIRST]], %[[SECOND]], %z[]
dspk.kernel @ends(%a: in real[%A], %b: in real[2 * %B], %z: out complex[],
                  %B: index) {
  %first = dspk.call @last(%a) -> real
  %second = dspk.call @last(%b) -> real
  dspk.store %first, %second, %z[]
}
