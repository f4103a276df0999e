// Indices are kept as sums of terms, and comparisons as their differences.
// RUN: dspk-opt %s | dspk-opt | FileCheck %s

dspk.func @indices(%a: index, %b: index) {
  // CHECK: dspk.index %a + 2 * %b{{$}}
  %precedence = dspk.index %a + %b * 2
  // CHECK-NEXT: dspk.index 3 * %a - 3 * %b + 3{{$}}
  %distributed = dspk.index 3 * (%a - (%b - 1))
  // CHECK-NEXT: dspk.index 0{{$}}
  %cancelled = dspk.index %a * %b - %b * %a
  // CHECK-NEXT: dspk.index -4{{$}}
  %down = dspk.index -7 floordiv 2
  // CHECK-NEXT: dspk.index -3{{$}}
  %up = dspk.index -7 ceildiv 2
  // CHECK-NEXT: dspk.index 1{{$}}
  %positive = dspk.index -7 mod 2
  // CHECK-NEXT: dspk.index (%a + 3) floordiv 4{{$}}
  %ceiling = dspk.index %a ceildiv 4
  // CHECK-NEXT: dspk.index -(%a floordiv 4){{$}}
  %negated = dspk.index 0 - %a floordiv 4
  // CHECK-NEXT: dspk.index 2 * (%a mod %b){{$}}
  %scaled = dspk.index %a mod %b * 2
  // CHECK-NEXT: dspk.index %a{{$}}
  %decided = dspk.index min(%a, %a + 1)
  // CHECK-NEXT: dspk.test (%b < %a, %b <= %a)
  %greater = dspk.test (%a > %b, %a >= %b)
  // CHECK-NEXT: dspk.test (%a <= %b, %b <= %a)
  %equal = dspk.test (%a == %b)
}
