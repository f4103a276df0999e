// Searches in a tree.

dspk.import "edge_functions.mlir"
dspk.import "walk_functions.mlir"

// The K nearest of query `step` q in row q of the lists, unsorted, and their greatest square in
// `limits`. Without `lists`, only that is wanted. A team takes R queries in turn, so that each can
// start from the last one's limit. `leaves` counts the visits, for each team. A trial of the tree
// ends a walk at `most` of them, and has no other result.
dspk.kernel @walk_nearest(%queries: in real[%TQ, 64 * %D], %points: in real[%N ceildiv 64, 64 * %D],
    %pointNames: in i32[%N], %spans: in i32[%V, 2], %lows: in real[%G, %D, 32],
    %highs: in real[%G, %D, 32], %firstNames: in i32[%G, 32], %keys: out bits[%Q, %K],
    %names: out i32[%Q, %K], %limits: out real[%Q], %leaves: out i32[%Q ceildiv %R], %R: index,
    %step: index, %lists: index, %most: index, %B: index) {
  dspk.require (1 <= %K <= %N, %K + 128 <= 64 * %B, 1 <= %R, 2 <= %V <= 6)
  dspk.inputs (%V == 2, %G == 2, %N <= 2048, %step == 1, %Q <= 64 * %TQ, %lists == 1,
      %most == 99) {
    dspk.draw %queries, %points from 0 to 6 by 2
    dspk.draw %pointNames from 0 to 2 * %N distinct
    dspk.draw %firstNames from 0 to 0
    @draw_tree(%spans, %lows, %highs, %N ceildiv 64)
  }
  dspk.parallel (%run < %Q ceildiv %R) {
    %pool = dspk.scratch bits[130 * %B]
    %coordinate = (%q, %d) -> (%queries[%step * %q >> 6, 64 * %d + (%step * %q & 63)])
    %last, %visits, %none = real(inf), i32(0), @keyed(real(inf))
    dspk.loop (%turn < min(%R, %Q - %R * %run)) {
      %q = %R * %run + %turn
      %query = (%d) -> %coordinate(%q, %d)
      // The last query's neighbours are within its radius plus the way to it.
      %way = 0.0
      dspk.loop (%axis < %D) { %way += (%query(%axis) - %coordinate(max(%q - 1, 0), %axis)) ** 2 }
      %start = (sqrt(%last) + sqrt(%way)) ** 2 * (1 + (2 * %D + 16) * epsilon(real))
      %start = 8 * %way < %last and %last > tiny(real) / epsilon(real) ** 2 ? %start : inf

      // The state is the blocks in the pool, and above them the visits.
      %limit, %lastName, %state, %passed = @walk(%spans,
          (%group, %c, %first) ->
              (@square_to_box(%query, %lows, %highs, %group, %c), %firstNames[%group, %c]),
          (%leaf, %limit, %lastName, %state) -> {
        %blocks = clamp(index(i32(%state)), 0, %B - 1)
        dspk.parallel (%i < 64) {
          %key, %point = @keyed(@square_to(%query, %points, %leaf, %i)), 64 * %leaf + %i
          %pool[64 * %blocks + %i] = %point < %N ? %key : highest(bits)
          %pool[64 * %B + 64 * %blocks + %i] = %pointNames[%point] edge zero
        }
        %blocks += (min (%o < 64) %pool[64 * %blocks + %o]) <= %limit
        if (%blocks == %B or 64 * %blocks >= %K and %limit == %none) {
          %limit, %lastName = @find_limit(%pool, %B, %blocks, %K, %limit)
        }
        if (%blocks == %B) {
          // Leaves that each offer little can fill the pool before a list's worth is in the limit.
          dspk.parallel (%k < %K) { %keys[%q, %k], %names[%q, %k] = highest(bits), 0 }
          @list_pool(%pool, %B, %blocks, %limit, %lastName, %keys, %names, %q)
          @pool_list(%pool, %B, %keys, %names, %q)
          %blocks = %K ceildiv 64
        }
        %visited = (%state >> 32) + 1
        dspk.yield %visited < %most ? %limit : -1, %lastName, %visited << 32 | i64(%blocks)
      }, @keyed(%start), bits(highest(i32)), i64(0))

      %blocks = index(i32(%state))
      %limit, %lastName = @find_limit(%pool, %B, %blocks, %K, %limit)
      @list_pool(%pool, %B, %blocks * %lists, %limit, %lastName, %keys, %names, %q)
      %last = @unkeyed(%limit)
      %limits[%q], %visits = %last, %visits + i32(%state >> 32)
    }
    %leaves[%run] = %visits
  }
}

// What scan_edges and settle_scans of boruvka.mlir do, for the points `begin` + `step` q that must
// scan, where points are numbered as in the tree. A point looks no farther than its component's
// edge in `known`, and if it finds none, only raises its bound.
dspk.kernel @walk_edges(%points: in real[%N ceildiv 64, 64 * %D], %spans: in i32[%V, 2],
    %lows: in real[%G, %D, 32], %highs: in real[%G, %D, 32], %leastCores: in real[%G, 32],
    %firstRoots: in i32[%G, 32], %lastRoots: in i32[%G, 32], %core: in real[%N],
    %component: in i32[%N], %known: in bits[%N], %bound: inout real[%N], %target: inout i32[%N],
    %weight: inout real[%N], %isSettled: inout u8[%N], %lightest: inout bits[%N], %Q: index,
    %begin: index, %step: index) {
  dspk.require (2 <= %V <= 6, 0 <= %begin, 1 <= %step)
  dspk.inputs (%V == 2, %G == 2, %N <= 2048, %begin + %Q <= %N, %step == 1) {
    dspk.draw %points, %core, %bound from 0 to 6 by 2
    dspk.draw %leastCores from 0 to 0
    dspk.draw %firstRoots from -1 to -1
    dspk.draw %component from 0 to min(%N - 1, 3)
    dspk.draw %isSettled from 0 to 1
    dspk.loop %known[%n] = @weight_key(real(20))
    @draw_tree(%spans, %lows, %highs, %N ceildiv 64)
  }
  dspk.parallel (%q < %Q) {
    %reaches = dspk.scratch bits[64]
    %own = %begin + %step * %q
    %root, %ownCore = %component[%own], %core[%own]
    %most, %largest = from_key(%known[%root], real), @unkeyed(@keyed(real(inf)) - 1)
    if (%isSettled[%own] == 0 and %bound[%own] <= %most and %ownCore <= %most) {
      %query = (%d) -> %points[%own >> 6, 64 * %d + (%own & 63)]
      %least, %to, %beyond, %passed = @walk(%spans, (%group, %c, %first) -> {
        %isOwn = %firstRoots[%group, %c] == %root and %lastRoots[%group, %c] == %root
        %square = @square_to_box(%query, %lows, %highs, %group, %c)
        dspk.yield %isOwn ? inf : @reach(%square, %ownCore, %leastCores[%group, %c]), %first
      }, (%leaf, %limit, %lastName, %beyond) -> {
        dspk.parallel (%i < 64) {
          %other = 64 * %leaf + %i
          %reach = @reach(@square_to(%query, %points, %leaf, %i), %ownCore, %core[%other] edge zero)
          %leadsOut = %other < %N and %component[%other] edge zero != %root
          %reaches[%i] = %leadsOut ? @keyed(%reach) : highest(bits)
        }
        %best = min (%o < 64) %reaches[%o]
        if (%best <= %limit) {
          %name = bits(64 * %leaf) + (min (%o < 64) (%reaches[%o] == %best ? i32(%o) : 64))
          %lastName = %best < %limit ? %name : min(%name, %lastName)
          %limit = %best
        }
        dspk.yield %limit, %lastName, min(%best, %beyond)
      }, @keyed(@smaller(%most, %largest)), bits(highest(i32)), highest(bits))
      if (%to < %N) {
        %weight[%own], %bound[%own] = @unkeyed(%least), @unkeyed(%least)
        %target[%own], %isSettled[%own] = i32(%to), 1
        dspk.accumulate min @weight_key(@unkeyed(%least)), %lightest[%root]
      } else {
        %bound[%own] = @unkeyed(min(%beyond, %passed))
      }
    }
  }
}
