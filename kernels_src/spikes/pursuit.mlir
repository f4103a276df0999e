// Matching pursuit. Templates are sparse: template u has the rows from bounds[u]
// to bounds[u + 1] of a table, with a channel each. So are their overlaps, with
// a rival template each.
//
// A round accepts spikes more than L apart, so at most one in each block of
// L + 1 samples. A row of `fresh` is its time, or -1, and its template.

dspk.import "table_functions.mlir"

// `components` holds each channel's correlation with each of the basis.
dspk.kernel @template_scores(%components: in f32[%P, %C, %T], %bounds: in i32[%J + 1],
                             %channels: in i32[%R], %weights: in f32[%R, %P],
                             %scores: out f32[%J, %T]) {
  dspk.inputs {
    dspk.call @draw_bounds(%bounds, %R)
    dspk.draw %channels from 0 to %C - 1
  }
  dspk.parallel (%u < %J, %t < %T) {
    %first = dspk.call @at(%bounds, %u) -> index
    %end = dspk.call @at(%bounds, %u + 1) -> index
    %score = dspk.reduce add (%r < %end - %first, %p < %P) {
      %c = dspk.call @at(%channels, %first + %r) -> index
      %component = dspk.load %components[%p, %c, %t]
      %weight = dspk.load %weights[%first + %r, %p]
      %term = arith.mulf %weight, %component : f32
      dspk.yield %term
    }
    dspk.store %score, %scores[%u, %t]
  }
}

// The template that would remove most energy at each time, plus 1. Only times
// whose winner is 0 have changed. `gains` are the inverse squared norms.
dspk.kernel @best_matches(%scores: in f32[%J, %T], %gains: in f32[%J],
                          %energies: inout f32[%T], %winners: inout i32[%T]) {
  dspk.inputs { dspk.draw %winners from 0 to 1 }
  dspk.parallel (%t < %T) {
    %known = dspk.call @at(%winners, %t) -> index
    %changed = dspk.test (%known == 0)
    scf.if %changed {
      %zero = arith.constant 0.0 : f32
      %one = arith.constant 1 : i32
      %energy, %winner = dspk.loop (%u < %J) carry (%most = %zero, %best = %one) {
        %score = dspk.load %scores[%u, %t]
        %gain = dspk.load %gains[%u]
        %magnitude = math.absf %score : f32
        %scale = arith.mulf %score, %gain : f32
        %removed = arith.mulf %scale, %magnitude : f32
        %wins = dspk.compare gt %removed, %most
        %next = dspk.index %u + 1
        %own = dspk.cast %next to i32
        %nextMost = arith.select %wins, %removed, %most : f32
        %nextBest = arith.select %wins, %own, %best : i32
        dspk.yield %nextMost, %nextBest
      }
      dspk.store %energy, %energies[%t]
      dspk.store %winner, %winners[%t]
    }
  }
}

// Accepts each energy above `floor` that is the first greatest within L. Those
// from `begin` and before `end` also join their block's `found` earlier ones.
dspk.kernel @accept_matches(%scores: in f32[%J, %T], %gains: in f32[%J],
                            %energies: in f32[%T], %winners: in i32[%T],
                            %fresh: out i32[%B, 2], %freshScales: out f32[%B],
                            %accepted: inout i32[1], %found: inout i32[%B],
                            %times: inout i64[%B, %R], %templates: inout i64[%B, %R],
                            %scales: inout f32[%B, %R], %L: index, %begin: index,
                            %end: index, %floor: f32) plain {
  dspk.inputs (%B == %T ceildiv (%L + 1), %begin <= 3, %T <= %end + 3) {
    dspk.draw %floor from 0.0 to 0.9
    dspk.draw %energies from 0 to 1
    dspk.draw %winners from 1 to %J
    dspk.draw %found from 0 to %R - 1
  }
  dspk.parallel (%b < %B) {
    %energy, %place = dspk.reduce argmax (%i < %L + 1) {
      %term = dspk.load %energies[%b * (%L + 1) + %i] edge zero
      dspk.yield %term
    }
    %t = dspk.index %b * (%L + 1) + %place
    %passes = dspk.compare gt %energy, %floor
    %stands = dspk.loop (%d < %L) carry (%sofar = %passes) while (%sofar) {
      %before = dspk.load %energies[%t - 1 - %d] edge zero
      %after = dspk.load %energies[%t + 1 + %d] edge zero
      %first = dspk.compare lt %before, %energy
      %greatest = dspk.compare le %after, %energy
      %still = arith.andi %first, %greatest : i1
      dspk.yield %still
    }
    %winner = dspk.call @at(%winners, %t) -> index
    %u = dspk.index %winner - 1
    %score = dspk.load %scores[%u, %t]
    %gain = dspk.load %gains[%u]
    %scale = arith.mulf %score, %gain : f32
    %none = dspk.index -1
    %taken = arith.select %stands, %t, %none : index
    %freshTime = dspk.cast %taken to i32
    %freshTemplate = dspk.cast %u to i32
    dspk.store %freshTime, %fresh[%b, 0]
    dspk.store %freshTemplate, %fresh[%b, 1]
    dspk.store %scale, %freshScales[%b]

    %one = arith.constant 1 : i32
    dspk.accumulate add %one, %accepted[0] where (%stands == 1)
    %isKept = dspk.test (%stands == 1, %begin <= %t, %t < %end)
    scf.if %isKept {
      %slot = dspk.call @at(%found, %b) -> index
      %time = dspk.cast %t to i64
      %template = dspk.cast %u to i64
      dspk.store %time, %times[%b, %slot]
      dspk.store %template, %templates[%b, %slot]
      dspk.store %scale, %scales[%b, %slot]
      %next = dspk.index %slot + 1
      %count = dspk.cast %next to i32
      dspk.store %count, %found[%b]
    }
  }
}

// Subtracts from row targets[r] of `y` the window r of each fresh spike's
// template, starting `offset` after the spike. The windows of the blocks that
// are taken, every `step`-th from `phase` on, must not meet. `winners` becomes 0
// under them, as far as it reaches.
dspk.kernel @subtract_matches(%fresh: in i32[%B, 2], %freshScales: in f32[%B],
                              %bounds: in i32[%J + 1], %targets: in i32[%R],
                              %windows: in f32[%R, %W], %y: inout f32[%Y, %T],
                              %winners: inout i32[%U], %offset: index,
                              %phase: index, %step: index) {
  dspk.inputs (1 <= %step, %step <= 3, %phase < %step, -9 <= %offset, %R <= %Y) {
    dspk.call @draw_bounds(%bounds, %R)
    dspk.draw %targets from 0 to %Y - 1 distinct
    dspk.loop (%b < %B) {
      dspk.draw %fresh[%b, 0] from 2 * %W * %b - 1 to 2 * %W * %b + %W - 1
      dspk.draw %fresh[%b, 1] from 0 to %J - 1
    }
  }
  dspk.parallel (%n < (%B - %phase) ceildiv %step) {
    %b = dspk.index %phase + %step * %n
    %t = dspk.call @listed(%fresh, %b, 0) -> index
    %exists = dspk.test (%t >= 0)
    scf.if %exists {
      %u = dspk.call @listed(%fresh, %b, 1) -> index
      %first = dspk.call @at(%bounds, %u) -> index
      %end = dspk.call @at(%bounds, %u + 1) -> index
      %scale = dspk.load %freshScales[%b]
      %minus = arith.negf %scale : f32
      dspk.parallel (%r < min(%end, %R) - %first, %w < %W) {
        %row = dspk.call @at(%targets, %first + %r) -> index
        %term = dspk.load %windows[%first + %r, %w]
        %held = dspk.load %y[%row, %t + %offset + %w] edge zero
        %rest = math.fma %minus, %term, %held : f32
        dspk.store %rest, %y[%row, %t + %offset + %w]
            where (0 <= %t + %offset + %w, %t + %offset + %w < %T)
      }
      %zero = arith.constant 0 : i32
      dspk.parallel (%i < %W) {
        dspk.store %zero, %winners[%t + %offset + %i]
            where (0 <= %t + %offset + %i, %t + %offset + %i < %U)
      }
    }
  }
}
