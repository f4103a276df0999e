// One round of Boruvka's algorithm on mutual reachability, in squares: the
// weight of an edge is the largest of its length and its ends' core distances.
// Edges order by (weight, lower index, higher index), which for one point's
// edges is by (weight, other end).
//
// A point's `component` is the index of that component's root. `lightest` and
// `chosen` are indexed by roots, and start each round at their largest values.

dspk.import "tile_functions.mlir"

dspk.func @larger(%a: real, %b: real) -> real {
  %isLess = dspk.compare lt %a, %b
  %larger = arith.select %isLess, %b, %a : !dspk.real
  dspk.yield %larger
}

// Keys of weights all have the top bit set, so they order as signed numbers.
dspk.func @propose(%lightest: inout !dspk.bits[%N], %root: index, %weight: real) {
  %key = dspk.key %weight
  dspk.accumulate min %key, %lightest[%root]
}

dspk.kernel @start_forest(%component: out i32[%N], %target: out i32[%N]) plain {
  dspk.parallel (%i < %N) {
    %own = dspk.cast %i to i32
    dspk.store %own, %component[%i]
    dspk.store %own, %target[%i]
  }
}

dspk.kernel @start_round(%lightest: out !dspk.bits[%N], %chosen: out i64[%N]) plain {
  dspk.parallel (%i < %N) {
    %heaviest = dspk.limit max : !dspk.bits
    %last = dspk.limit max : i64
    dspk.store %heaviest, %lightest[%i]
    dspk.store %last, %chosen[%i]
  }
}

// The lightest edge out of its component that each point knows of without a
// scan. `bound` is what no other of its edges can be below; a point is settled
// if it knows one that is, or if what its last scan found still leads out.
dspk.kernel @known_edges(%squares: in real[%K, %slots], %neighbors: in i32[%K, %slots],
                         %core: in real[%N], %component: in i32[%N],
                         %bound: inout real[%N], %target: inout i32[%N],
                         %weight: inout real[%N], %isSettled: inout u8[%N],
                         %lightest: inout !dspk.bits[%N]) plain {
  dspk.inputs (1 <= %K, %N <= %slots) {
    dspk.draw %neighbors from 0 to %N - 1
    dspk.draw %component from 0 to %N - 1
    dspk.draw %target from 0 to %N - 1
    dspk.draw %isSettled from 0 to 1
  }
  dspk.parallel (%i < %N) {
    %root = dspk.call @lookup(%component, %i) -> index
    %last = dspk.call @lookup(%target, %i) -> index
    %lastRoot = dspk.call @lookup(%component, %last) -> index
    %flag = dspk.load %isSettled[%i]
    %wasSettled = dspk.cast %flag to index
    %leadsOut = dspk.compare ne %lastRoot, %root
    %stillHolds = dspk.test (%leadsOut + %wasSettled == 2)
    scf.if %stillHolds {
    } else {
      %own = dspk.load %core[%i]
      %infinity = dspk.limit max : real
      %least, %end = dspk.loop (%rank < %K) carry (%best = %infinity, %to = %i) {
        %stored = dspk.load %neighbors[%rank, %i]
        %j = dspk.cast %stored to index
        %square = dspk.load %squares[%rank, %i]
        %other = dspk.load %core[%j]
        %cores = dspk.call @larger(%own, %other) -> real
        %reach = dspk.call @larger(%square, %cores) -> real
        %otherRoot = dspk.call @lookup(%component, %j) -> index
        %isForeign = dspk.compare ne %otherRoot, %root
        %isLighter = dspk.compare lt %reach, %best
        %isTied = dspk.compare eq %reach, %best
        %isLower = dspk.test (%j < %to)
        %wins = dspk.test (%isForeign == 1, 2 * %isLighter + %isTied + %isLower >= 2)
        %nextBest = arith.select %wins, %reach, %best : !dspk.real
        %nextTo = arith.select %wins, %j, %to : index
        dspk.yield %nextBest, %nextTo
      }
      %farthest = dspk.load %squares[%K - 1, %i]
      %isCertain = dspk.compare lt %least, %farthest
      %certain = dspk.cast %isCertain to u8
      %endIndex = dspk.cast %end to i32
      %earlier = dspk.load %bound[%i]
      %floor = dspk.call @larger(%earlier, %farthest) -> real
      dspk.store %floor, %bound[%i]
      dspk.store %least, %weight[%i]
      dspk.store %endIndex, %target[%i]
      dspk.store %certain, %isSettled[%i]
    }
    %known = dspk.load %weight[%i]
    dspk.call @propose(%lightest, %root, %known)
  }
}

// A point must scan unless it is settled, or its component knows an edge below
// its bound.
dspk.kernel @mark_scans(%component: in i32[%N], %bound: in real[%N],
                        %isSettled: in u8[%N], %lightest: in !dspk.bits[%N],
                        %mustScan: out u8[%N], %prunes: index) plain {
  dspk.inputs (%prunes <= 1) {
    dspk.draw %component from 0 to %N - 1
    dspk.draw %isSettled from 0 to 1
    dspk.draw %lightest
  }
  dspk.parallel (%i < %N) {
    %root = dspk.call @lookup(%component, %i) -> index
    %known = dspk.load %lightest[%root]
    %floor = dspk.load %bound[%i]
    %key = dspk.key %floor
    %isHopeless = dspk.compare gt %key, %known
    %flag = dspk.load %isSettled[%i]
    %settled = dspk.cast %flag to index
    %scans = dspk.test (min(%prunes, %settled + %isHopeless) <= 0)
    %mark = dspk.cast %scans to u8
    dspk.store %mark, %mustScan[%i]
  }
}

// The lightest edge from each of the `active` points to another component,
// within each slice of `span` tiles. A launch takes those from `begin` to `end`.
dspk.kernel @scan_edges(%queries: in real[%TQ, %W], %active: in i64[%Q],
                        %points: in real[%T, %W], %core: in real[%N],
                        %component: in i32[%N], %weights: inout real[%S, %Q],
                        %targets: inout i32[%S, %Q], %span: index,
                        %begin: index, %end: index) {
  dspk.require (1 <= %span, 0 <= %begin)
  dspk.inputs (%TQ == %Q ceildiv 64, %T == %N ceildiv 64, %W mod 64 == 0,
               %S == %T ceildiv %span, %begin <= 1, %begin < %end, %end <= %span) {
    dspk.draw %active from 0 to %N - 1
    dspk.draw %component from 0 to 3
    dspk.draw %weights from 0 to 9
  }
  dspk.parallel (%slice < %S, %tile < %TQ) {
    %squares = dspk.scratch real[64, 64]
    dspk.parallel (%q < 64) where (%begin == 0) {
      %infinity = dspk.limit max : real
      %stored = dspk.load %active[64 * %tile + %q] edge zero
      %itself = dspk.cast %stored to i32
      dspk.store %infinity, %weights[%slice, 64 * %tile + %q] edge drop
      dspk.store %itself, %targets[%slice, 64 * %tile + %q] edge drop
    }
    dspk.loop (%step < min(%end, %T - %slice * %span) - %begin) {
      %t = dspk.index %slice * %span + %begin + %step
      %count = dspk.index min(%N - 64 * %t, 64)
      dspk.call @tile_distances(%queries, %tile, %points, %t, %count, %squares)
      dspk.parallel (%q < 64) {
        %slot = dspk.index 64 * %tile + %q
        %stored = dspk.load %active[%slot] edge zero
        %own = dspk.cast %stored to index
        %distance = dspk.load %core[%own]
        %root = dspk.load %component[%own]
        %heldBest = dspk.load %weights[%slice, %slot] edge zero
        %heldTo = dspk.load %targets[%slice, %slot] edge zero
        %least, %to = dspk.loop (%other < %count)
            carry (%weight = %heldBest, %target = %heldTo) {
          %point = dspk.index 64 * %t + %other
          %square = dspk.load %squares[%other, %q]
          %otherCore = dspk.load %core[%point]
          %otherRoot = dspk.load %component[%point]
          %cores = dspk.call @larger(%distance, %otherCore) -> real
          %reach = dspk.call @larger(%square, %cores) -> real
          %isForeign = dspk.compare ne %otherRoot, %root
          %isLighter = dspk.compare lt %reach, %weight
          %wins = arith.andi %isForeign, %isLighter : i1
          %index = dspk.cast %point to i32
          %nextWeight = arith.select %wins, %reach, %weight : !dspk.real
          %nextTarget = arith.select %wins, %index, %target : i32
          dspk.yield %nextWeight, %nextTarget
        }
        dspk.store %least, %weights[%slice, %slot] edge drop
        dspk.store %to, %targets[%slice, %slot] edge drop
      }
    }
  }
}

// Components only grow, so a scan's result also bounds all later ones.
dspk.kernel @settle_scans(%active: in i64[%Q], %weights: in real[%S, %Q],
                          %targets: in i32[%S, %Q], %component: in i32[%N],
                          %bound: inout real[%N], %target: inout i32[%N],
                          %weight: inout real[%N], %isSettled: inout u8[%N],
                          %lightest: inout !dspk.bits[%N]) plain {
  dspk.inputs (1 <= %S, %Q <= %N) {
    dspk.draw %active from 0 to %N - 1 distinct
    dspk.draw %component from 0 to %N - 1
  }
  dspk.parallel (%q < %Q) {
    %stored = dspk.load %active[%q]
    %i = dspk.cast %stored to index
    %least, %where = dspk.reduce argmin (%slice < %S) {
      %term = dspk.load %weights[%slice, %q]
      dspk.yield %term
    }
    %end = dspk.load %targets[%where, %q]
    %true = arith.constant true
    %settled = dspk.cast %true to u8
    dspk.store %least, %bound[%i]
    dspk.store %least, %weight[%i]
    dspk.store %end, %target[%i]
    dspk.store %settled, %isSettled[%i]
    %root = dspk.call @lookup(%component, %i) -> index
    dspk.call @propose(%lightest, %root, %least)
  }
}

// Of a component's lightest edges, the first: lower index * 2^32 + higher index.
dspk.kernel @choose_edges(%component: in i32[%N], %target: in i32[%N],
                          %weight: in real[%N], %lightest: in !dspk.bits[%N],
                          %chosen: inout i64[%N]) plain {
  dspk.inputs {
    dspk.draw %component from 0 to %N - 1
    dspk.draw %target from 0 to %N - 1
    dspk.draw %weight from 0 to 2 by 2
    dspk.draw %chosen
    dspk.loop (%n < %N) {
      %weighs = dspk.load %weight[%n]
      %key = dspk.key %weighs
      dspk.store %key, %lightest[%n]
    }
  }
  dspk.parallel (%i < %N) {
    %root = dspk.call @lookup(%component, %i) -> index
    %j = dspk.call @lookup(%target, %i) -> index
    %own = dspk.load %weight[%i]
    %key = dspk.key %own
    %least = dspk.load %lightest[%root]
    %isLightest = dspk.compare eq %key, %least
    %infinity = dspk.limit max : real
    %exists = dspk.compare lt %own, %infinity
    %lowIndex = dspk.index min(%i, %j)
    %highIndex = dspk.index max(%i, %j)
    %low = dspk.cast %lowIndex to i64
    %high = dspk.cast %highIndex to i64
    %word = arith.constant 32 : i64
    %shifted = arith.shli %low, %word : i64
    %edge = arith.ori %shifted, %high : i64
    dspk.accumulate min %edge, %chosen[%root] where (%isLightest + %exists == 2)
  }
}

// Each root joins the component at the other end of its edge, unless that chose
// the same edge and has the higher root. A point stops being a root only once,
// so it has the tree's slot for that edge.
dspk.kernel @join_components(%component: in i32[%N], %lightest: in !dspk.bits[%N],
                             %chosen: in i64[%N], %parent: out i32[%N],
                             %edges: inout i64[%N], %lengths: inout real[%N],
                             %joined: inout i32[]) plain {
  dspk.inputs {
    dspk.loop (%n < %N) {
      %low = dspk.index 4294967296 * (%n floordiv 2)
      dspk.draw %chosen[%n] from %low to %low + %N - 1
      dspk.draw %component[%n] from %n - %n mod 2 to %n
      %length = dspk.load %lengths[%N - 1 - %n]
      %key = dspk.key %length
      dspk.store %key, %lightest[%n]
    }
    %none = dspk.limit max : i64
    dspk.store %none, %chosen[%N - 1]
  }
  dspk.parallel (%i < %N) {
    %root = dspk.call @lookup(%component, %i) -> index
    %edge = dspk.load %chosen[%i]
    %word = arith.constant 32 : i64
    %shifted = arith.shrsi %edge, %word : i64
    %lowWord = dspk.cast %edge to i32
    %low = dspk.cast %shifted to index
    %high = dspk.cast %lowWord to index
    // A point that chose no edge has neither end.
    %atLow = dspk.load %component[%low] edge zero
    %lowRoot = dspk.cast %atLow to index
    %atHigh = dspk.load %component[%high] edge zero
    %highRoot = dspk.cast %atHigh to index
    %other = dspk.index %lowRoot + %highRoot - %i
    %answer = dspk.load %chosen[%other] edge zero
    %isMutual = dspk.compare eq %answer, %edge
    %isLower = dspk.test (%i < %other)
    %joins = dspk.test (%root == %i, %high >= 0, %isMutual + %isLower < 2)
    %next = arith.select %joins, %other, %root : index
    %stored = dspk.cast %next to i32
    dspk.store %stored, %parent[%i]
    scf.if %joins {
      %key = dspk.load %lightest[%i]
      %square = dspk.key %key to real
      %one = arith.constant 1 : i32
      dspk.store %edge, %edges[%i]
      dspk.store %square, %lengths[%i]
      dspk.accumulate add %one, %joined[]
    }
  }
}

// Each launch makes the paths to the roots `hops` times shorter.
dspk.kernel @shorten_paths(%parent: in i32[%N], %ancestor: out i32[%N],
                           %hops: index) plain {
  dspk.inputs { dspk.draw %parent from 0 to %N - 1 }
  dspk.parallel (%i < %N) {
    %true = arith.constant true
    %top, %unfinished = dspk.loop (%hop < %hops) carry (%at = %i, %climbs = %true)
        while (%climbs) {
      %above = dspk.call @lookup(%parent, %at) -> index
      %moved = dspk.compare ne %above, %at
      dspk.yield %above, %moved
    }
    %stored = dspk.cast %top to i32
    dspk.store %stored, %ancestor[%i]
  }
}
