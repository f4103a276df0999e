// Matching pursuit. Templates are sparse: template u has the rows from bounds[u] to bounds[u + 1]
// of a table, with a channel each. So are their overlaps, with a rival template each.
//
// A round accepts spikes more than L apart, so at most one in each block of L + 1 samples. A row of
// `fresh` is its time, or -1, and its template.

dspk.import "table_functions.mlir"

// `components` holds each channel's correlation with each of the basis.
dspk.kernel @template_scores(%components: in f32[%P, %C, %T], %bounds: in i32[%J + 1],
    %channels: in i32[%R], %weights: in f32[%R, %P], %scores: out f32[%J, %T]) {
  dspk.inputs { @draw_bounds(%bounds, %R)  dspk.draw %channels from 0 to %C - 1 }
  dspk.parallel %scores[%u, %t] {
    %first, %end = index(%bounds[%u]), index(%bounds[%u + 1])
    %scores[%u, %t] = sum (%r < %end - %first, %p < %P)
        %weights[%first + %r, %p] * %components[%p, %channels[%first + %r], %t]
  }
}

// The template that would remove most energy at each time, plus 1. Only times whose winner is 0
// have changed. `gains` are the inverse squared norms.
dspk.kernel @best_matches(%scores: in f32[%J, %T], %gains: in f32[%J], %energies: inout f32[%T],
    %winners: inout i32[%T]) {
  dspk.inputs { dspk.draw %winners from 0 to 1 }
  dspk.parallel (%t < %T) {
    if (index(%winners[%t]) == 0) {
      %most, %winner = f32(0), i32(1)
      dspk.loop (%u < %J) {
        %removed = %scores[%u, %t] * %gains[%u] * abs(%scores[%u, %t])
        %most, %winner = %removed > %most ? (%removed, i32(%u + 1)) : (%most, %winner)
      }
      %energies[%t], %winners[%t] = %most, %winner
    }
  }
}

// Accepts each energy above `floor` that is the first greatest within L. Those from `begin` and
// before `end` also join their block's `found` earlier ones.
dspk.kernel @accept_matches(%scores: in f32[%J, %T], %gains: in f32[%J], %energies: in f32[%T],
    %winners: in i32[%T], %fresh: out i32[%B, 2], %freshScales: out f32[%B],
    %accepted: inout i32[1], %found: inout i32[%B], %times: inout i64[%B, %R],
    %templates: inout i64[%B, %R], %scales: inout f32[%B, %R], %L: index, %begin: index,
    %end: index, %floor: f32) plain {
  dspk.inputs (%B == %T ceildiv (%L + 1), %begin <= 3, %T <= %end + 3) {
    dspk.draw %floor from 0.0 to 0.9
    dspk.draw %energies from 0 to 1
    dspk.draw %winners from 1 to %J
    dspk.draw %found from 0 to %R - 1
  }
  dspk.parallel (%b < %B) {
    %energy, %place = argmax (%i < %L + 1) %energies[%b * (%L + 1) + %i] edge zero
    %t, %stands = %b * (%L + 1) + %place, %energy > %floor
    dspk.loop (%d < %L) while (%stands) {
      %before, %after = %energies[%t - 1 - %d] edge zero, %energies[%t + 1 + %d] edge zero
      %stands = %before < %energy and %after <= %energy
    }
    %u = %winners[%t] - 1
    %scale = %scores[%u, %t] * %gains[%u]
    %fresh[%b, 0], %fresh[%b, 1], %freshScales[%b] = %stands ? %t : -1, %u, %scale
    dspk.accumulate add 1, %accepted[0] where (%stands)
    if (%stands and %begin <= %t < %end) {
      %slot = %found[%b]
      %times[%b, %slot], %templates[%b, %slot], %scales[%b, %slot] = %t, %u, %scale
      %found[%b] += 1
    }
  }
}

// Subtracts from row targets[r] of `y` the window r of each fresh spike's template, starting
// `offset` after the spike. The windows of the blocks that are taken, every `step`-th from `turn`
// on, must not meet. `winners` becomes 0 under them, as far as it reaches.
dspk.kernel @subtract_matches(%fresh: in i32[%B, 2], %freshScales: in f32[%B],
    %bounds: in i32[%J + 1], %targets: in i32[%R], %windows: in f32[%R, %W], %y: inout f32[%Y, %T],
    %winners: inout i32[%U], %offset: index, %turn: index, %step: index) {
  dspk.inputs (1 <= %step <= 3, %turn < %step, -9 <= %offset, %R <= %Y) {
    @draw_bounds(%bounds, %R)
    dspk.draw %targets from 0 to %Y - 1 distinct
    dspk.loop (%b < %B) {
      dspk.draw %fresh[%b, 0] from 2 * %W * %b - 1 to 2 * %W * %b + %W - 1
      dspk.draw %fresh[%b, 1] from 0 to %J - 1
    }
  }
  dspk.parallel (%n < (%B - %turn) ceildiv %step) {
    %b = %turn + %step * %n
    %t = index(%fresh[%b, 0])
    if (%t >= 0) {
      %start, %u, %minus = %t + %offset, index(%fresh[%b, 1]), -%freshScales[%b]
      %first, %end = index(%bounds[%u]), index(%bounds[%u + 1])
      dspk.parallel (%r < min(%end, %R) - %first, %w < %W) {
        %row, %at = %targets[%first + %r], %start + %w
        %y[%row, %at] where (0 <= %at < %T) =
            fma(%minus, %windows[%first + %r, %w], %y[%row, %at] edge zero)
      }
      dspk.parallel (%i < %W) { %winners[%start + %i] where (0 <= %start + %i < %U) = 0 }
    }
  }
}
