// A barrier stands wherever a team's threads could race, and nowhere else.
// RUN: dspk-opt %s --dspk-through-split --target sm_90 --schedule 'i(lanes=64)' \
// RUN:   | FileCheck %s --implicit-check-not=dspk.barrier
// RUN: dspk-opt %s --dspk-through-map --target sm_90 | not grep dspk.barrier
// RUN: dspk-opt %s --dspk-through-map --schedule 'i(vector=4)' | not grep dspk.barrier

// Readers wait for the writer, but not for each other.
// CHECK-LABEL: @scratch
// CHECK: %[[S:.+]] = dspk.scratch f32[100] {shared}
// CHECK: dspk.store %v, %[[S]]
// CHECK: dspk.barrier{{$}}
// CHECK: dspk.load %[[S]]
// CHECK: dspk.load %[[S]]
dspk.kernel @scratch(%y: out real[%R, 100], %z: out real[%R, 100], %v: real) {
  dspk.parallel (%r < %R) {
    %s = dspk.scratch real[100]
    dspk.parallel (%i < 100) { dspk.store %v, %s[%i] }
    dspk.parallel (%i < 100) {
      %a = dspk.load %s[99 - %i]
      dspk.store %a, %y[%r, %i]
    }
    dspk.parallel (%i < 100) {
      %b = dspk.load %s[%i]
      dspk.store %b, %z[%r, %i]
    }
  }
}

// The kernel's own arrays need a barrier that orders device memory too.
// CHECK-LABEL: @arrays
// CHECK: dspk.store %v, %y
// CHECK: dspk.barrier global
// CHECK: dspk.load %y
dspk.kernel @arrays(%y: out real[%R, %N], %z: out real[%R, %N], %v: real) {
  dspk.parallel (%r < %R) {
    dspk.parallel (%i < %N) { dspk.store %v, %y[%r, %i] }
    dspk.parallel (%i < %N) {
      %a = dspk.load %y[%r, %N - 1 - %i]
      dspk.store %a, %z[%r, %i]
    }
  }
}

// The next round must not overwrite what this one still reads.
// CHECK-LABEL: @rounds
// CHECK:      %[[S:.+]] = dspk.scratch
// CHECK:      dspk.loop (%k
// CHECK:        dspk.barrier
// CHECK:        dspk.store %{{.+}}, %[[S]]
// CHECK:        dspk.barrier
// CHECK:        dspk.load %[[S]]
dspk.kernel @rounds(%x: in real[%K, 64], %y: out real[%R, %K, 64]) {
  dspk.parallel (%r < %R) {
    %s = dspk.scratch real[64]
    dspk.loop (%k < %K) {
      dspk.parallel (%i < 64) {
        %a = dspk.load %x[%k, %i]
        dspk.store %a, %s[%i]
      }
      dspk.parallel (%i < 64) {
        %b = dspk.load %s[63 - %i]
        dspk.store %b, %y[%r, %k, %i]
      }
    }
  }
}

// Teams that accumulate by one fold need no order, in a loop or out of it.
// CHECK-LABEL: @folds
// CHECK:      dspk.store
// CHECK:      dspk.barrier
// CHECK-NEXT: dspk.loop (%k
// CHECK:        dspk.accumulate add
// CHECK:      dspk.accumulate add
// CHECK:      dspk.barrier
// CHECK:      dspk.accumulate max
// CHECK:      dspk.barrier
// CHECK:      dspk.load
dspk.kernel @folds(%y: out i32[%R], %N: index, %n: i32) {
  dspk.parallel (%r < %R) {
    %s = dspk.scratch i32[8]
    dspk.parallel (%i < 8) { dspk.store %n, %s[%i] }
    dspk.loop (%k < %N) {
      dspk.parallel (%i < %N) { dspk.accumulate add %n, %s[%i mod 8] }
    }
    dspk.parallel (%i < %N) { dspk.accumulate add %n, %s[%i mod 5] }
    dspk.parallel (%i < %N) { dspk.accumulate max %n, %s[%i mod 3] }
    %total = dspk.load %s[0]
    dspk.store %total, %y[%r]
  }
}

// Between teams all threads load, and then the first alone stores.
// CHECK-LABEL: @between
// CHECK:      dspk.load %y
// CHECK:      dspk.barrier global
// CHECK-NEXT: dspk.store %{{.+}}, %y[%r] where ({{.*}}%team.member <= 0)
dspk.kernel @between(%y: inout real[%R], %z: out real[%R, %N]) {
  dspk.parallel (%r < %R) {
    %old = dspk.load %y[%r]
    %new = arith.addf %old, %old : !dspk.real
    dspk.store %new, %y[%r]
    dspk.parallel (%i < %N) { dspk.store %new, %z[%r, %i] }
  }
}

// Each thread has its own copy of scratch that no team uses.
// CHECK-LABEL: @private
// CHECK: dspk.scratch f32[4]{{$}}
dspk.kernel @private(%y: out real[%R, %N], %v: real) {
  dspk.parallel (%r < %R) {
    %s = dspk.scratch real[4]
    dspk.store %v, %s[%r mod 4]
    %a = dspk.load %s[%N]
    dspk.parallel (%i < %N) { dspk.store %a, %y[%r, %i] }
  }
}
