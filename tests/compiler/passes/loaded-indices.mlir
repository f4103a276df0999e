// RUN: dspk-opt --dspk-through-jam --target x86-64-v3 --schedule 't(tile=2 vector=8)' %s \
// RUN:   | FileCheck %s
// RUN: dspk-compile %s --target x86-64-v3 --type f32 --list-variants -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PROPOSED --implicit-check-not=vector=4

// The loaded count is the same along the tile, which so shares one loop. One
// test in it chooses loads without guards.
// CHECK:      dspk.loop
// CHECK-NOT:    dspk.loop
// CHECK:        scf.if
// CHECK-NEXT:     dspk.load %x[{{[^]]*}}] : vector<8xf32>
// CHECK-NOT:      {{dspk.loop|scf.if}}
// CHECK:          dspk.load %x[{{[^]]*}}] : vector<8xf32>
// CHECK:        } else {
// CHECK-NEXT:     dspk.load %x[{{.*}} where

// Loaded indices do not halve the vector.
// PROPOSED: vector=8
dspk.kernel @shifted_sums(%x: in real[%T], %counts: in i32[%B], %shifts: in i32[%B, %K],
                          %y: out real[%B, %T]) {
  dspk.parallel (%b < %B, %t < %T) {
    %stored = dspk.load %counts[%b]
    %count = dspk.cast %stored to index
    %sum = dspk.reduce add (%k < %count) {
      %entry = dspk.load %shifts[%b, %k]
      %shift = dspk.cast %entry to index
      %sample = dspk.load %x[%t + %shift] edge zero
      dspk.yield %sample
    }
    dspk.store %sum, %y[%b, %t]
  }
}
