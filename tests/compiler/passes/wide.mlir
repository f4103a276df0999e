// However a loaded index is multiplied, any schedule gets 64-bit indices.
// RUN: dspk-compile %s --target sm_90 --layout row_major --schedule 'i(lanes=32)' \
// RUN:   --list-variants -o %t 2>&1 | grep -v general | FileCheck %s

// CHECK: formula {{.*}} wide
dspk.kernel @formula(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %j = dspk.cast %link to index
    dspk.store %link, %y[%N * %j]
  }
}

// CHECK: masked {{.*}} wide
dspk.kernel @masked(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %j = dspk.cast %link to index
    %first = dspk.test (%i < 9)
    dspk.store %link, %y[4 * %first * %j]
  }
}

// CHECK: selected {{.*}} wide
dspk.kernel @selected(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %j = dspk.cast %link to index
    %row = arith.muli %j, %N : index
    %first = dspk.test (%i < 9)
    %at = arith.select %first, %row, %i : index
    dspk.store %link, %y[%at]
  }
}

// CHECK: shifted {{.*}} wide
dspk.kernel @shifted(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %j = dspk.cast %link to index
    %eight = arith.constant 8 : index
    %at = arith.shli %j, %eight : index
    dspk.store %link, %y[%at]
  }
}

// CHECK: carried {{.*}} wide
dspk.kernel @carried(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %j = dspk.cast %link to index
    %at = dspk.loop (%k < %N) carry (%p = %j) {
      %next = arith.muli %p, %N : index
      dspk.yield %next
    }
    dspk.store %link, %y[%at]
  }
}

// CHECK: counted {{.*}} wide
dspk.kernel @counted(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %count = dspk.cast %link to index
    dspk.loop (%k < %count) { dspk.store %link, %y[%N * %k + %i] }
  }
}

// A size bounds this count, and the loaded index is only added.
// CHECK: bounded {{.*}}i(lanes=32)
// CHECK-NOT: wide
dspk.kernel @bounded(%x: in i32[%N], %y: out i32[%N]) {
  dspk.parallel (%i < %N) {
    %link = dspk.load %x[%i]
    %j = dspk.cast %link to index
    dspk.loop (%k < min(%j, %N)) { dspk.store %link, %y[4 * %k + %j] }
  }
}
