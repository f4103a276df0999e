// Sorting networks on a small scratch vector, which unrolling turns into registers. With a vector
// or threads along another axis, each comparison is a `min` and a `max` for all their lanes.

dspk.func @order_pair(%held, %first, %second) {
  %held[%first], %held[%second] =
      min(%held[%first], %held[%second]), max(%held[%first], %held[%second])
}

// Batcher's merge exchange, for N integers. N is at most `room`, which is 2^levels.
dspk.func @sort_held(%held, %N, %room, %levels) {
  %bit = %room floordiv 2
  dspk.loop (%round < %levels) unrolled {
    %gap, %wanted, %reach = %bit, 0, %room floordiv 2
    dspk.loop (%step < %round + 1) unrolled {
      dspk.loop (%e < %N - %gap) unrolled {
        if (%e floordiv %bit mod 2 == %wanted) { @order_pair(%held, %e, %e + %gap) }
      }
      %gap, %wanted, %reach = %reach - %bit, 1, %reach floordiv 2
    }
    %bit = %bit floordiv 2
  }
}

// Sorts N = 2^levels integers that rise and then fall, or a rotation of such.
dspk.func @merge_held(%held, %N, %levels) {
  %gap = %N floordiv 2
  dspk.loop (%round < %levels) unrolled {
    dspk.loop (%e < %N) unrolled {
      if (%e floordiv %gap mod 2 == 0) { @order_pair(%held, %e, %e + %gap) }
    }
    %gap = %gap floordiv 2
  }
}
