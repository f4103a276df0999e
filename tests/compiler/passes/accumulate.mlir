// Only memory that several threads update takes atomics.
// DEFINE: %{flatten} = dspk-opt %s --dspk-through-flatten
// DEFINE: %{check} = FileCheck %s --implicit-check-not=dspk.atomic
// RUN: %{flatten} --schedule guarded | %{check}
// RUN: %{flatten} --schedule 'r(lanes=32) guarded' --target sm_90 | %{check}
// RUN: %{flatten} --schedule 'i(lanes=32) guarded' --target sm_90 \
// RUN:   | %{check} --check-prefixes=TEAM,CHECK

dspk.kernel @k(%x: in u8[%R, %N], %peaks: inout i32[256], %one: i32) {
  dspk.parallel (%r < %R) {
    // TEAM: %[[BINS:.+]] = dspk.shared
    %bins = dspk.scratch i32[256]
    dspk.parallel (%i < 256) { dspk.store %one, %bins[%i] }
    dspk.parallel (%i < %N) {
      %byte = dspk.load %x[%r, %i]
      %bin = dspk.cast %byte to index
      // TEAM: dspk.atomic "add" %one, %[[BINS]]
      dspk.accumulate add %one, %bins[%bin]
    }
    dspk.parallel (%i < 256) {
      %count = dspk.load %bins[%i]
      // CHECK: dspk.atomic "max" %{{.+}}, %peaks
      dspk.accumulate max %count, %peaks[%i]
    }
  }
}
