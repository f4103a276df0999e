// Telling signal from gaps and bursts. lib/signal/Screening.h defines the terms.
//
// Tables have a row for each cell of 32 samples, and a column for each channel. Levels are in
// decibels. A mark r > 0 says that the cells nearer than r are not signal. A limit of NaN is never
// passed.

dspk.import "../primitives/order_functions.mlir"

// The first of the 34 samples that measure a cell: its own, and one to each side.
dspk.func @first_of(%k, %T) = max(0, min(32 * %k - 1, %T - 34))

// The level of an energy, or of an amplitude if `exponent` is 2.
dspk.func @decibels(%value, %exponent: f32) =
    %value < tiny(real) ? -1000 : f32(log(%value)) * (4.342944819 * %exponent)

dspk.func @step(%x, %t, %c) = %x[%t + 1, %c] - %x[%t, %c]
dspk.func @has(%table, %k, %c, %bits: index) = %table[%k, %c] edge zero & i32(%bits) != 0

// A cell's level is that of its bends. Its traits are 1 if it is straight: its steps take at most
// two values, as those of a rounded line do; 2 if it is busy: most of its steps are not zero; and 4
// if it holds NaN or infinity.
dspk.kernel @measure_flatness(%x: in real[%T, %C], %levels: out f32[1, %T ceildiv 32, %C],
    %traits: out u8[%T ceildiv 32, %C]) fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.require (34 <= %T)
  dspk.parallel %traits[%k, %c] {
    %first = @first_of(%k, %T)
    %before = @step(%x, %first, %c)
    %bends, %moves, %least, %most, %stray = 0.0, 0.0, %before, %before, 0.0
    dspk.loop (%i < 32) {
      %step = @step(%x, %first + %i + 1, %c)
      %bends += abs(%step - %before)
      %moves += %step == 0 ? 0.0 : 1.0
      %least, %most, %before = @smaller(%least, %step), @larger(%most, %step), %step
    }
    dspk.loop (%j < 33) {
      %step = @step(%x, %first + %j, %c)
      %stray = @larger(%stray, @smaller(%step - %least, %most - %step))
    }
    // A line is largest at an end. More ulps admit more sloppily drawn ones.
    %isStraight = %stray <= 2 * epsilon(real) * (abs(%x[%first, %c]) + abs(%x[%first + 33, %c]))
    %levels[0, %k, %c] = @decibels(%bends, 2)
    %traits[%k, %c] = %bends < inf ? (%isStraight ? i32(1) : 0) | (%moves >= 16 ? i32(2) : 0) : 4
  }
}

// Whether a cell is straight and `straighter` under the usual level, or `fainter` under it.
dspk.func @is_flat(%levels, %traits, %k, %c, %usual, %straighter, %fainter) =
    (@has(%traits, %k, %c, 1) ? %straighter : %fainter) < %usual - %levels[0, %k, %c]

// The usual level of each lively channel's crooked cells, and NaN for the others. It is the mean of
// the roots of amplitudes, which neither a burst nor a long faint stretch moves far. A lively
// channel has `run` cells for each time that it goes flat. Most of them are busy, and hardly any
// are straight, as those of a slow and rounded wave are.
dspk.kernel @find_usual_bends(%levels: in f32[1, %K, %C], %traits: in u8[%K, %C],
    %usuals: out f32[%C], %run: index = 1, %straighter: f32 = 0.5, %fainter: f32 = 0.9) {
  dspk.inputs (%run <= 1) { dspk.draw %traits from 2 to 2 }
  dspk.parallel (%c < %C) {
    %perRoot = f32(17.371779)
    %roots, %crooked = sum (%k < %K) {
      %isCrooked = not @has(%traits, %k, %c, 1 | 4)
      dspk.yield select(%isCrooked, exp(%levels[0, %k, %c] / %perRoot), 0), f32(%isCrooked)
    }
    %usual = log(%roots / %crooked) * %perRoot
    %isFlat = (%k) -> @is_flat(%levels, %traits, %k, %c, %usual, %straighter, %fainter)
    %live, %busy, %straight, %runs = sum (%j < %K) {
      %ifLive = (%holds) -> i32((not %isFlat(%j)) & %holds)
      dspk.yield %ifLive(not @has(%traits, %j, %c, 4)), %ifLive(@has(%traits, %j, %c, 2)),
          %ifLive(@has(%traits, %j, %c, 1)), %ifLive(%isFlat(min(%j + 1, %K - 1)))
    }
    %live, %busy, %straight, %runs = index(%live), index(%busy), index(%straight), index(%runs)
    %result = (max(%runs, 1) <= %live floordiv max(%run, 1) and %live - %busy <= %busy
        and %straight <= 2 + %runs floordiv 2) ? %usual : nan
    // As a team, so that a GPU shares the reductions out among many threads.
    dspk.parallel (%writer < 1) { %usuals[%c] = %result }
  }
}

// A gap's mark reaches the cells beside it, in which the gap begins and ends.
dspk.kernel @mark_gaps(%levels: in f32[1, %K, %C], %traits: in u8[%K, %C], %usuals: in f32[%C],
    %marks: out u8[%K, %C], %straighter: f32 = 0.5, %fainter: f32 = 0.9) {
  dspk.inputs { dspk.draw %traits from 0 to 4 }
  dspk.parallel %marks[%k, %c] {
    %isFlat = @is_flat(%levels, %traits, %k, %c, %usuals[%c], %straighter, %fainter)
    %marks[%k, %c] = select(%isFlat, 2, @has(%traits, %k, %c, 4) ? i32(1) : 0)
  }
}

// A cell's levels are those of its variance and of its bends. Its traits are 1 if it is sharp: one
// bend spans most of its range, as no spike's does; and 2 if it also hisses: its bends are many.
dspk.kernel @measure_loudness(%x: in real[%T, %C], %levels: out f32[2, %T ceildiv 32, %C],
    %traits: out u8[%T ceildiv 32, %C]) fast time_major(%x: 1) fast channel_major(%x: 0) {
  dspk.require (34 <= %T)
  dspk.parallel %traits[%k, %c] {
    %first = @first_of(%k, %T)
    %sum, %squares, %bends, %sharpest, %least, %most = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    %origin, %before = %x[%first, %c], @step(%x, %first, %c)
    dspk.loop (%i < 32) {
      %value, %step = %x[%first + %i + 2, %c] - %origin, @step(%x, %first + %i + 1, %c)
      %energy = (%step - %before) ** 2
      %sum, %squares = %sum + %value, fma(%value, %value, %squares)
      %bends, %sharpest = %bends + %energy, @larger(%sharpest, %energy)
      %least, %most, %before = @smaller(%least, %value), @larger(%most, %value), %step
    }
    %levels[0, %k, %c] = @decibels(fma(%sum * -0.03125, %sum, %squares), 1)
    %levels[1, %k, %c] = @decibels(%bends, 1)
    // A step bends by all of its range, and a bell one sample wide by 0.79.
    %isSharp = %sharpest > (0.8 * (%most - %least)) ** 2
    // White noise has a fifth of its energy in one bend, and a step half.
    %traits[%k, %c] = %isSharp ? (%sharpest < 0.35 * %bends ? i32(3) : 1) : 0
  }
}

// For each level of each channel's unmarked cells: the usual one, which `under` of them stay under;
// how far the lower quartile is below it; and the share that is over `loud` above it. That share
// counts only if it exceeds `mostLoud` and is uneven, as syllables are: under half of it lies in a
// band as wide as `loud`.
dspk.kernel @find_usual_loudness(%levels: in f32[2, %K, %C], %marks: in u8[%K, %C],
    %usuals: out f32[3, 2, %C], %halvings: index, %under: f32 = 0.45, %loud: f32 = 0.25,
    %mostLoud: f32 = 0.3) {
  dspk.inputs (12 <= %halvings <= 15) { dspk.draw %marks from 0 to 1 }
  dspk.parallel (%m < 2, %c < %C) {
    %upTo = (%limit) -> f32(sum (%k < %K)
        i32(select(@has(%marks, %k, %c, 255), false, %levels[%m, %k, %c] <= %limit)))
    // By bisection of 2048 dB. `halvings` is a parameter, since a constant count would be unrolled.
    %quantile = (%share) -> {
      %rank, %low, %width = %upTo(inf) * %share, f32(-1024), f32(1024)
      dspk.loop (%bit < %halvings) {
        %low, %width = %upTo(%low + %width) < %rank ? %low + %width : %low, 0.5 * %width
      }
      dspk.yield %low
    }
    %usual, %quartile, %all = %quantile(%under), %quantile(0.25), %upTo(inf)
    %others = %all - %upTo(%usual + %loud)
    %share, %restless = %others / max(%all, 1), f32(0)
    if (%share > %mostLoud) {
      %middle, %side = %quantile(1 - 0.5 * %share), 0.5 * %loud
      %restless = %upTo(%middle + %side) - %upTo(%middle - %side) < 0.5 * %others ? %share : 0
    }
    %usuals[0, %m, %c], %usuals[1, %m, %c] = %usual, %usual - %quartile
    %usuals[2, %m, %c] = %restless
  }
}

// The level `m` that is `rise` above a channel's usual one, and at least `spreads` times its
// spread. There is none if the channel is mostly silent, or if over `mostLoud` of it is unevenly
// loud.
dspk.func @limit_of(%usuals, %m, %c, %rise, %spreads, %mostLoud) {
  %usual, %spread = %usuals[0, %m, %c], %usuals[1, %m, %c]
  %isCalm = max(%usuals[2, 0, %c], %usuals[2, 1, %c]) <= %mostLoud
  dspk.yield %isCalm and %usual > -999 ? %usual + max(%rise, %spread * %spreads) : nan
}

// The mark of a cell that is over `limit`, as are 7/8 of those within `reach`, and those no more
// than `steadiness` under the loudest. The lulls between spikes, however large and close, fail
// that.
dspk.func @sustained(%levels: [2, %K, %C], %m, %k, %c, %reach, %limit, %steadiness) {
  %own, %mark = %levels[%m, %k, %c], i32(0)
  if (%own > %limit) {
    %first, %loudest = max(%k - %reach, 0), %own
    %length = min(%k + %reach + 1, %K) - %first
    dspk.loop (%i < %length) { %loudest = max(%loudest, %levels[%m, %first + %i, %c]) }
    %floor, %count = max(%limit, %loudest - %steadiness), i32(0)
    dspk.loop (%j < %length) { %count += %levels[%m, %first + %j, %c] > %floor }
    %mark = %count >= i32(max(%length - %length floordiv 8, %reach + 1)) ? i32(%reach + 1) : 0
  }
  dspk.yield %mark
}

// Adds the marks of bursts that last. Screening.cpp explains the numbers.
dspk.kernel @mark_bursts(%levels: in f32[2, %K, %C], %traits: in u8[%K, %C],
    %usuals: in f32[3, 2, %C], %marks: inout u8[%K, %C], %powerReach: index = 2,
    %roughReach: index = 1, %powerRise: f32 = 0.1, %roughRise: f32 = 0.1, %hissRise: f32 = 0.1,
    %spreads: f32 = 0.2, %mostLoud: f32 = 0.9, %steadiness: f32 = 1.5) {
  dspk.inputs (%powerReach <= 3, %roughReach <= 3) {
    dspk.draw %traits from 0 to 3
    dspk.draw %marks from 0 to 2
  }
  dspk.parallel %marks[%k, %c] {
    %limit = (%m, %rise) -> @limit_of(%usuals, %m, %c, %rise, %spreads, %mostLoud)
    %powerful, %rough, %hissing = %limit(0, %powerRise), %limit(1, %roughRise), %limit(1, %hissRise)
    %byPower = @sustained(%levels, 0, %k, %c, %powerReach, %powerful, %steadiness)
    %byRoughness = @sustained(%levels, 1, %k, %c, %roughReach, %rough, %steadiness)
    %hisses = (%at) -> (%levels[1, %at, %c] edge clamp > %hissing) & @has(%traits, %at, %c, 2)
    %byHiss = %hisses(%k - 1) & %hisses(%k + 1) & %hisses(%k) ? i32(3) : 0
    %marks[%k, %c] = max(%byPower, %byRoughness, %byHiss, %marks[%k, %c])
  }
}

// Adds the marks of pulses: cells in which one channel jolts by `joltRise` or rises by `blastRise`,
// or in which `many` jolt by `rise`. All channels that rise by `rise` share the pulse. A cell that
// is marked already, as part of something longer, has no say.
dspk.kernel @mark_pulses(%levels: in f32[2, %K, %C], %traits: in u8[%K, %C],
    %usuals: in f32[3, 2, %C], %marks: inout u8[%K, %C], %many: index, %rise: f32 = 0.1,
    %joltRise: f32 = 1.2, %blastRise: f32 = 1.6, %spreads: f32 = 0.2, %mostLoud: f32 = 0.9) {
  dspk.inputs { dspk.draw %traits from 0 to 3  dspk.draw %marks from 0 to 2 }
  dspk.parallel (%k < %K) {
    %rises = (%m, %c, %by) -> (
        @limit_of(%usuals, %m, %c, %by, %spreads, %mostLoud) < %levels[%m, %k, %c])
    // A cell jolts if it is sharp, and both of its levels rise so far.
    %jolts = (%c, %by) -> @has(%traits, %k, %c, 1) & (%rises(0, %c, %by) & %rises(1, %c, %by))
    %votes = sum (%c < %C) {
      %decides = %jolts(%c, %joltRise) | %rises(0, %c, %blastRise)
      %vote = select(%decides, f32(%many), f32(%jolts(%c, %rise)))
      dspk.yield @has(%marks, %k, %c, 255) ? 0 : %vote
    }
    %isPulse = %votes >= %many
    dspk.parallel %marks[%k, %channel] =
        max(%marks[%k, %channel], %isPulse & %rises(0, %channel, %rise) ? i32(3) : 0)
  }
}

// Adds the marks of the channels that sustain `rise`, where `many` do so at once.
dspk.kernel @mark_swells(%levels: in f32[2, %K, %C], %usuals: in f32[3, 2, %C],
    %marks: inout u8[%K, %C], %many: index = 1, %reach: index = 1, %rise: f32 = 0.1,
    %spreads: f32 = 0.2, %mostLoud: f32 = 0.9, %steadiness: f32 = 1.5) {
  dspk.inputs (%reach <= 3, %many <= 2) { dspk.draw %marks from 0 to 2 }
  dspk.parallel (%k < %K) {
    %limit = (%c) -> @limit_of(%usuals, 0, %c, %rise, %spreads, %mostLoud)
    %mark = (%c) -> @sustained(%levels, 0, %k, %c, %reach, %limit(%c), %steadiness)
    // Nearly all cells fail the first test, which is far cheaper.
    if ((sum (%c < %C) i32(%levels[0, %k, %c] > %limit(%c))) >= i32(%many)) {
      if ((sum (%voter < %C) i32(%mark(%voter) > 0)) >= i32(%many)) {
        dspk.parallel %marks[%k, %channel] = max(%mark(%channel), %marks[%k, %channel])
      }
    }
  }
}

// 1 for the cells that a mark reaches, or misses by at most `margin`. No mark is above `longest`.
dspk.kernel @spread_marks(%marks: in u8[%K, %C], %spoilt: out u8[%K, %C], %longest: index,
    %margin: index) {
  dspk.inputs (1 <= %longest <= 3, %margin <= 3) { dspk.draw %marks from 0 to %longest }
  dspk.parallel %spoilt[%k, %c] {
    %far = %longest + %margin - 1
    %first, %any = max(%k - %far, 0), i32(0)
    dspk.loop (%i < min(%k + %far + 1, %K) - %first) {
      %any |= %marks[%first + %i, %c] > i32(max(abs(%first + %i - %k) - %margin, 0))
    }
    %spoilt[%k, %c] = %any
  }
}

dspk.kernel @count_channels(%table: in u8[%K, %C], %counts: out i32[%K], %bits: index) {
  dspk.parallel %counts[%k] = sum (%c < %C) i32(@has(%table, %k, %c, %bits))
}

// The samples, or their distances from `centres` unless that is empty, for a median that leaves the
// spoilt cells out. Those become the two infinities in turn, which keeps the middle where it is.
dspk.kernel @balance_spoilt(%x: in real[%T, %C], %spoilt: in u8[%T ceildiv 32, %C],
    %centres: in real[%N], %y: out real[%T, %C]) fast channel_major(%x: 0, %y: 0) {
  dspk.inputs { dspk.draw %spoilt from 0 to 1 }
  dspk.parallel (%c < %C, %k < %T ceildiv 32, %i < 32) {
    %t = 32 * %k + %i
    %sample, %centre = %x[%t, %c] edge zero, %centres[%c] edge zero
    %value = %N > 0 ? abs(%sample - %centre) : %sample
    %y[%t, %c] edge drop = @has(%spoilt, %k, %c, 255) ? (%i mod 2 == 0 ? inf : -inf) : %value
  }
}
