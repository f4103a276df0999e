// The local maxima of a vector, and their properties as SciPy's find_peaks defines them.

dspk.import "../primitives/order_functions.mlir"

// For `dspk.inputs`: ascending places inside a signal of T samples.
dspk.func @draw_peaks(%peaks: [%N], %T) {
  dspk.loop %peaks[%n] = 1 + %n * (%T - 2) floordiv %N
}

// The last sample of the run of equal ones that starts at t.
dspk.func @plateau_end(%x: [%T], %t) {
  %last = %t
  dspk.loop (%step < %T) while (%last + 1 < %T and %x[%last + 1] == %x[%t]) { %last += 1 }
  dspk.yield %last
}

// Marks the first sample of each plateau, of any length, that is higher than both its neighbours
// and not lower than `least`.
dspk.kernel @mark_maxima(%x: in real[%T], %marks: out u8[%T], %least: real = 0.0) {
  dspk.parallel %marks[%t] {
    %height, %next = %x[%t], %x[%t + 1] edge zero
    %rises = %x[%t - 1] edge zero < %height and %height >= %least and 0 < %t < %T - 1
    if (%rises and %next == %height) { %next = %x[@plateau_end(%x, %t) + 1] edge clamp }
    %marks[%t] = %rises and %next < %height
  }
}
dspk.example @mark_maxima(%x = [2, 1, 3, 3, 0, 4, 0, 5, 5])
    -> (%marks = [0, 0, 1, 0, 0, 1, 0, 0, 0])

// A peak is the middle of its plateau. The other outputs have N elements, or none.
dspk.kernel @describe_maxima(%x: in real[%T], %lefts: in i64[%N], %peaks: out i64[%N],
    %rights: out i64[%E], %sizes: out i64[%E], %heights: out f64[%H], %overLeft: out f64[%D],
    %overRight: out f64[%D]) plain {
  dspk.inputs (3 <= %T, %E == %N, %H == %N, %D == %N) { @draw_peaks(%lefts, %T) }
  dspk.parallel (%n < %N) {
    %left = index(%lefts[%n])
    %right, %height = @plateau_end(%x, %left), f64(%x[%left])
    %peak = (%left + %right) floordiv 2
    %peaks[%n], %heights[%n] edge drop = %peak, %height
    %rights[%n] edge drop, %sizes[%n] edge drop = %right, %right - %left + 1
    if (%n < %D) {
      %overLeft[%n], %overRight[%n] = %height - %x[%peak - 1], %height - %x[%peak + 1]
    }
  }
}

// Unmarks the peaks whose values are beyond the limits, or starts the marks unless they are
// `begun`. A limit is an element for each sample, or without those a number.
dspk.kernel @limit_peaks<number: i64 | f64>(%values: in number[%N], %peaks: in i64[%N],
    %lows: in f64[%L], %highs: in f64[%H], %marks: inout u8[%N], %begun: index, %low: f64,
    %high: f64) plain {
  dspk.inputs (%L == 0, 3 <= %H, %begun <= 1) { @draw_peaks(%peaks, %H) }
  dspk.parallel %marks[%n] {
    %least, %most = %L > 0 ? %lows[%peaks[%n]] : %low, %H > 0 ? %highs[%peaks[%n]] : %high
    %marks[%n] = (%begun == 0 or %marks[%n] != 0) and %least <= f64(%values[%n]) <= %most
  }
}

// Peaks are kept from the highest down, unless a kept one is nearer than `distance`. Of equals the
// later counts as higher. A summit, which has no higher peak so near, is always kept.
dspk.func @outranks(%heights, %n, %other) =
    %heights[%n] > %heights[%other] or %heights[%n] == %heights[%other] and %n > %other

dspk.kernel @mark_summits(%peaks: in i64[%N], %heights: in f64[%N], %summits: out u8[%N],
    %distance: i64 = 9) plain {
  dspk.inputs { @draw_peaks(%peaks, 3 * %N) }
  dspk.parallel %summits[%n] {
    %isNear = (%other) -> 0 <= %other < %N and abs(%peaks[%other] - %peaks[%n]) < %distance
    %stands, %goesOn = true, true
    dspk.loop (%d < %N) while (%stands and %goesOn) {
      %before, %after = %isNear(%n - 1 - %d), %isNear(%n + 1 + %d)
      %stands = not (%before and @outranks(%heights, %n - 1 - %d, %n) or
          %after and @outranks(%heights, %n + 1 + %d, %n))
      %goesOn = %before or %after
    }
    %summits[%n] = %stands
  }
}

// Each thread takes the peaks up to the next summit. The highest that is still open is no summit,
// so it lies within `distance` of either end of those, and no sort is needed.
dspk.kernel @thin_peaks(%peaks: in i64[%N], %heights: in f64[%N], %summits: in u8[%N],
    %marks: out u8[%N], %distance: i64 = 9) plain {
  dspk.inputs {
    @draw_peaks(%peaks, 3 * %N)
    dspk.draw %summits from 0 to 1
  }
  dspk.parallel (%n < %N) {
    if (%n == 0 or %summits[%n - 1] != 0) {
      %areNear = (%a, %b) -> 0 <= %a and %b < %N and %peaks[%b] - %peaks[%a] < %distance
      %keptAfter = %n
      dspk.loop (%step < %N) while (%keptAfter < %N and %summits[%keptAfter] == 0) {
        %marks[%keptAfter] = 0
        %keptAfter += 1
      }
      %marks[%keptAfter] edge drop = 1
      %keptBefore, %first, %last = %n - 1, %n, %keptAfter - 1
      dspk.loop (%round < %N) while (%first <= %last) {
        dspk.loop (%step < %N) while (%first <= %last and %areNear(%keptBefore, %first)) {
          %first += 1
        }
        dspk.loop (%step < %N) while (%first <= %last and %areNear(%last, %keptAfter)) {
          %last -= 1
        }
        if (%first <= %last) {
          %best, %early, %late = %first, %first, %last
          dspk.loop (%step < %N) while (%early <= %last and %areNear(%first, %early)) {
            %best = @outranks(%heights, %early, %best) ? %early : %best
            %early += 1
          }
          dspk.loop (%step < %N) while (%late >= %early and %areNear(%late, %last)) {
            %best = @outranks(%heights, %late, %best) ? %late : %best
            %late -= 1
          }
          %marks[%best] = 1
          %keptBefore, %keptAfter = %best < %early ? (%best, %keptAfter) : (%keptBefore, %best)
        }
      }
    }
  }
}

// A walk from a peak skips whole blocks of 16, 256, ... samples, by their extremes. Those of a
// level with B blocks lie from B on, and are NaN if a sample is.
dspk.kernel @bound_blocks(%highs: in real[%B, 16], %lows: in real[%B, 16],
    %bounds: out real[2, %B]) plain {
  dspk.parallel (%b < %B) {
    %high, %low, %hasNan = -inf, inf, false
    dspk.loop (%i < 16) {
      %high, %low = @larger(%high, %highs[%b, %i]), @smaller(%low, %lows[%b, %i])
      %hasNan |= isnan(%highs[%b, %i])
    }
    %bounds[0, %b], %bounds[1, %b] = %hasNan ? (nan, nan) : (%high, %low)
  }
}

// Goes from `start` in steps of 1 or -1, over at most `most` samples, while they `pass(high, low)`.
// It gives where it stops, the least sample passed, and where the first block with that begins.
dspk.func @walk(%x: [%T], %bounds, %start, %step, %most, %pass) {
  %at, %left, %least, %leastAt = %start, %most, real(inf), %start
  %shift, %climbs = 0, true
  dspk.loop (%level < 34) while (%shift >= 0) {
    %span, %block = index(i64(1) << %shift), index(i64(%at) >> %shift)
    // It climbs where a block of the next level begins. Most walks end before the first time.
    %wanted = %climbs ? (%step > 0 ? -%block : %block + 1) mod 16 + (%shift == 0 ? 16 : 0) : 16
    %count, %passed, %lowest, %goesOn = min(%wanted, index(i64(%left) >> %shift)), 0, -1, true
    %first = index(i64(%T) >> %shift) + %block
    dspk.loop (%i < %count) while (%goesOn) {
      %high, %low = %shift == 0 ? (%x[%at + %step * %i], %x[%at + %step * %i])
          : (%bounds[0, %first + %step * %i], %bounds[1, %first + %step * %i])
      %goesOn = %pass(%high, %low)
      %least, %lowest = %goesOn and %low < %least ? (%low, %i) : (%least, %lowest)
      %passed += %goesOn
    }
    %leastAt = %lowest < 0 ? %leastAt : %at + %step * %lowest * %span
    %at, %left = %at + %step * %passed * %span, %left - %passed * %span
    %climbs = %climbs and %passed == %wanted and %left >= 16 * %span
    %shift += %climbs ? 4 : %passed == %wanted and %left > 0 ? 0 : -4
  }
  dspk.yield %at, %least, %leastAt
}

// For `dspk.inputs`: bounds that no walk passes.
dspk.func @draw_walks(%peaks, %bounds, %T) {
  @draw_peaks(%peaks, %T)
  dspk.loop %bounds[%side, %b] = %side == 0 ? 9.0 : -9.0
}

// A base is the lowest sample before a higher one than the peak, within `reach`. `flat` tells of a
// prominence of 0.
dspk.kernel @measure_prominences(%x: in real[%T], %bounds: in real[2, %B], %peaks: in i64[%N],
    %prominences: out f64[%N], %leftBases: out i64[%N], %rightBases: out i64[%N],
    %flat: inout i32[1], %reach: index) plain {
  dspk.inputs (3 <= %T, %T <= %B) { @draw_walks(%peaks, %bounds, %T) }
  dspk.parallel (%n < %N) {
    %peak = index(%peaks[%n])
    %height = %x[%peak]
    %base = (%step, %room) -> {
      %most = min(%room, %reach)
      %stop, %least, %near =
          @walk(%x, %bounds, %peak + %step, %step, %most, (%high, %low) -> %high <= %height)
      %at = %least < %height ? %near : %peak
      if (%least < %height and %x[%at] != %least) {
        %at, %other, %otherAt =
            @walk(%x, %bounds, %at, %step, abs(%stop - %at), (%high, %low) -> %low > %least)
      }
      dspk.yield %at
    }
    %left, %right = %base(-1, %peak), %base(1, %T - 1 - %peak)
    %prominence = f64(%height) - max(%x[%left], %x[%right])
    %prominences[%n], %leftBases[%n], %rightBases[%n] = %prominence, %left, %right
    dspk.accumulate max 1, %flat[0] where (%prominence == 0)
  }
}

// Where the signal crosses the level that is a `share` of the prominence below the peak. `faults`
// tells of a width of 0, and of bases that do not enclose their peak.
dspk.kernel @measure_widths(%x: in real[%T], %bounds: in real[2, %B], %peaks: in i64[%N],
    %prominences: in f64[%N], %leftBases: in i64[%N], %rightBases: in i64[%N],
    %widths: out f64[%N], %levels: out f64[%N], %lefts: out f64[%N], %rights: out f64[%N],
    %faults: inout i32[2], %share: f64 = 0.5) plain {
  dspk.inputs (3 <= %T, %T <= %B) {
    @draw_walks(%peaks, %bounds, %T)
    dspk.draw %prominences from 0 to 1
    dspk.draw %leftBases from 0 to 2
    dspk.draw %rightBases from %T - 2 to %T - 1
  }
  dspk.parallel (%n < %N) {
    %isSound = 0 <= %leftBases[%n] <= %peaks[%n] <= %rightBases[%n] < %T
    %peak, %drop = index(%peaks[%n]), %prominences[%n] * %share
    // With two uses the product is rounded, and a sample at the very level counts as in SciPy.
    %level = %drop == 0 ? f64(%x[%peak]) : %x[%peak] - %drop
    %crossing = (%step, %base) -> {
      %most = %isSound ? abs(index(%base) - %peak) : 0
      %at, %least, %leastAt =
          @walk(%x, %bounds, %peak, %step, %most, (%high, %low) -> %low > %level)
      %below, %above = f64(%x[%at]), f64(%x[%at - %step] edge clamp)
      dspk.yield f64(%at) - (%below < %level ? %step * (%level - %below) / (%above - %below) : 0)
    }
    %left, %right = %crossing(-1, %leftBases[%n]), %crossing(1, %rightBases[%n])
    %widths[%n], %levels[%n], %lefts[%n], %rights[%n] = %right - %left, %level, %left, %right
    dspk.accumulate max 1, %faults[0] where (%left == %right)
    dspk.accumulate max 1, %faults[1] where (not %isSound)
  }
}
