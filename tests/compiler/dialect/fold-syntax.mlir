// Teams, folds and the ops on any number print as they were written, and what
// is printed parses again.
// RUN: dspk-opt %s | dspk-opt | FileCheck %s

// CHECK-LABEL: dspk.kernel @numbers<count: i16 | u16>(%n: count, %v: real) plain {
dspk.kernel @numbers<count: i16 | u16>(%n: count, %v: real) plain {
  // CHECK-NEXT: %[[KEY:.+]] = dspk.key %v{{$}}
  %key = dspk.key %v
  // CHECK-NEXT: dspk.key %[[KEY]] to real
  %back = dspk.key %key to real
  // CHECK-NEXT: %[[MOST:.+]] = dspk.limit max : count
  %most = dspk.limit max : count
  // CHECK-NEXT: dspk.limit tiny : real
  %tiny = dspk.limit tiny : real
  // CHECK-NEXT: dspk.compare ge %n, %[[MOST]]
  %full = dspk.compare ge %n, %most
  // CHECK-NEXT: dspk.combine min %n, %[[MOST]]
  %least = dspk.combine min %n, %most
}

// CHECK-LABEL: @loops
dspk.kernel @loops(%N: index, %v: real) {
  %true = arith.constant true
  // CHECK: carry (%{{.+}} = %v, %[[GO:.+]] = %true) while (%[[GO]]) unrolled {
  %last:2 = dspk.loop (%k < 40) carry (%a = %v, %go = %true) while (%go) unrolled {
    dspk.yield %a, %go
  }
}

// CHECK-LABEL: @reductions
dspk.kernel @reductions(%N: index, %v: real, %n: i32) {
  // CHECK-NEXT: %{{.+}}:2 = dspk.reduce add (%i < %N, %j < %N) {
  // CHECK-NEXT:   dspk.where (%j < %i)
  // CHECK-NEXT:   dspk.yield %v, %n
  %sums:2 = dspk.reduce add (%i < %N, %j < %N) where (%j < %i) { dspk.yield %v, %n }
  // CHECK: %{{.+}}:2 = dspk.reduce argmax (%i < %N) {
  %peak, %at = dspk.reduce argmax (%i < %N) { dspk.yield %v }
  // CHECK:      %[[VALUES:.+]] = dspk.scratch real[3]
  // CHECK-NEXT: %[[INDICES:.+]] = dspk.scratch i64[3]
  // CHECK-NEXT: dspk.reduce smallest (%i < %N) into %[[VALUES]], %[[INDICES]] {
  // CHECK-NEXT:   dspk.where (0 < %i)
  %values = dspk.scratch real[3]
  %indices = dspk.scratch i64[3]
  dspk.reduce smallest (%i < %N) where (0 < %i) into %values, %indices { dspk.yield %v }
  // CHECK:      dspk.reduce (%i < %N) {
  // CHECK:      } combine commutative (%[[A:.+]]) with (%[[B:.+]]) identity (%n) {
  // CHECK-NEXT:   arith.xori %[[A]], %[[B]]
  %parity = dspk.reduce (%i < %N) { dspk.yield %n }
      combine commutative (%a) with (%b) identity (%n) {
    %both = arith.xori %a, %b : i32
    dspk.yield %both
  }
}

// CHECK-LABEL: @teams
dspk.kernel @teams(%counts: inout i32[%N], %v: real, %n: i32) {
  // CHECK-NEXT: dspk.parallel (%r < %N) {
  // CHECK-NEXT:   dspk.where (%r <= 9)
  dspk.parallel (%r < %N) where (%r <= 9) {
    // CHECK-NEXT: dspk.parallel (%i < %r) {
    dspk.parallel (%i < %r) {
      // CHECK-NEXT: dspk.accumulate max %n, %counts[%i + 1] where (%i < %N)
      dspk.accumulate max %n, %counts[%i + 1] where (%i < %N)
      // CHECK-NEXT: %{{.+}}:2 = dspk.scan exclusive min %v, %n{{$}}
      %least:2 = dspk.scan exclusive min %v, %n
      // CHECK-NEXT: dspk.scan %v, %n combine (%[[V:[^,]+]], %{{[^,]+}}) with (%{{[^,]+}}, %[[N:[^,]+]]) identity (%v, %n) {
      // CHECK-NEXT:   dspk.yield %[[V]], %[[N]]
      %ends:2 = dspk.scan %v, %n combine (%v0, %n0) with (%v1, %n1) identity (%v, %n) {
        dspk.yield %v0, %n1
      }
    }
  }
}
