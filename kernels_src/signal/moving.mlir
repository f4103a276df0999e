// Statistics of every window of W samples: p is `finish` of a positive `scale` times the `fold` of
// each sample's `term`. A result is only ever made of its window's own samples, so a huge value,
// NaN or infinity affects no window that does not hold it.

// W steps an output: the faster one for short windows.
dspk.kernel @direct<sample, term, fold, finish>(%z: in sample[%T, %C],
    %p: out real[%T - %W + 1, %C], %W: index, %scale: real = 1.0)
    fast time_major(%z: 1, %p: 1) fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %W)
  dspk.parallel %p[%t, %c] = finish((reduce fold (%k < %W) term(%z[%t + %k, %c])) * %scale)
}

// Three steps an output, whatever the window. Time is cut into chunks of L, so that a window is a
// suffix of one chunk, some whole chunks, and a prefix of what follows. This does one chunk.
// `at(t)` is a term, `prefix` has the `W mod L` last of the first window, and `extend` folds the
// whole chunks in.
dspk.func @chunk(%p: [%N, %C], %first, %c, %W, %L, %at, %fold, %prefix, %scale, %extend, %finish) {
  %outputs = min(%L, %N - %first)
  // The last chunk may end in samples that start no window.
  %suffix = reduce %fold (%i < %L - %outputs) %at(%first + %outputs + %i)
  dspk.loop (%i < %outputs) {
    %suffix = %fold(%suffix, %at(%first + %outputs - 1 - %i))
    %p[%first + %outputs - 1 - %i, %c] = %extend(%suffix) * %scale
  }
  %p[%first, %c] = %finish(%fold(%extend(%suffix), %prefix) * %scale)
  dspk.loop (%i < %outputs - 1) {
    %prefix = %fold(%prefix, %at(%first + %W + %i))
    %p[%first + %i + 1, %c] = %finish(%fold(%p[%first + %i + 1, %c], %prefix * %scale))
  }
}

// In chunks as long as the window.
dspk.kernel @chunked<sample, term, fold, finish>(%z: in sample[%T, %C],
    %p: out real[%T - %W + 1, %C], %W: index, %scale: real = 1.0)
    fast time_major(%z: 1, %p: 1) fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %W)
  dspk.parallel (%chunk < (%T - %W + 1) ceildiv %W, %c < %C) {
    @chunk(%p, %chunk * %W, %c, %W, %W, (%t) -> term(%z[%t, %c]), fold, identity(fold, real),
        %scale, real, finish)
  }
}

// In shorter chunks. `middles` has the fold of the whole chunks in each one's windows.
dspk.kernel @long<sample, term, fold, finish>(%z: in sample[%T, %C],
    %middles: in real[(%T - %W + 1) ceildiv %L, %C], %p: out real[%T - %W + 1, %C], %W: index,
    %L: index, %scale: real = 1.0)
    fast time_major(%z: 1, %middles: 1, %p: 1) fast channel_major(%z: 0, %middles: 0, %p: 0) {
  dspk.require (1 <= %L <= %W)
  dspk.parallel %middles[%chunk, %c] {
    %at = (%t) -> term(%z[%t, %c])
    %middle, %prefix = %middles[%chunk, %c], identity(fold, real)
    dspk.loop (%i < %W mod %L) { %prefix = fold(%prefix, %at(%chunk * %L + %W - 1 - %i)) }
    @chunk(%p, %chunk * %L, %c, %W, %L, %at, fold, %prefix, %scale, (%v) -> fold(%v, %middle),
        finish)
  }
}

// The fold of each whole chunk of L samples, from which `middles` is made.
dspk.kernel @totals<sample, term, fold>(%z: in sample[%T, %C], %p: out real[%T floordiv %L, %C],
    %L: index) fast time_major(%z: 1, %p: 1) fast channel_major(%z: 0, %p: 0) {
  dspk.require (1 <= %L)
  dspk.parallel %p[%chunk, %c] = reduce fold (%k < %L) term(%z[%chunk * %L + %k, %c])
}

// `real`, as a function, leaves a number as it is.
dspk.kernel @moving_mean_direct = @direct<sample = real, term = real, fold = add, finish = real>
dspk.kernel @moving_rms_direct = @direct<sample = real, term = norm, fold = add, finish = sqrt>
dspk.kernel @moving_min_direct = @direct<sample = real, term = real, fold = min, finish = real>
dspk.kernel @moving_max_direct = @direct<sample = real, term = real, fold = max, finish = real>

dspk.kernel @moving_mean_chunked = @chunked<sample = real, term = real, fold = add, finish = real>
dspk.kernel @moving_rms_chunked = @chunked<sample = real, term = norm, fold = add, finish = sqrt>
dspk.kernel @moving_min_chunked = @chunked<sample = real, term = real, fold = min, finish = real>
dspk.kernel @moving_max_chunked = @chunked<sample = real, term = real, fold = max, finish = real>

dspk.kernel @moving_mean_long = @long<sample = real, term = real, fold = add, finish = real>
dspk.kernel @moving_rms_long = @long<sample = real, term = norm, fold = add, finish = sqrt>
dspk.kernel @moving_min_long = @long<sample = real, term = real, fold = min, finish = real>
dspk.kernel @moving_max_long = @long<sample = real, term = real, fold = max, finish = real>

dspk.kernel @moving_mean_totals = @totals<sample = real, term = real, fold = add>
dspk.kernel @moving_rms_totals = @totals<sample = real, term = norm, fold = add>
dspk.kernel @moving_min_totals = @totals<sample = real, term = real, fold = min>
dspk.kernel @moving_max_totals = @totals<sample = real, term = real, fold = max>
