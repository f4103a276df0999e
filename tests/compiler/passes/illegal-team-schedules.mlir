// A schedule that cannot apply to teams or dealt reductions is refused.
// DEFINE: %{cpu} = not dspk-opt %s --dspk-through-map 2>&1 --schedule
// DEFINE: %{gpu} = not dspk-opt %s --dspk-through-map --target sm_90 2>&1 --schedule
// RUN: %{cpu} 'i(lanes=4)' | FileCheck %s --check-prefix=CPU
// RUN: %{cpu} 'subgroup=4' | FileCheck %s --check-prefix=CPU
// RUN: %{gpu} 'i(lanes=24)' | FileCheck %s --check-prefix=ODD
// RUN: %{gpu} 'i(lanes=32) stage(x)' | FileCheck %s --check-prefix=STAGED
// RUN: %{gpu} 'i(lanes=32) subgroup=16' | FileCheck %s --check-prefix=SUBGROUP
// RUN: %{gpu} 'i(lanes=8) r(lanes=3) subgroup=32' | FileCheck %s --check-prefix=WHOLE
// RUN: %{gpu} 'i(lanes=256) r(lanes=8)' | FileCheck %s --check-prefix=THREADS
// RUN: %{gpu} 'i(lanes=32) r(tile=2)' | FileCheck %s --check-prefix=TILED
// RUN: %{gpu} 'i(lanes=32) k(chunk=8)' | FileCheck %s --check-prefix=CHUNKED
// RUN: %{cpu} 'k(chunk=8) r(tile=2)' | FileCheck %s --check-prefix=STEERED
// RUN: %{gpu} 'i(lanes=32) s(lanes=32) r(lanes=2)' | FileCheck %s --check-prefix=DIVERGES
// RUN: %{cpu} 'i(chunk=8)' | FileCheck %s --check-prefix=LOOP
// RUN: %{gpu} 'i(lanes=16) s(lanes=32)' | FileCheck %s --check-prefix=SCANS
// RUN: %{gpu} 'i(lanes=32 tile=2 spread)' | FileCheck %s --check-prefix=SCANS
// RUN: %{cpu} 'r(vector=4) i(tile=2)' | FileCheck %s --check-prefix=VECTOR
// RUN: %{gpu} 'i(lanes=32) j(lanes=2)' | FileCheck %s --check-prefix=NESTED
// RUN: %{cpu} 'j(phases=2)' | FileCheck %s --check-prefix=PHASES
// RUN: %{gpu} 's(lanes=1024 tile=32)' | FileCheck %s --check-prefix=LISTS

dspk.kernel @k(%x: in real[%N], %y: inout real[%R, %N]) {
  // CPU: :[[#@LINE+7]]:3: error: only a GPU has subgroups, and lanes for a team
  // ODD: :[[#@LINE+6]]:3: error: {{.*}} teams of 24 lanes, which is no power of two
  // STAGED: :[[#@LINE+5]]:3: error: {{.*}} those share scratch instead
  // SUBGROUP: :[[#@LINE+4]]:3: error: the target has no subgroups of 16
  // WHOLE: :[[#@LINE+3]]:3: error: the schedule's 24 lanes are not whole subgroups
  // THREADS: :[[#@LINE+2]]:3: error: {{.*}} 2048 lanes, but the target runs 1024
  // TILED: :[[#@LINE+1]]:3: error: {{.*}} a tile or a vector around a team with lanes
  dspk.parallel (%r < %R) {
    %values = dspk.scratch real[3]
    %indices = dspk.scratch i32[3]
    // LISTS: :[[#@LINE+1]]:5: error: {{.*}} lists of more than 65536 elements
    dspk.reduce smallest (%s < %N) into %values, %indices {
      %v = dspk.load %x[%s]
      dspk.yield %v
    }
    // CHUNKED: :[[#@LINE+3]]:5: error: the schedule of 'k' has chunks, {{.*}} around a team
    // STEERED: :[[#@LINE+2]]:5: error: {{.*}} its count differs along 'r' within a block
    // DIVERGES: :[[#@LINE+1]]:5: error: {{.*}} they would go different ways here
    dspk.loop (%k < %r) {
      // LOOP: :[[#@LINE+3]]:7: error: the schedule of 'i' is for a loop
      // SCANS: :[[#@LINE+2]]:7: error: {{.*}} needs all 32 lanes of the team, and no 'spread'
      // VECTOR: :[[#@LINE+1]]:7: error: {{.*}} or a scan's tile in one
      dspk.parallel (%i < %N) {
        %zero = arith.constant 0.0 : !dspk.real
        // NESTED: :[[#@LINE+2]]:17: error: {{.*}} stands in what is dealt out already
        // PHASES: :[[#@LINE+1]]:17: error: {{.*}} its combiner is not commutative
        %last = dspk.reduce (%j < %N) {
          %v = dspk.load %values[%j]
          dspk.yield %v
        } combine (%a) with (%b) identity (%zero) {
          %empty = dspk.compare eq %b, %zero
          %kept = arith.select %empty, %a, %b : !dspk.real
          dspk.yield %kept
        }
        %sum = dspk.scan add %last
        dspk.store %sum, %y[%r, %i]
      }
    }
  }
}
