// Transforms of any smooth length N, in place in a team's scratch.
//
// A tile holds V transforms side by side: point n of transform v lies at place(n) + v. The library
// chooses the places and lists the passes, so one kernel serves every length and order.
//
// A row of `passes` holds a radix, the distance between a butterfly's points, its first row of
// `spots`, and the distance between its twiddles, or 0 for none. A spot packs two numbers of 16
// bits. The first N + 1 hold the places of sample n and of bin n, where N stands for 0. The others
// hold the first point and the first twiddle of a butterfly.

dspk.import "butterflies.mlir"

dspk.func @low(%spot) = %spot & 0xFFFF
dspk.func @high(%spot) = (%spot >> 16) & 0xFFFF

// Tables cannot be trusted to stay in range, and a clamp costs less than a guard.
dspk.func @inside(%s, %V, %place) = clamp(index(i32(%place)), 0, size(%s, 0) - %V)
dspk.func @sample_place(%s, %V, %spots, %n) = @inside(%s, %V, @low(%spots[%n]))
dspk.func @bin_place(%s, %V, %spots, %k) = @inside(%s, %V, @high(%spots[%k]))

dspk.func @pass(%R, %butterfly, %s, %N, %V, %pitch, %first, %spots, %apart, %twiddles) {
  dspk.parallel (%j < %N floordiv %R, %w < %V) {
    %spot, %v = %spots[%first + %j] edge clamp, dspk.scratch complex[%R]
    %place = (%r) -> @inside(%s, %V, @low(%spot) + i32(%r) * %pitch) + %w
    dspk.loop %v[%r] unrolled = %s[%place(%r)]
    %butterfly(%v)
    if (%apart > 0) {
      dspk.loop (%r < %R - 1) unrolled {
        %v[%r + 1] *= %twiddles[@inside(%twiddles, 1, @high(%spot) + i32(%r) * %apart)]
      }
    }
    dspk.loop (%r < %R) unrolled { %s[%place(%r)] = %v[%r] }
  }
}

// Runs `count` passes, from row `begin` on.
dspk.func @run_passes(%s, %N, %V, %passes, %begin, %count, %spots, %twiddles) {
  dspk.loop (%p < %count) {
    %field = (%i) -> %passes[%begin + %p, %i]
    %radix, %pitch, %first, %apart = %field(0), @low(%field(1)), index(%field(2)), @low(%field(3))
    %offer = (%R, %butterfly) -> {
      if (%radix == %R) {
        @pass(%R, %butterfly, %s, %N, %V, %pitch, %first, %spots, %apart, %twiddles)
      }
    }
    %offer(2, @butterfly)
    %offer(4, @butterfly)
    %offer(8, @butterfly)
    %offer(16, @butterfly)
    %offer(3, @odd_butterfly)
    %offer(5, @odd_butterfly)
    %offer(7, @odd_butterfly)
    %offer(11, @odd_butterfly)
    %offer(13, @odd_butterfly)
  }
}

dspk.func @require_tile(%room, %N, %V, %spots, %twiddles) {
  dspk.require (1 <= %V <= %room, %room <= 65536)
  dspk.require (1 <= %N < size(%spots, 0), 1 <= size(%twiddles, 0))
}

// Tables that hold one butterfly in each pass.
dspk.func @draw_tile(%N, %V, %passes: [%P, 4], %spots: [%Q]) {
  dspk.loop (%p < %P) {
    %passes[%p, 0], %passes[%p, 1] = i32(%N), i32(%V)
    %passes[%p, 2], %passes[%p, 3] = 0, i32(%p mod 2)
  }
  dspk.loop %spots[%q] = i32(%q mod %N * %V) * 0x10001
}
