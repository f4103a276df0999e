// A schedule that cannot apply is refused, at the axis that it is about.
// DEFINE: %{try} = not dspk-opt %s --dspk-through-map 2>&1 --schedule
// RUN: %{try} 'k(tile=2)' | FileCheck %s --check-prefix=TILED-LOOP
// RUN: %{try} 'i(unroll=2)' | FileCheck %s --check-prefix=UNROLLED-PARALLEL
// RUN: %{try} 'k(vector=4)' | FileCheck %s --check-prefix=ORDERED
// RUN: %{try} 'k(phases=4)' | FileCheck %s --check-prefix=ORDERED
// RUN: %{try} 'r(vector=4 phases=2)' | FileCheck %s --check-prefix=BOTH
// RUN: %{try} 's(vector=4)' | FileCheck %s --check-prefix=STORES
// RUN: %{try} 'r(chunk=8)' | FileCheck %s --check-prefix=CHUNK
// RUN: %{try} 'r(limit=8)' | FileCheck %s --check-prefix=LIMIT
// RUN: %{try} 'q(tile=2)' | FileCheck %s --check-prefix=NO-AXIS
// RUN: %{try} 'stage(N)' | FileCheck %s --check-prefix=NO-ARRAY
// RUN: %{try} 'set(x=1)' | FileCheck %s --check-prefix=NO-SIZE
// RUN: %{try} 'i(vector=3)' | FileCheck %s --check-prefix=WIDTH -DMOST=64
// RUN: %{try} 'i(vector=32)' --target sm_90 | FileCheck %s --check-prefix=WIDTH -DMOST=16
// RUN: %{try} 'i(vector=4) r(vector=4)' | FileCheck %s --check-prefix=SECOND
// RUN: %{try} 'i(lanes=2048)' --target sm_90 | FileCheck %s --check-prefix=THREADS
// RUN: %{try} 'i(tile=128) k(unroll=128)' | FileCheck %s --check-prefix=COPIES
// RUN: %{try} 'i(lanes=65536 tile=512)' | FileCheck %s --check-prefix=POINTS
// RUN: %{try} 'i(lanes=256) k(chunk=16384) stage(x)' --target sm_90 \
// RUN:   | FileCheck %s --check-prefix=MEMORY

// NO-ARRAY: :[[#@LINE+2]]:1: error: the schedule names 'N', which is no array
// NO-SIZE: :[[#@LINE+1]]:1: error: the schedule sets 'x', which is no size
dspk.kernel @k(%x: in real[%N], %y: out real[%N, %N]) {
  // UNROLLED-PARALLEL: :[[#@LINE+7]]:3: error: the schedule of 'i' is for a loop
  // NO-AXIS: :[[#@LINE+6]]:3: error: the schedule of 'q' has no axis; the kernel has {{.*}}t
  // WIDTH: :[[#@LINE+5]]:3: error: {{.*}} a power of two up to [[MOST]]{{$}}
  // THREADS: :[[#@LINE+4]]:3: error: {{.*}} 2048 lanes, but the target runs 1024
  // COPIES: :[[#@LINE+3]]:3: error: {{.*}} make more than 8192 copies
  // POINTS: :[[#@LINE+2]]:3: error: {{.*}} a block of more than 16777216 points
  // MEMORY: :[[#@LINE+1]]:3: error: {{.*}} fast memory, but the target has 49152
  dspk.parallel (%i < %N) {
    // TILED-LOOP: :[[#@LINE+2]]:5: error: {{.*}} but it is not parallel
    // ORDERED: :[[#@LINE+1]]:5: error: {{.*}} but it is not a reduction
    dspk.loop (%k < %N) {
      %v = dspk.load %x[%k]
      // SECOND: :[[#@LINE+4]]:14: error: {{.*}} would nest one vector in another
      // BOTH: :[[#@LINE+3]]:14: error: {{.*}} has both a vector and phases
      // CHUNK: :[[#@LINE+2]]:14: error: {{.*}} has chunks, which need a loop directly
      // LIMIT: :[[#@LINE+1]]:14: error: {{.*}} but sizes alone do not count it
      %sum = dspk.reduce add (%r < %k) {
        dspk.yield %v
      }
      // STORES: :[[#@LINE+1]]:15: error: {{.*}} reorders it, but it stores
      %peak = dspk.reduce max (%s < %N) {
        dspk.store %sum, %y[%i, %s]
        dspk.yield %sum
      }
    }
  }
}
