// Sums, maxima and variances of every window of W elements. A result is only ever made of its
// window's own elements, so a huge value, NaN or infinity affects no window that does not hold it.
//
// A statistic is the `fold` of each element's `term`, which `finish` turns into the result. Arrays
// begin with an axis of parts, of which a sample has one. For a variance, an element that stands
// for many samples has three: their rounded mean, what rounding lost, and their variance.

// `part(p)` reads an element that counts `weight` times. If `alters`, a sum takes squares, and a
// maximum negated samples.
dspk.func @summand(%part, %centre, %weight, %alters) = %part(0) * (%alters > 0 ? %part(0) : 1)
dspk.func @rival(%part, %centre, %weight, %alters) = %part(0) * (%alters > 0 ? -1.0 : 1.0)
// The first and second moments about `centre`, as a complex number so that one fold takes both.
dspk.func @moments(%part, %centre, %weight, %alters) {
  %distance = %part(0) - %centre + %part(1)
  dspk.yield complex(%distance, %distance * %distance + %part(2)) * %weight
}

// Like `max` it keeps NaN, but it spends nothing on the sign of zero.
dspk.func @greater(%a, %b) identity (-inf) commutative = isnan(%a) ? %a : %a > %b ? %a : %b

// `put(p, v)` writes a result of so many `parts`. `share` is one over the weight of the `total`.
dspk.func @put_total(%put, %total, %centre, %share, %parts, %scale, %roots) {
  %result = %total * %scale
  if (%roots > 0) { %put(0, sqrt(%result)) } else { %put(0, %result) }
}
dspk.func @put_variance(%put, %total, %centre, %share, %parts, %scale, %roots) {
  %shift, %square = %total * %share
  %excess = %square - %shift * %shift
  %variance, %mean = %excess < 0 ? 0 : %excess, %centre + %shift
  if (%parts > 1) {
    %put(0, %mean)
    %put(1, %shift - (%mean - %centre))
    %put(2, %variance)
  } else {
    @put_total(%put, %variance, %centre, %share, %parts, %scale, %roots)
  }
}

// The mean of a sixteenth of W elements. The second moment of all about it is at most 16 times
// their variance, so little cancels.
dspk.func @centre(%at, %W) {
  %first, %count = %at(0, 0), %W ceildiv 16
  dspk.yield %first + (sum (%e < %count - 1) (%at(0, %e + 1) - %first)) * (1 / max(%count, 1))
}

// The total and the centre of W elements, in W steps. `at(p, k)` reads a part of one.
dspk.func @window(%at, %W, %term, %fold, %alters) {
  %centre = @centre(%at, %W)
  dspk.yield (reduce %fold (%k < %W) %term((%p) -> %at(%p, %k), %centre, 1, %alters)), %centre
}

// Longer windows take three steps each. Those of a chunk of L are a suffix of its L elements, a
// core that all share, and a prefix of what follows that. The first M of the core are its middle,
// which was folded before. This gives the total of the rest of the core, and the centre.
dspk.func @core(%at, %middleMean, %W, %L, %M, %term, %fold, %alters) {
  %centre = %M > 0 ? %middleMean : @centre((%p, %e) -> %at(%p, %L + %e), min(%W, 16 * (%W - %L)))
  %rest = reduce %fold (%j < %W - %L - %M) %term((%p) -> %at(%p, %L + %M + %j), %centre, 1, %alters)
  dspk.yield %rest, %centre
}

// Calls `emit` with the index, total and centre of up to L windows in turn, and gives those of the
// window that follows the L.
dspk.func @chunk(%at, %middle, %W, %L, %M, %count, %term, %fold, %alters, %emit) {
  %total, %centre = @core(%at, %middle(0), %W, %L, %M, %term, %fold, %alters)
  %termAt = (%t) -> %term((%p) -> %at(%p, %t), %centre, 1, %alters)
  %total = %M > 0 ? %fold(%total, %term(%middle, %centre, real(%M), 0)) : %total
  %suffixes, %suffix = dspk.scratch typeof(%total)[128], identity(%fold, typeof(%total))
  dspk.loop (%i < min(%L, 128)) {
    %suffix = %fold(%suffix, %termAt(%L - 1 - %i))
    %suffixes[127 - %i] = %suffix
  }
  dspk.loop (%i < min(%count, %L)) {
    %emit(%i, %fold(%suffixes[128 - %L + %i], %total), %centre)
    %total = %fold(%total, %termAt(%W + %i))
  }
  dspk.yield %total, %centre
}

// Folds the axis W, which may run through a short window or through a chunk.
dspk.kernel @direct<term, fold, finish>(%x: in real[%P, %W, %B, %R, %N],
    %y: out real[%Q, %B, %R, %N], %alters: index, %roots: index, %scale: real = 1.0)
    fast samples(%P = 1) {
  dspk.require (1 <= %W)
  dspk.inputs (%P == 1, %Q == 1, %roots == 0, %alters <= 1)
  dspk.parallel (%b < %B, %r < %R, %n < %N) {
    %total, %centre = @window((%p, %k) -> %x[%p, %k, %b, %r, %n] edge zero, %W, term, fold, %alters)
    finish((%p, %v) -> { %y[%p, %b, %r, %n] edge drop = %v }, %total, %centre, 1 / %W, %Q, %scale,
        %roots)
  }
}

// In chunks of L windows, with the channels side by side.
dspk.kernel @columns<term, fold, finish>(%x: in real[%P, %T, %C], %middles: in real[%S, %J, %C],
    %y: out real[%Q, %T - %W + 1, %C], %W: index, %L: index, %M: index, %alters: index,
    %roots: index, %scale: real = 1.0) fast samples(%P = 1) {
  dspk.require (1 <= %L <= 128, 0 <= %M < %W - %L)
  dspk.inputs (%P == 1, %Q == 1, %S == 1, %roots == 0, %alters <= 1, %M <= 1)
  dspk.parallel (%chunk < (%T - %W + 1) ceildiv %L, %c < %C) {
    %first = %chunk * %L
    %emit = (%i, %total, %centre) -> {
      finish((%p, %v) -> { %y[%p, %first + %i, %c] edge drop = %v }, %total, %centre, 1 / %W, %Q,
          %scale, %roots)
    }
    %total, %centre = @chunk((%p, %t) -> %x[%p, %first + %t, %c] edge zero,
        (%p) -> %middles[%p, %chunk, %c] edge zero, %W, %L, %M, %T - %W + 1 - %first, term, fold,
        %alters, %emit)
  }
}

// In chunks of L windows along each row, by scans. A middle comes in 16 equal pieces.
dspk.kernel @rows<term, fold, finish>(%x: in real[%B, %T], %middles: in real[%S, %B, %J, 16],
    %y: out real[%B, %T - %W + 1], %W: index, %L: index, %M: index, %alters: index, %roots: index,
    %scale: real = 1.0) {
  dspk.require (1 <= %L <= 512, 0 <= %M < %W - %L)
  dspk.inputs (%S == 1, %roots == 0, %alters <= 1, %M <= 1)
  dspk.parallel (%b < %B, %chunk < (%T - %W + 1) ceildiv %L) {
    %first = %chunk * %L
    %at = (%p, %t) -> %p == 0 ? %x[%b, %first + %t] edge zero : 0
    %core, %centre =
        @core(%at, %middles[0, %b, %chunk, 0] edge zero, %W, %L, %M, term, fold, %alters)
    %core = fold(%core, reduce fold (%piece < min(%M, 16))
        term((%p) -> %middles[%p, %b, %chunk, %piece] edge zero, %centre, %M / 16, 0))
    %termAt = (%t) -> term((%p) -> %at(%p, %t), %centre, 1, %alters)
    %suffixes = dspk.scratch typeof(%core)[512]
    dspk.parallel (%i < min(%L, 512)) { %suffixes[%L - 1 - %i] = scan(fold, %termAt(%L - 1 - %i)) }
    dspk.parallel (%i < min(%L, %T - %W + 1 - %first, 512)) {
      %total = fold(fold(%suffixes[%i], %core), exclusive_scan(fold, %termAt(%W + %i)))
      finish((%p, %v) -> { %y[%b, %first + %i] = %v }, %total, %centre, 1 / %W, 1, %scale, %roots)
    }
  }
}

// Rows of up to three interleaved channels, which could not fill a vector side by side. Every
// sixteenth sample is a phase, and the phases are side by side. Their windows of W / 16 are found
// first, in G chunks of L, or directly if L is 0. Two rounds then join them in fours, each with
// the samples that are left over. A tile has H samples of each phase.
dspk.kernel @phases<term, fold, finish, parts>(%x: in real[%B, %N],
    %middles: in real[%S, %B, %J, 16 * %C], %y: out real[%B, %N - (%W - 1) * %C], %C: index,
    %W: index, %H: index, %L: index, %M: index, %alters: index, %roots: index, %scale: real = 1.0)
    fast one(%C = 1) fast two(%C = 2) fast three(%C = 3) {
  dspk.require (16 <= %W, 1 <= %C, 1 <= %H, 0 <= %L <= 128, 0 <= %M < %W floordiv 16 - %L,
      16 * %C * (%H + 1) * parts <= 3024)
  dspk.parallel (%b < %B, %tile < (%N - (%W - 1) * %C) ceildiv (16 * %C * %H)) {
    %room, %row, %first = 3024 floordiv parts, 16 * %C, 16 * %C * %H * %tile
    %outputs = min(%row * %H, %N - (%W - 1) * %C - %first)
    %by16, %by4 = dspk.scratch real[parts, %room], dspk.scratch real[parts, %room]
    %sample = (%p, %n) -> %p == 0 ? %x[%b, %first + %n] edge zero : 0
    %keep = (%in, %n, %total, %centre, %count) -> {
      finish((%p, %v) -> { %in[%p, %n] edge drop = %v }, %total, %centre, 1 / %count, parts, 1, 0)
    }
    // The window of every `step`-th sample from n on, given those of every 4 `step`-th.
    %join = (%coarse, %step, %n) -> {
      %each, %centre = %W floordiv (4 * %step), %coarse[0, %n]
      %quarter = (%k) -> term((%p) -> %coarse[%p, %n + %k * %step * %C], %centre, real(%each), 0)
      %total = fold(fold(%quarter(0), %quarter(1)), fold(%quarter(2), %quarter(3)))
      dspk.loop (%k < (%W floordiv %step) mod 4) {
        %total = fold(%total,
            term((%p) -> %sample(%p, %n + (4 * %each + %k) * %step * %C), %centre, 1, %alters))
      }
      dspk.yield %total, %centre
    }
    if (%L == 0) {
      dspk.parallel (%n < min(%outputs, %room - %row) + 15 * %C) {
        %total, %centre = @window((%p, %k) -> %sample(%p, %n + %k * %row), %W floordiv 16, term,
            fold, %alters)
        %keep(%by16, %n, %total, %centre, %W floordiv 16)
      }
    } else {
      dspk.parallel (%chunk < %outputs ceildiv (%row * %L), %phase < %row) {
        %start = %chunk * %L * %row + %phase
        %emit = (%i, %total, %centre) -> {
          %keep(%by16, %start + %i * %row, %total, %centre, %W floordiv 16)
        }
        %total, %centre = @chunk((%p, %t) -> %sample(%p, %start + %t * %row),
            (%p) -> %middles[%p, %b, %tile * (%H floordiv %L) + %chunk, %phase] edge zero,
            %W floordiv 16, %L, %M, %L, term, fold, %alters, %emit)
        if ((%chunk + 1) * %L * %row >= %outputs) { %emit(%L, %total, %centre) }
      }
    }
    dspk.parallel (%n < min(%outputs, %room - %row) + 3 * %C) {
      %total, %centre = %join(%by16, 4, %n)
      %keep(%by4, %n, %total, %centre, %W floordiv 4)
    }
    dspk.parallel (%n < min(%outputs, %room - %row)) {
      %total, %centre = %join(%by4, 1, %n)
      finish((%p, %v) -> { %y[%b, %first + %n] = %v }, %total, %centre, 1 / %W, 1, %scale, %roots)
    }
  }
}

// Takes complex numbers to real ones: to their squared magnitudes before a fold, or after one to
// the sums of their parts' variances.
dspk.kernel @add_parts(%z: in complex[%R, %N], %y: out real[%R, %N], %alters: index,
    %roots: index, %scale: real = 1.0) {
  dspk.inputs (%alters == 1)
  dspk.parallel %y[%r, %n] {
    %total = %alters > 0 ? norm(%z[%r, %n]) : re(%z[%r, %n]) + im(%z[%r, %n])
    @put_total((%p, %v) -> { %y[%r, %n] = %v }, %total, 0, 1, 1, %scale, %roots)
  }
}

dspk.kernel @moving_sum_direct = @direct<term = @summand, fold = add, finish = @put_total>
dspk.kernel @moving_sum_columns = @columns<term = @summand, fold = add, finish = @put_total>
dspk.kernel @moving_sum_rows = @rows<term = @summand, fold = add, finish = @put_total>
dspk.kernel @moving_sum_phases =
    @phases<term = @summand, fold = add, finish = @put_total, parts = 1>

// Scans are slow to keep NaN, so rows take their maxima by phases.
dspk.kernel @moving_max_direct = @direct<term = @rival, fold = @greater, finish = @put_total>
dspk.kernel @moving_max_columns = @columns<term = @rival, fold = @greater, finish = @put_total>
dspk.kernel @moving_max_phases =
    @phases<term = @rival, fold = @greater, finish = @put_total, parts = 1>

dspk.kernel @moving_var_direct = @direct<term = @moments, fold = add, finish = @put_variance>
dspk.kernel @moving_var_columns = @columns<term = @moments, fold = add, finish = @put_variance>
dspk.kernel @moving_var_rows = @rows<term = @moments, fold = add, finish = @put_variance>
dspk.kernel @moving_var_phases =
    @phases<term = @moments, fold = add, finish = @put_variance, parts = 3>
