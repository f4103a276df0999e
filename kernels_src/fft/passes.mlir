// Fourier transforms of any length, in passes through memory.

dspk.import "butterflies.mlir"

// exp(-2 pi i k / n), from the nearest quarter turn: a small angle rounds less.
dspk.func @precise_root(%k: index, %n: index) -> real, real {
  %quarters = dspk.index (4 * %k + %n floordiv 2) floordiv %n
  %cos, %sin = dspk.call @root(4 * %k - %quarters * %n, 4 * %n) -> real, real
  %negated = arith.negf %cos : !dspk.real
  %isOdd = dspk.test (%quarters mod 2 == 1)
  %a = arith.select %isOdd, %sin, %cos : !dspk.real
  %b = arith.select %isOdd, %negated, %sin : !dspk.real
  %signIndex = dspk.index 1 - 2 * ((%quarters floordiv 2) mod 2)
  %sign = dspk.cast %signIndex to real
  %re = arith.mulf %a, %sign : !dspk.real
  %im = arith.mulf %b, %sign : !dspk.real
  dspk.yield %re, %im
}

dspk.kernel @roots_of_unity(%roots: out complex[%K], %N: index) {
  dspk.inputs (1 <= %N)
  dspk.parallel (%k < %K) {
    %cos, %sin = dspk.call @precise_root(%k, %N) -> real, real
    dspk.store %cos, %sin, %roots[%k]
  }
}

dspk.example @roots_of_unity(%N = 4) -> (%roots = [[1, 0], [0, -1], [-1, 0], [0, 1]])

// Bluestein's exp(-pi i n n / N), for n from 1 - N to N - 1, modulo L.
dspk.kernel @chirp(%y: out complex[%L], %N: index) plain {
  dspk.inputs (1 <= %N)
  dspk.parallel (%l < %L) {
    %n = dspk.index min(%l, %L - %l)
    %period = dspk.index 2 * %N
    %wide = dspk.cast %n to i64
    %widePeriod = dspk.cast %period to i64
    %square = arith.muli %wide, %wide : i64
    %phase = arith.remui %square, %widePeriod : i64
    %k = dspk.cast %phase to index
    %cos, %sin = dspk.call @precise_root(%k, %period) -> real, real
    dspk.store %cos, %sin, %y[%l]
  }
}

// Transforms a few numbers in place, by the definition.
dspk.func @small_transform(%v: inout real[2, %R]) {
  %sums = dspk.scratch real[2, %R]
  dspk.loop (%k < %R) unrolled {
    %firstRe, %firstIm = dspk.call @get(%v, 0) -> real, real
    %re, %im = dspk.loop (%j < %R - 1)
        carry (%sumRe = %firstRe, %sumIm = %firstIm) unrolled {
      %a, %b = dspk.call @get(%v, %j + 1) -> real, real
      %cos, %sin = dspk.call @precise_root((%j + 1) * %k, %R) -> real, real
      %c, %d = dspk.call @multiply(%a, %b, %cos, %sin) -> real, real
      %nextRe = arith.addf %sumRe, %c : !dspk.real
      %nextIm = arith.addf %sumIm, %d : !dspk.real
      dspk.yield %nextRe, %nextIm
    }
    dspk.call @put(%sums, %k, %re, %im)
  }
  dspk.loop (%k < %R) unrolled {
    %re, %im = dspk.call @get(%sums, %k) -> real, real
    dspk.call @put(%v, %k, %re, %im)
  }
}

// One of Stockham's passes: of S interleaved transforms of R M numbers, it
// leaves R S of M. Root j of R M is roots[j step]. The signs multiply the
// imaginary parts that are read and written.
dspk.kernel @stockham_pass(%x: in complex[%B, %R, %M, %S], %roots: in complex[%N],
                           %y: out complex[%B, %M, %R, %S], %step: index,
                           %inSign: real, %outSign: real, %scale: real)
    fast first16(%R = 16, %S = 1, %x: 2, %y: 2)
    fast r2(%R = 2) fast r3(%R = 3) fast r4(%R = 4) fast r5(%R = 5)
    fast r7(%R = 7) fast r16(%R = 16) {
  dspk.inputs (1 <= %step, %step <= 3, %R * %M * %step <= %N)
  dspk.parallel (%b < %B, %m < %M, %s < %S) {
    %v = dspk.scratch real[2, %R]
    dspk.loop (%r < %R) unrolled {
      %re, %im = dspk.load %x[%b, %r, %m, %s]
      %signed = arith.mulf %im, %inSign : !dspk.real
      dspk.call @put(%v, %r, %re, %signed)
    }
    dspk.loop (%odd < %R mod 2) unrolled { dspk.call @small_transform(%v) }
    dspk.loop (%even < 1 - %R mod 2) unrolled { dspk.call @butterfly(%v) }
    %signedScale = arith.mulf %scale, %outSign : !dspk.real
    dspk.loop (%k < %R) unrolled {
      %a, %c = dspk.call @get(%v, %k) -> real, real
      %cos, %sin = dspk.load %roots[%k * %m * %step]
      %re, %im = dspk.call @multiply(%a, %c, %cos, %sin) -> real, real
      %outRe = arith.mulf %re, %scale : !dspk.real
      %outIm = arith.mulf %im, %signedScale : !dspk.real
      dspk.store %outRe, %outIm, %y[%b, %m, %k, %s]
    }
  }
}
