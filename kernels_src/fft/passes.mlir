// Fourier transforms of any length, in passes through memory.

dspk.import "butterflies.mlir"

// exp(-2 pi i k / n), from the nearest quarter turn: a small angle rounds less.
dspk.func @precise_root(%k: index, %n: index) {
  %quarters = (4 * %k + %n floordiv 2) floordiv %n
  %rest = @root(4 * %k - %quarters * %n, 4 * %n)
  dspk.yield (%quarters mod 2 == 1 ? -1i * %rest : %rest) * (1 - 2 * (%quarters floordiv 2 mod 2))
}

dspk.kernel @roots_of_unity(%roots: out complex[%K], %N: index) {
  dspk.inputs (1 <= %N)
  dspk.parallel %roots[%k] = @precise_root(%k, %N)
}
dspk.example @roots_of_unity(%N = 4) -> (%roots = [[1, 0], [0, -1], [-1, 0], [0, 1]])

// Bluestein's exp(-pi i n n / N), for n from 1 - N to N - 1, modulo L.
dspk.kernel @chirp(%y: out complex[%L], %N: index) plain {
  dspk.inputs (1 <= %N)
  dspk.parallel %y[%l] = @precise_root(u64(min(%l, %L - %l)) ** 2 mod u64(2 * %N), 2 * %N)
}

// Transforms a few numbers in place, by the definition.
dspk.func @small_transform(%v: inout complex[%R]) {
  %sums = dspk.scratch complex[%R]
  dspk.loop (%k < %R) unrolled {
    %sum = %v[0]
    dspk.loop (%j < %R - 1) unrolled { %sum += %v[%j + 1] * @precise_root((%j + 1) * %k, %R) }
    %sums[%k] = %sum
  }
  dspk.loop %v[%k] unrolled = %sums[%k]
}

// One of Stockham's passes: of S interleaved transforms of R M numbers, it leaves R S of M. Root j
// of R M is roots[j step]. The signs multiply the imaginary parts that are read and written.
dspk.kernel @stockham_pass(%x: in complex[%B, %R, %M, %S], %roots: in complex[%N],
    %y: out complex[%B, %M, %R, %S], %step: index, %inSign: real, %outSign: real, %scale: real)
    fast first16(%R = 16, %S = 1, %x: 2, %y: 2) fast r2(%R = 2) fast r3(%R = 3) fast r4(%R = 4)
    fast r5(%R = 5) fast r7(%R = 7) fast r16(%R = 16) {
  dspk.inputs (1 <= %step <= 3, %R * %M * %step <= %N)
  dspk.parallel (%b < %B, %m < %M, %s < %S) {
    %v = dspk.scratch complex[%R]
    dspk.loop %v[%r] unrolled = @stretch(%x[%b, %r, %m, %s], 1, %inSign)
    if (%R mod 2 == 1) { @small_transform(%v) } else { @butterfly(%v) }
    dspk.loop %y[%b, %m, %k, %s] unrolled =
        @stretch(%v[%k] * %roots[%k * %m * %step], %scale, %scale * %outSign)
  }
}
