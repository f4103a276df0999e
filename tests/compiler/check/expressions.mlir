// What expressions mean: each kernel has an example worked out from the manual.
// RUN: dspk-compile --check %s --device cpu --layout general -j1 | FileCheck %s
// CHECK-COUNT-21: : ok ({{[1-9]}} example

dspk.kernel @precedence(%a: real, %b: real, %y: out real[8]) plain {
  %y[0] = %a + %b * 2 - 1
  %y[1] = -%a ** 2
  %y[2] = 2 ** 3 ** 2 / %b
  %y[3] = %a - %b - 1
  %y[4] = %a < %b ? 1 : %a == %b ? 2 : 3
  %y[5] = 1 < %a <= 3 and not %b > 5 or false
  %y[6] = 1 | 6 & 3 << 1
  %y[7] = %b ** -2 + 1e2 + 0x10
}
dspk.example @precedence(%a = 3, %b = 4) -> (%y = [10, -9, 128, -2, 1, 1, 7, 116.0625])

// Quotients round down, and a remainder has its divisor's sign.
dspk.kernel @division<n: i8 | i32 | i64>(%a: in n[%N], %b: in n[%N], %y: out n[%N, 3],
                                         %ratio: out f64[%N]) plain {
  dspk.inputs { dspk.draw %a from -99 to 99  dspk.draw %b from -9 to 9 by 2 }
  dspk.parallel %ratio[%i] {
    %y[%i, 0] = %a[%i] floordiv %b[%i]
    %y[%i, 1] = %a[%i] ceildiv %b[%i]
    %y[%i, 2] = %a[%i] mod %b[%i]
    %ratio[%i] = %a[%i] / %b[%i]
  }
}
dspk.example @division(%a = [7, -7, 7, -7, 6], %b = [2, 2, -2, -2, -3])
    -> (%y = [[3, 4, 1], [-4, -3, 1], [-4, -3, -1], [3, 4, -1], [-2, -2, 0]],
        %ratio = [3.5, -3.5, -3.5, 3.5, -2])

dspk.kernel @remainders(%a: real, %b: real, %y: out real[3]) plain {
  %y[0] = %a mod %b
  %y[1] = fmod(%a, %b)
  %y[2] = -%a mod -%b
}
dspk.example @remainders(%a = -5.5, %b = 2) -> (%y = [0.5, -1.5, -0.5])

// Integers keep their type, or take the narrowest that holds both operands.
dspk.kernel @bytes(%a: u8, %b: u8, %c: i8, %y: out i64[12]) plain {
  dspk.inputs { dspk.draw %b from 1 to 255 }
  %y[0] = %a + %b
  %y[1] = %a + %c
  %y[2] = %a > %c
  %y[3] = max(%a, %b) - min(%a, %b)
  %y[4] = %a >> 4
  %y[5] = %c >> 1
  %y[6] = ~%a
  %y[7] = %a floordiv %b + %a ceildiv %b + %a mod %b
  %y[8] = popcount(%a) + 10 * clz(%b) + 50 * ctz(%a)
  %y[9] = abs(%c)
  %y[10] = u16(%a) * %b
  %y[11] = bitcast(f32(%b), u32) >> 23
}
dspk.example @bytes(%a = 200, %b = 90, %c = -3)
    -> (%y = [34, 197, 1, 110, 12, -2, 55, 25, 163, 3, 18000, 133])

// In a subscript an integer does not wrap, unless a conversion says so.
dspk.kernel @subscripts(%a: u8, %b: i32, %x: in i32[%N], %y: out i32[7]) plain {
  %wrapped = %a + %a
  %y[0] = %x[%a + %a] edge zero
  %y[1] = %x[%b * 65536] edge zero
  %y[2] = %x[u8(%wrapped)] edge zero
  %y[3] = %x[u8(%a + %a)] edge zero
  %y[4] = %x[(%a + %a) >> 8] edge zero
  %y[5] = %x[min(%a * 256, 1)] edge zero
  %y[6] = %N + %a + %a
}
dspk.example @subscripts(%a = 128, %b = 65536, %x = [7, 8]) -> (%y = [0, 0, 7, 7, 8, 8, 258])

// No integer loses a digit to a float that the kernel did not ask for.
dspk.func @plus(%a: i32, %b: i32) -> i32 identity (0) = %a + %b
dspk.func @horner(%p0, %s0, %p1, %s1) identity (1, 0) = %p0 * %p1, %s0 * %p1 + %s1
dspk.kernel @digits(%n: i32, %x: in u8[2], %y: out i64[7], %u: inout u64[]) plain {
  %y[0], %y[1], %y[2] = i64(1e15), i32(%n / 1), norm(%x[0])
  %y[3] = reduce @plus (%i < 2) %x[%i]
  %y[4], %y[5] = reduce @horner (%i < 3) (10, %i + 1)
  %m = %n
  %m-= 7
  %y[6], %u[] = %m, %u[] + %u[]
}
dspk.example @digits(%n = 16777217, %x = [200, 100], %u = 9223372036854775809)
    -> (%y = [1000000000000000, 16777217, 40000, 300, 1000, 123, 16777210], %u = 2)

// Only the difference of these has to fit an index.
dspk.kernel @late(%times: in i64[2], %x: in i32[%N], %y: out i32[]) plain {
  %gap = %times[1] - %times[0]
  %y[] = %x[%gap] edge zero
}
dspk.example @late(%times = [5000000000, 5000000001], %x = [7, 8]) -> (%y = 8)

dspk.kernel @swaps(%x: inout i32[2], %z: in complex[], %y: out real[2]) plain {
  dspk.inputs { dspk.draw %x, %z from 0 to 9 }
  %count = 0
  dspk.loop (%i < 3) { %count, %x[0], %x[1] = %count + 1, %x[1], %x[0] }
  %x[0], %x[1] |= typeof(%x)(%count), 8
  %y[1], %y[0] = %z[]
}
dspk.example @swaps(%x = [1, 4], %z = [5, 6]) -> (%x = [7, 9], %y = [6, 5])

dspk.kernel @complex_numbers(%z: in complex[2], %y: out complex[9], %equal: out i32[2]) plain {
  %u, %v = %z[0], %z[1]
  %y[0] = %u * %v
  %y[1] = %u / %v
  %y[2] = 1i * conj(%u) + 2
  %y[3] = complex(abs(%u), norm(%v))
  %y[4] = exp(log(%u))
  %y[5] = %v ** 3
  %y[6] = re(%u) > 0 ? -%u : 0
  %y[7] = 5 / %v
  %re, %im = %u
  %y[8] = %im - %re
  %equal[0] = %u == %v
  %equal[1] = %u != 3
}
dspk.example @complex_numbers(%z = [[3, 4], [1, -2]])
    -> (%y = [[11, -2], [-1, 2], [6, 3], [5, 5], [3, 4], [-11, 2], [-3, -4], [1, 2], [1, 0]],
        %equal = [0, 1])

// The square of this divisor is beyond f32.
dspk.kernel @large_quotient(%z: in complex[2], %y: out complex[]) plain { %y[] = %z[0] / %z[1] }
dspk.example @large_quotient(%z = [[2e30, 2e30], [1e30, -1e30]]) -> (%y = [0, 2])

dspk.kernel @dot<sample: real | complex>(%x: in sample[%N], %y: out sample[]) plain {
  %y[] = sum (%i < %N) %x[%i] * conj(%x[%N - 1 - %i])
}
dspk.example @dot(%x = [1, 2, 3]) -> (%y = 10)
dspk.example @dot(%x = [[1, 2], [3, 4]]) -> (%y = [22, 0])

// The side that is not taken neither loads out of range nor divides by zero.
dspk.kernel @lazy(%x: in i32[%N], %y: out i32[%N, 3]) plain {
  dspk.inputs { dspk.draw %x from -3 to 3 }
  dspk.parallel (%i < %N) {
    %y[%i, 0] = %i == 0 ? -1 : %x[%i - 1]
    %y[%i, 1] = %x[%i] != 0 ? 12 floordiv %x[%i] : 99
    %y[%i, 2] = 0 <= %x[%i] < %N and %x[%x[%i]] > 0 or %i + 1 == %N or %x[%i + 1] == 0
  }
}
dspk.example @lazy(%x = [2, 0, -3, 3]) -> (%y = [[-1, 6, 1], [2, 99, 1], [0, -4, 0], [-3, 4, 1]])

dspk.kernel @variables(%x: in real[%N], %y: out real[4]) plain {
  %above, %below, %zeros, %last = 0.0, 0.0, 0, -1
  dspk.loop (%i < %N) {
    if (%x[%i] > 0) {
      %above += %x[%i]
      %last = %i
    } else if (%x[%i] < 0) { %below -= %x[%i] } else { %zeros += 1 }
  }
  %y[0] = %above
  %y[1] = %below
  %y[2] = %zeros
  %y[3] = %last
}
dspk.example @variables(%x = [1, -2, 4, 0, -8]) -> (%y = [5, 10, 1, 2])

dspk.kernel @collatz(%start: in i64[%N], %steps: out i32[%N]) plain {
  dspk.inputs { dspk.draw %start from 1 to 30 }
  dspk.parallel %steps[%i] {
    %n, %count = %start[%i], 0
    dspk.loop (%step < 200) while (%n != 1) {
      %n, %count = %n mod 2 == 0 ? %n floordiv 2 : 3 * %n + 1, %count + 1
    }
    %steps[%i] = %count
  }
}
dspk.example @collatz(%start = [1, 6, 27]) -> (%steps = [0, 8, 111])

dspk.kernel @nested_loops(%M: index, %y: out i64[]) plain {
  %digits = i64(0)
  dspk.loop (%i < 2, %j < min(%M, 4)) { %digits = 10 * %digits + %i + %j }
  %y[] = %digits
}
dspk.example @nested_loops(%M = 3) -> (%y = 12123)

// A sum of bytes does not wrap, and unsigned numbers and indices have an order.
dspk.kernel @folds(%x: in u8[%N], %y: out i64[7]) plain {
  dspk.require (1 <= %N)
  %y[0] = sum (%i < %N) %x[%i]
  %y[1] = max (%i < %N) %x[%i]
  %least, %at = argmin (%i < %N) %x[%i]
  %y[2] = %least
  %y[3] = %at
  %y[4] = sum (%i < %N, %j < %N) where (%j < %i) (%x[%j] > %x[%i])
  %y[5] = max (%i < %N) (%x[%i] > 100 ? %i : -1)
  %y[6] = min (%i < %N) (%x[%i] > 5)
}
dspk.example @folds(%x = [200, 7, 130, 7]) -> (%y = [344, 200, 7, 1, 4, 2, 1])

// Nor does a sum of 32-bit integers, unless a conversion asks for that type.
dspk.kernel @totals(%x: in i32[%R, %N], %y: out i64[%R, 4], %running: out i64[%R, %N]) plain {
  dspk.parallel (%r < %R) {
    dspk.parallel %running[%r, %t] = scan(add, %x[%r, %t])
    %y[%r, 0] = sum (%i < %N) %x[%r, %i]
    %y[%r, 1] = reduce add (%j < %N) %x[%r, %j]
    %y[%r, 2] = sum (%k < %N) ~bitcast(%x[%r, %k], u32)
    %y[%r, 3] = sum (%n < %N) i32(%x[%r, %n])
  }
}
dspk.example @totals(%x = [[2000000000, 2000000000]])
    -> (%y = [[4000000000, 4000000000, 4589934590, -294967296]],
        %running = [[2000000000, 4000000000]])

dspk.func @affine(%g0, %y0, %g1, %y1) identity (1, 0) = %g0 * %g1, %y0 * %g1 + %y1
dspk.func @times(%a, %b) identity (1) commutative = %a * %b

dspk.kernel @own_folds(%x: in real[%R, %N], %y: out real[%R, %N], %z: out complex[%R]) plain {
  dspk.inputs (%N <= 9)
  dspk.parallel (%r < %R) {
    dspk.parallel %y[%r, %t] {
      %gain, %smooth = scan(@affine, 0.5, %x[%r, %t])
      %y[%r, %t] = %smooth + 100 * exclusive_scan(add, %x[%r, %t] > 0)
    }
    %z[%r] = reduce @times (%i < %N) complex(%x[%r, %i], 1)
  }
}
dspk.example @own_folds(%x = [[2, 1, -4]]) -> (%y = [[2, 102, 197]], %z = [[-7, -11]])

dspk.func @twice(%f, %v) = %f(%f(%v))
dspk.func @each(%x: [%N], %visit) { dspk.loop (%i < %N) { %visit(%i, %x[%i]) } }

dspk.kernel @functions(%x: in real[%N], %y: out real[%N], %by: real) plain {
  %shift = (%v) -> %v + %by
  @each(%x, (%i, %v) -> { %y[%N - 1 - %i] = @twice(abs, @twice(%shift, %v)) })
}
dspk.example @functions(%x = [1, -9], %by = 2) -> (%y = [5, 5])

dspk.kernel @rows<sample, term, fold>(%x: in sample[%R, %N], %y: out real[%R]) plain {
  dspk.parallel %y[%r] = fold(identity(fold, real), reduce fold (%i < %N) term(%x[%r, %i]))
}
dspk.kernel @energy = @rows<sample = complex, term = norm, fold = add>
dspk.kernel @dip = @rows<sample = i16, term = (%v) -> %v / 2, fold = min>
dspk.example @energy(%x = [[[3, 4], [1, 0]]]) -> (%y = [26])
dspk.example @dip(%x = [[4, -3, 8]]) -> (%y = [-1.5])
