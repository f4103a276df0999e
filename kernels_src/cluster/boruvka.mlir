// One round of Boruvka's algorithm on mutual reachability, in squares: the weight of an edge is the
// largest of its length and its ends' core distances. Edges order by (weight, lower index, higher
// index), which for one point's edges is by (weight, other end).
//
// A point's `component` is the index of that component's root. `lightest` and `chosen` are indexed
// by roots, and start each round anew.

dspk.import "edge_functions.mlir"
dspk.import "tile_functions.mlir"

// No edge is to weigh more than `most`. One component may rest, as the others will come to it. That
// of the point `resting` does, which is likely to be the largest and the dearest to scan.
dspk.kernel @start_round(%component: in i32[%N], %lightest: out bits[%N], %chosen: out i64[%N],
    %resting: index, %most: real = 9.0) plain {
  dspk.parallel (%i < %N) {
    %rests = %resting >= 0 and %i == %component[%resting] edge clamp
    %lightest[%i], %chosen[%i] = @weight_key(%rests ? 0 : %most), highest(i64)
  }
}

// The lightest edge out of its component that each point knows of without a scan. `bound` is what
// no other of its edges can be below; a point is settled if it knows one that is, or if what its
// last scan found still leads out. The lists of neighbours may be empty.
dspk.kernel @known_edges(%squares: in real[%K, %slots], %neighbors: in i32[%K, %slots],
    %core: in real[%N], %component: in i32[%N], %bound: inout real[%N], %target: inout i32[%N],
    %weight: inout real[%N], %isSettled: inout u8[%N], %lightest: inout bits[%N]) plain {
  dspk.inputs (%N <= %slots) {
    dspk.draw %neighbors, %component, %target from 0 to %N - 1
    dspk.draw %isSettled from 0 to 1
  }
  dspk.parallel (%i < %N) {
    %root = %component[%i]
    if (%component[%target[%i]] == %root or %isSettled[%i] == 0) {
      %least, %end = real(inf), %i
      dspk.loop (%rank < %K) {
        %j = %neighbors[%rank, %i]
        %reach = @reach(%squares[%rank, %i], %core[%i], %core[%j])
        %wins = %component[%j] != %root and (%reach < %least or %reach == %least and %j < %end)
        %least, %end = %wins ? (%reach, %j) : (%least, %end)
      }
      %farthest = @at_least(%squares[%K - 1, %i] edge zero, %core[%i])
      %weight[%i], %target[%i] = %least, %end
      %bound[%i], %isSettled[%i] = @at_least(%bound[%i], %farthest), %least < %farthest
    }
    dspk.accumulate min @weight_key(%weight[%i]), %lightest[%root] where (%weight[%i] < inf)
  }
}

// A point must scan unless it is settled, or its component knows an edge below its bound.
dspk.kernel @mark_scans(%component: in i32[%N], %bound: in real[%N], %isSettled: in u8[%N],
    %lightest: in bits[%N], %mustScan: out u8[%N], %prunes: index) plain {
  dspk.inputs (%prunes <= 1) {
    dspk.draw %component from 0 to %N - 1
    dspk.draw %isSettled from 0 to 1
    dspk.draw %lightest
  }
  dspk.parallel (%i < %N) {
    %isHopeless = @weight_key(%bound[%i]) > %lightest[%component[%i]]
    %mustScan[%i] = %isSettled[%i] == 0 and not %isHopeless or %prunes <= 0
  }
}

// The lightest edge from each of the `active` points to another component, within each slice of
// `span` tiles. A launch takes those from `begin` to `end`.
dspk.kernel @scan_edges(%queries: in real[%TQ, %W], %active: in i64[%Q], %points: in real[%T, %W],
    %core: in real[%N], %component: in i32[%N], %weights: inout real[%S, %Q],
    %targets: inout i32[%S, %Q], %span: index, %begin: index, %end: index) {
  dspk.require (1 <= %span, 0 <= %begin)
  dspk.inputs (%TQ == %Q ceildiv 64, %T == %N ceildiv 64, %W mod 64 == 0, %S == %T ceildiv %span,
      %begin <= 1, %begin < %end <= %span) {
    dspk.draw %active from 0 to %N - 1
    dspk.draw %component from 0 to 3
    dspk.draw %weights from 0 to 9
  }
  dspk.parallel (%slice < %S, %tile < %TQ) {
    %squares = dspk.scratch real[64, 64]
    dspk.parallel (%q < 64) where (%begin == 0) {
      %weights[%slice, 64 * %tile + %q] edge drop = inf
      %targets[%slice, 64 * %tile + %q] edge drop = %active[64 * %tile + %q] edge zero
    }
    dspk.loop (%step < min(%end, %T - %slice * %span) - %begin) {
      %t = %slice * %span + %begin + %step
      %count = min(%N - 64 * %t, 64)
      @tile_distances(%queries, %tile, %points, %t, %count, %squares)
      dspk.parallel (%q < 64) {
        %slot = 64 * %tile + %q
        %own = %active[%slot] edge zero
        %ownCore, %root = %core[%own], %component[%own]
        %least, %to = %weights[%slice, %slot] edge zero, %targets[%slice, %slot] edge zero
        dspk.loop (%other < %count) {
          %point = 64 * %t + %other
          %reach = @reach(%squares[%other, %q], %ownCore, %core[%point])
          %wins = %component[%point] != %root and %reach < %least
          %least, %to = %wins ? (%reach, i32(%point)) : (%least, %to)
        }
        %weights[%slice, %slot] edge drop, %targets[%slice, %slot] edge drop = %least, %to
      }
    }
  }
}

// Components only grow, so a scan's result also bounds all later ones.
dspk.kernel @settle_scans(%active: in i64[%Q], %weights: in real[%S, %Q], %targets: in i32[%S, %Q],
    %component: in i32[%N], %bound: inout real[%N], %target: inout i32[%N], %weight: inout real[%N],
    %isSettled: inout u8[%N], %lightest: inout bits[%N]) plain {
  dspk.inputs (1 <= %S, %Q <= %N) {
    dspk.draw %active from 0 to %N - 1 distinct
    dspk.draw %component from 0 to %N - 1
  }
  dspk.parallel (%q < %Q) {
    %i = %active[%q]
    %least, %best = argmin (%slice < %S) %weights[%slice, %q]
    %weight[%i], %target[%i] = %least, %targets[%best, %q]
    %bound[%i], %isSettled[%i] = %least, true
    dspk.accumulate min @weight_key(%least), %lightest[%component[%i]]
  }
}

// Of a component's lightest edges, the first: lower index * 2^32 + higher index.
dspk.kernel @choose_edges(%component: in i32[%N], %target: in i32[%N], %weight: in real[%N],
    %lightest: in bits[%N], %chosen: inout i64[%N]) plain {
  dspk.inputs {
    dspk.draw %component, %target from 0 to %N - 1
    dspk.draw %weight from 0 to 2 by 2
    dspk.draw %chosen
    dspk.loop %lightest[%n] = @weight_key(%weight[%n])
  }
  dspk.parallel (%i < %N) {
    %root, %j, %own = %component[%i], %target[%i], %weight[%i]
    dspk.accumulate min i64(min(%i, %j)) << 32 | max(%i, %j), %chosen[%root]
        where (@weight_key(%own) == %lightest[%root], %own < inf)
  }
}

// Each root joins the component at the other end of its edge, unless that chose the same edge and
// has the higher root. A point stops being a root only once, so it has the tree's slot for that
// edge.
dspk.kernel @join_components(%component: in i32[%N], %lightest: in bits[%N], %chosen: in i64[%N],
    %parent: out i32[%N], %edges: inout i64[%N], %lengths: inout real[%N],
    %joined: inout i32[]) plain {
  dspk.inputs {
    dspk.loop (%n < %N) {
      %low = 4294967296 * (%n floordiv 2)
      dspk.draw %chosen[%n] from %low to %low + %N - 1
      dspk.draw %component[%n] from %n - %n mod 2 to %n
      %lightest[%n] = @weight_key(%lengths[%N - 1 - %n])
    }
    %chosen[%N - 1] = highest(i64)
  }
  dspk.parallel (%i < %N) {
    %root, %edge = %component[%i], %chosen[%i]
    %low, %high = %edge >> 32, i32(%edge)
    // A point that chose no edge has neither end.
    %other = index(%component[%low] edge zero) + %component[%high] edge zero - %i
    %isMutual = %chosen[%other] edge zero == %edge
    %joins = %root == %i and %high >= 0 and not (%isMutual and %i < %other)
    %parent[%i] = %joins ? %other : %root
    if (%joins) {
      %edges[%i], %lengths[%i] = %edge, from_key(%lightest[%i], real)
      dspk.accumulate add 1, %joined[]
    }
  }
}

// Each launch makes the paths to the roots `hops` times shorter.
dspk.kernel @shorten_paths(%parent: in i32[%N], %ancestor: out i32[%N], %hops: index) plain {
  dspk.inputs { dspk.draw %parent from 0 to %N - 1 }
  dspk.parallel (%i < %N) {
    %at, %climbs = %i, true
    dspk.loop (%hop < %hops) while (%climbs) { %at, %climbs = %parent[%at], %parent[%at] != %at }
    %ancestor[%i] = %at
  }
}
