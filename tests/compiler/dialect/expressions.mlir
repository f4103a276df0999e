// Expressions become the ops that an author would have written, and those print
// as a kernel again.
// RUN: dspk-opt %s | dspk-opt | FileCheck %s

// A complex option gives a kernel an instance for each option.
// CHECK-LABEL: @fir<sample: real | complex = real>(%x: in real[
// CHECK: dspk.parallel (%t < %T - %K + 1, %c < %C) {
// CHECK-NEXT: %[[SUM:.+]] = dspk.reduce add (%k < %K) {
// CHECK-NEXT: %[[TAP:.+]] = dspk.load %h[%k]
// CHECK-NEXT: %[[SAMPLE:.+]] = dspk.load %x[%t + %k, %c]
// CHECK-NEXT: %[[TERM:.+]] = arith.mulf %[[TAP]], %[[SAMPLE]] : !dspk.real
// CHECK-NEXT: dspk.yield %[[TERM]]
// CHECK: dspk.store %[[SUM]], %y[%t, %c]
// CHECK-LABEL: @fir<sample: real | complex = complex>(%x: in complex[
// CHECK: %[[SUMS:.+]]:2 = dspk.reduce add
// CHECK-COUNT-2: arith.mulf
// CHECK-NEXT: dspk.yield
dspk.kernel @fir<sample: real | complex>(%x: in sample[%T, %C], %h: in real[%K],
                                         %y: out sample[%T - %K + 1, %C]) {
  dspk.parallel %y[%t, %c] = sum (%k < %K) %h[%k] * %x[%t + %k, %c]
}

// One that only converts its generic type stays one op.
// CHECK-LABEL: @convert<count: i16 | u16>(%x: in count[
dspk.kernel @convert<count: i16 | u16>(%x: in count[%N], %y: out real[%N]) {
  dspk.parallel %y[%i] = %x[%i]
}

// A side's loads are masked, unless the condition has made the same load.
// CHECK-LABEL: @sides
// CHECK: dspk.load %x[%i - 1] where (0 < %i)
// CHECK: dspk.load %x[%i]{{$}}
// CHECK: dspk.load %x[%i]{{$}}
// CHECK-NOT: scf.if
// CHECK: dspk.store
dspk.kernel @sides(%x: in real[%N], %y: out real[%N]) {
  dspk.parallel %y[%i] = (%i > 0 ? %x[%i - 1] : 0) + (%x[%i] > 0 ? %x[%i] : 0)
}

// Multiplying by i only swaps and negates.
// CHECK-LABEL: @quarter_turn
// CHECK-NOT: arith.mulf
// CHECK: arith.negf
// CHECK-NOT: arith.mulf
// CHECK: dspk.store
dspk.kernel @quarter_turn(%z: inout complex[]) { %z[] *= 1i }

// A kernel of f64 alone computes in it.
// CHECK-LABEL: @doubles
// CHECK: arith.divf {{.*}} : f64
dspk.kernel @doubles(%y: out f64[%N]) { dspk.parallel %y[%i] = %i / %N }

// A loop carries what its body assigns, and nothing else.
// CHECK-LABEL: @carries
// CHECK: dspk.loop (%i < %N) carry (%{{[a-z0-9]+}} = %{{[a-z0-9_]+}}) {
dspk.kernel @carries(%x: in real[%N], %y: out real[]) {
  %total, %scale = 0.0, %x[0]
  dspk.loop (%i < %N) { %total += %scale * %x[%i] }
  %y[] = %total
}

// The two forms mix.
// CHECK-LABEL: @mixed
// CHECK: math.absf
// CHECK: arith.maximumf
dspk.kernel @mixed(%y: inout real[]) {
  %two = 2
  %size = abs(%y[])
  %most = arith.maximumf %size, %two : real
  dspk.store %most + 1, %y[]
}

// A GPU's index may have 32 bits, so a difference of i64 is not taken in it.
// CHECK-LABEL: @late
// CHECK: %[[GAP:.+]] = arith.subi {{.*}} : i64
// CHECK-NEXT: dspk.cast %[[GAP]] to index
dspk.kernel @late(%times: in i64[2], %y: inout i32[%N]) {
  %y[%times[1] - %times[0]] = 1
}

// A list of conditions is one test, with the data's flag in it.
// CHECK-LABEL: @listed
// CHECK: %[[BOTH:.+]] = dspk.test ({{.*}}, %i < %N)
// CHECK-NEXT: scf.if %[[BOTH]]
dspk.kernel @listed(%v: real, %i: index, %y: inout real[%N]) {
  if (%v > 0, %i < %N) { %y[%i] = %v }
}
