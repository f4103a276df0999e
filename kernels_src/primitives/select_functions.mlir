// What the kernels of order statistics share. Each statistic is made of the elements of some rank
// and the next, which are found as keys.
//
// Their parameters are alike. Without `centres`, those are zero. `y` has room for P
// parts of the Q results of each row. `ranks` describes those, for each row or for all. If it is
// empty, there is one, which `rank`, `blend` and `weight` describe.

dspk.import "order_functions.mlir"
dspk.import "pair_functions.mlir"

// A median may lie halfway between two floats, which beside a large offset is no small matter. So
// one that is to be subtracted is a pair: its rounded value, and what rounding lost.
dspk.func @less_pair(%value, %centre, %lost) = %value - %centre - %lost

// The key of an element, or of its distance from a centre if `absolute`.
dspk.func @key_of(%value, %centre, %lost, %absolute) =
    key(%absolute > 0 ? abs(@less_pair(%value, %centre, %lost)) : %value)

dspk.func @centre_of(%centres, %r) = %centres[0, %r] edge zero, %centres[1, %r] edge zero

dspk.func @statistic_of(%ranks: [3, %Q, %T], %q, %r, %rank, %blend, %weight) {
  %part = (%k) -> %T > 1 ? %ranks[%k, %q, %r] edge zero : %ranks[%k, %q, 0] edge zero
  dspk.yield %T > 0 ? %part(0) : i64(%rank), %T > 0 ? bits(%part(1)) : bits(%blend),
      %T > 0 ? from_key(@unflip(bits(%part(2))), real) : %weight
}

// The statistic, from the keys of the rank, the next rank and the largest element. `how` is a Blend
// of Ranks.h, with 8 added if NaN is skipped. It rounds as NumPy does: the step has two uses, and
// so is never fused.
dspk.func @finish(%key, %nextKey, %topKey, %how, %weight) {
  %low, %next, %top = from_key(%key, real), from_key(%nextKey, real), from_key(%topKey, real)
  %blend, %skips = %how & 7, %how >= 8
  %high = %skips and isnan(%next) ? %low : %next
  %both, %lostOfBoth = @add_to_pair(%low, 0, %high)
  %mean, %lost, %step = %both * 0.5, %lostOfBoth * 0.5, (%high - %low) * %weight
  %result = %blend == 4 ? %high - %step : %blend == 3 ? %low + %step : %blend == 2 ? %mean : %low
  dspk.yield %blend > 0 and not %skips and isnan(%top) ? %top : %result,
      %blend == 5 ? %high : %blend == 2 and %lost == %lost ? %lost : 0
}
