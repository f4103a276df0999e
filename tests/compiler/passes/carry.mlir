// RUN: %verify %s --dspk-specialize | FileCheck %s

// The taps are loaded before the loop, and stored after it if it ran.
// CHECK-LABEL: @adapt
// CHECK-COUNT-24: dspk.load %w[{{[0-9]+}}, %c] where
// CHECK:          :24 = dspk.loop (%t < %T) carry
// CHECK-NOT:        %w
// CHECK:            dspk.yield
// CHECK-COUNT-24: dspk.store {{.*}}, %w[{{[0-9]+}}, %c] where
dspk.kernel @adapt(%x: in real[%T, %C], %w: inout real[24, %C]) {
  dspk.parallel (%c < %C) {
    dspk.loop (%t < %T) {
      %error = %x[%t, %c] - sum (%k < 24) %w[%k, %c]
      dspk.loop (%j < 24) { %w[%j, %c] += %error }
    }
  }
}

// -----

// Elements that may be one, or may not exist, stay in memory.
// CHECK-LABEL: @unsure
// CHECK:      dspk.loop (%t < %T) {
// CHECK-NEXT:   dspk.load %w[0]
// CHECK:        dspk.store {{.*}}, %w[%W - 1]
// CHECK-NEXT:   dspk.load %v[3] edge zero
dspk.kernel @unsure(%w: inout real[%W], %v: inout real[%V], %T: index) {
  dspk.require (1 <= %W)
  dspk.loop (%t < %T) {
    %w[%W - 1] = %w[0] + 1
    %v[3] edge drop = %v[3] edge zero + 1
  }
}

// -----

// An iteration that stores nothing must not write back what another owns.
// CHECK-LABEL: @sometimes
// CHECK:      dspk.loop (%t < %T) {
// CHECK:        scf.if
// CHECK:          dspk.load %y[]
dspk.kernel @sometimes(%x: in real[%T, %C], %y: inout real[]) {
  dspk.parallel (%c < %C) {
    dspk.loop (%t < %T) {
      if (%c == 0) { %y[] += %x[%t, %c] }
    }
  }
}
