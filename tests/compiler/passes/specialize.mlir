// RUN: dspk-opt %s --dspk-specialize | FileCheck %s --check-prefixes=CHECK,FIRST
// RUN: dspk-opt %s --dspk-specialize --layout general --f64 \
// RUN:   | FileCheck %s --check-prefix=GENERAL --implicit-check-not=f32
// RUN: dspk-opt %s --dspk-specialize --layout columns | FileCheck %s --check-prefix=COLUMNS

// A case fixes sizes, which unrolls the loop. Only the cast knows of signs.
// FIRST-LABEL: @mix(%x: in u16[%T, 3] unit 1, %y: out f32[%T] unit 0)
// FIRST-NOT: dspk.loop
// FIRST-COUNT-3: arith.uitofp {{.*}} : i16 to f32
// FIRST-NOT: arith.uitofp
// COLUMNS-LABEL: @mix(%x: in u16[%T, %C] unit 0,
// GENERAL-LABEL: @mix(%x: in u16[%T, %C], %y: out f64[%T])
// GENERAL: dspk.loop (%c < %C) {{.*}} fold add
dspk.kernel @mix<count: u16 | i16>(%x: in count[%T, %C], %y: out real[%T])
    fast three(%C = 3) fast columns(%x: 0) {
  dspk.parallel (%t < %T) {
    %sum = dspk.reduce add (%c < %C) {
      %count = dspk.load %x[%t, %c]
      %raw = dspk.cast %count to real
      dspk.yield %raw
    }
    dspk.store %sum, %y[%t]
  }
}

// A product that something else uses keeps its own rounding.
// CHECK-LABEL: @contract
// CHECK: math.fma %a, %b, %a
// CHECK: %[[SHARED:.+]] = arith.mulf %a, %a
// CHECK: arith.addf %[[SHARED]], %b
dspk.kernel @contract(%y: out real[3], %a: real, %b: real) {
  %private = arith.mulf %a, %b : !dspk.real
  %fused = arith.addf %private, %a : !dspk.real
  dspk.store %fused, %y[0]
  %shared = arith.mulf %a, %a : !dspk.real
  %plain = arith.addf %shared, %b : !dspk.real
  dspk.store %plain, %y[1]
  dspk.store %shared, %y[2]
}

// A constant is not rounded to f32 on its way to f64.
// GENERAL-LABEL: @precision
// GENERAL: arith.constant 0.123456789012345{{[0-9]*}} : f64
dspk.kernel @precision(%y: out real[]) {
  %constant = arith.constant 0.1234567890123456 : !dspk.real
  dspk.store %constant, %y[]
}

// Long constant loops stay for the schedule, one for each axis.
// CHECK-LABEL: @axes
// CHECK: arith.constant 0xFF800000 : f32
// CHECK: dspk.loop (%i < 17) {{.*}} fold max
// CHECK-NEXT: dspk.loop (%j < %N) {{.*}} fold max
// CHECK: arith.maximumf
dspk.kernel @axes(%x: in real[17, %N], %y: out real[]) {
  %peak = dspk.reduce max (%i < 17, %j < %N) {
    %v = dspk.load %x[%i, %j]
    dspk.yield %v
  }
  dspk.store %peak, %y[]
}
