// P pieces of a signal that goes on beyond its ends. They start at `first`, and `apart` from each
// other. `mode` is a dspk::signal::Extension. Each is a sample of the signal, perhaps negated, plus
// multiples of its first and last, plus `fill`. The signal is `x` less `levels`, which may be empty.
dspk.kernel @extend_signal<wide: real | f64>(%x: in real[%T, %C], %levels: in wide[%V],
    %y: out real[%P, %N, %C], %mode: index, %first: index, %apart: index, %fill: real) plain {
  dspk.require (1 <= %T)
  dspk.inputs (%mode <= 8, -40 <= %first)
  dspk.parallel %y[%p, %n, %c] {
    %t, %last, %level = %first + %p * %apart + %n, %T - 1, real(%levels[%c] edge zero)
    // A weight of 0 gives zero, whatever the sample is.
    %weighted = (%at, %weight) -> %weight == 0 ? 0 : (%x[%at, %c] - %level) * %weight
    // Reflections: the signal runs backward in every odd span between its ends.
    %span, %lap = %t floordiv max(1, %last), %t mod max(1, 2 * %last)
    %flips, %nearest = %span mod 2, clamp(%t, 0, %last)
    %source = 2 <= %mode <= 3 ? min(%lap, 2 * %last - %lap)
        : %mode == 4 or %mode == 8 ? min(%t mod (2 * %T), (-1 - %t) mod (2 * %T))
        : %mode == 5 ? %t mod %T
        : %mode == 7 ? clamp(%t < 0 ? 1 : %last - 1, 0, %last) : %nearest
    if (0 <= %t < %T) {
      %y[%p, %n, %c] = %x[%t, %c] - %level
    } else {
      %beyond = max(%t - %nearest, %nearest - %t)
      %slope = %mode == 6 and %T > 1 ? (%t - %nearest) / %last : 0
      %own, %head, %tail = %mode == 3 and %T > 1 ? (1 - 2 * %flips, %flips - %span, %flips + %span)
          : %mode == 7 ? (-%beyond, %t < 0 ? 1 + %beyond : 0, %t < 0 ? 0 : 1 + %beyond)
          : %mode == 8 ? (1 - 2 * (%t floordiv %T mod 2), 0, 0)
          : (real(%mode != 0), -%slope, %slope)
      %y[%p, %n, %c] =
          %weighted(0, %head) + %weighted(%last, %tail) + %weighted(%source, %own) + %fill
    }
  }
}

dspk.kernel @add_multiple(%x: in real[%R, %C], %y: inout real[%R, %C], %factor: real) plain {
  dspk.parallel %y[%r, %c] += %factor * %x[%r, %c]
}
