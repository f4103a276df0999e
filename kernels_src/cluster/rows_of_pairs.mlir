// Searches through a block of measured pairs, which has a row for each query.

dspk.import "pool_functions.mlir"

// From the first J queries of some tiles to the first N points of others. The rest are infinite.
dspk.kernel @measure<term, finish>(%queries: in real[%TQ, 64 * %D], %points: in real[%T, 64 * %D],
    %pairs: out real[%TQ, %J, %T, 64], %N: index) {
  dspk.require (%J <= 64)
  dspk.parallel (%tile < %TQ, %t < %T, %j < %J, %i < 64) {
    %total = 0.0
    dspk.loop (%d < %D) { %total += term(%queries[%tile, 64 * %d + %j], %points[%t, 64 * %d + %i]) }
    %pairs[%tile, %j, %t, %i] = 64 * %t + %i < %N ? finish(%total) : inf
  }
}

dspk.func @squared_difference(%a, %b) = (%a - %b) ** 2
dspk.kernel @measure_squares = @measure<term = @squared_difference, finish = real>

// A product that overflowed goes first, where it is noticed.
dspk.func @product(%a, %b) = %a * %b
dspk.func @negated(%total) = isfinite(%total) ? -%total : -inf
dspk.kernel @measure_products = @measure<term = @product, finish = @negated>

// Keeps each row's K least in its list, unsorted, and their greatest in `limits`. A pair's name is
// `first` plus its column. Unless `first` is 0, the lists hold the least of the earlier columns.
dspk.kernel @keep_least(%pairs: in real[%Q, 64 * %T], %keys: inout bits[%Q, %K],
    %names: inout i32[%Q, %K], %limits: inout real[%Q], %first: index, %B: index) {
  dspk.require (1 <= %K <= 64 * %T, 2 * %K <= 64 * %B, 0 <= %first)
  dspk.inputs (%first == 0) { dspk.draw %pairs from 0 to 60 by 2 }
  dspk.parallel (%q < %Q) {
    %pool = dspk.scratch bits[130 * %B + 2 * %T]
    %limit = @keyed(%limits[%q])
    if (%first == 0) {
      // The minima of 2 K groups give a limit that few more than K pairs are within.
      %groups = min(%K ceildiv 32, %T, %B)
      dspk.parallel (%g < 64 * %groups) {
        %least = real(inf)
        dspk.loop (%member < %T floordiv %groups) {
          %least = @smaller(%pairs[%q, 64 * %member * %groups + %g], %least)
        }
        %pool[%g] = @keyed(%least)
      }
      %limit, %isAlone = @kth_least(%pool, %B, %groups, %K, highest(bits))
    }
    %most = @unkeyed(%limit)
    @mark(%pool, 130 * %B, 2 * %T, (%column) -> %pairs[%q, %column] <= %most)
    %total = index(sum (%u < 2 * %T) i32(popcount(%pool[130 * %B + %u])))
    %room = 64 * %B - %K
    dspk.loop (%round < min(%total, 64 * %T) ceildiv %room) {
      %listed = %first > 0 or %round > 0 ? %K : 0
      %filled = %listed + min(%total - %round * %room, %room)
      %blocks = %filled ceildiv 64
      dspk.parallel (%k < 64) {
        %at = 64 * clamp(%blocks - 1, 0, %B - 1) + %k
        %pool[%at], %pool[64 * %B + %at] = highest(bits), 0
      }
      if (%listed > 0) { @pool_list(%pool, %B, %keys, %names, %q) }
      @each_marked(%pool, 130 * %B, 2 * %T, (%before, %column) -> {
        %at = %listed + %before - %round * %room
        if (%listed <= %at, %at < %filled) {
          %pool[%at], %pool[64 * %B + %at] = @keyed(%pairs[%q, %column]), %first + %column
        }
      })
      %limit, %lastName = @find_limit(%pool, %B, %blocks, %K, %limit)
      @list_pool(%pool, %B, %blocks, %limit, %lastName, %keys, %names, %q)
    }
    %limits[%q] = @unkeyed(%limit)
  }
}
