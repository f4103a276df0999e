// Labels on the bipartite graph that links each point to its nearest landmarks.
// Both kinds are known by their slots. A label scores its votes times the
// problem's links, less the voter's degree times the label's members on the
// other side; in integers, so that ties are exact and go to the lowest label.
//
// `votes` counts, for each label and landmark, the points that link to it.

dspk.import "tile_functions.mlir"

dspk.func @score(%votes: i32, %links: i32, %degree: i32, %members: i32) -> i64 {
  %a = dspk.cast %votes to i64
  %b = dspk.cast %links to i64
  %c = dspk.cast %degree to i64
  %d = dspk.cast %members to i64
  %reward = arith.muli %a, %b : i64
  %penalty = arith.muli %c, %d : i64
  %score = arith.subi %reward, %penalty : i64
  dspk.yield %score
}

// Turns positions among a problem's landmarks into slots, and counts what the
// seeded labels give. `rows` has each landmark's row, by slot. A link from a
// point to itself votes, but has no degree.
dspk.kernel @link_landmarks(%tiles: in i32[%T, 3], %landmarkProblems: in i32[%P, 3],
                            %rows: in i64[%L], %labels: in i32[64 * %T],
                            %neighbors: inout i32[%K, 64 * %T],
                            %pointDegrees: out i32[64 * %T], %degrees: inout i32[%L],
                            %links: inout i32[%P], %votes: inout i32[%G, %L],
                            %points: inout i32[%P, %G]) plain {
  dspk.inputs (1 <= %P, %P <= %T, %L == 64 * %P) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%landmarkProblems, %P, %G)
    dspk.draw %labels from 0 to %G - 1
    dspk.draw %neighbors from -1 to 63
  }
  dspk.parallel (%tile < %T, %q < 64) {
    %slot = dspk.index 64 * %tile + %q
    %first = dspk.call @entry(%tiles, %tile, 0) -> index
    %count = dspk.call @entry(%tiles, %tile, 1) -> index
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %base = dspk.call @entry(%landmarkProblems, %problem, 0) -> index
    %label = dspk.call @lookup(%labels, %slot) -> index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %degree = dspk.loop (%rank < %K) carry (%sum = %zero) {
      %stored = dspk.load %neighbors[%rank, %slot]
      %position = dspk.cast %stored to index
      %exists = dspk.test (%q < %count, %position >= 0)
      %own = dspk.index 64 * %base + %position
      %none = dspk.index -1
      %landmark = arith.select %exists, %own, %none : index
      %link = dspk.cast %landmark to i32
      dspk.store %link, %neighbors[%rank, %slot]
      dspk.accumulate add %one, %votes[%label, %landmark] where (%exists == 1)
      %wide = dspk.load %rows[%landmark] edge zero
      %row = dspk.cast %wide to index
      %isSelf = dspk.test (%row == %first + %q)
      %counts = dspk.test (%exists - %isSelf == 1)
      %term = dspk.cast %counts to i32
      dspk.accumulate add %term, %degrees[%landmark] where (%counts == 1)
      %next = arith.addi %sum, %term : i32
      dspk.yield %next
    }
    dspk.store %degree, %pointDegrees[%slot]
    dspk.accumulate add %degree, %links[%problem]
    dspk.accumulate add %one, %points[%problem, %label] where (%q < %count)
  }
}

// `labels` starts as -1. With `usedOnly`, labels that no point has do not compete.
dspk.kernel @label_landmarks(%tiles: in i32[%T, 3], %problems: in i32[%P, 3],
                             %degrees: in i32[64 * %T], %links: in i32[%P],
                             %votes: in i32[%G, 64 * %T], %points: in i32[%P, %G],
                             %labels: inout i32[64 * %T], %landmarks: inout i32[%P, %G],
                             %usedOnly: index) plain {
  dspk.inputs (1 <= %P, %P <= %T, %usedOnly <= 1) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%problems, %T, %G)
    dspk.draw %labels from -1 to %G - 1
    dspk.draw %points from 0 to 9
  }
  dspk.parallel (%tile < %T, %q < 64) {
    %slot = dspk.index 64 * %tile + %q
    %count = dspk.call @entry(%tiles, %tile, 1) -> index
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %seeds = dspk.call @entry(%problems, %problem, 2) -> index
    %degree = dspk.load %degrees[%slot]
    %total = dspk.load %links[%problem]
    %best, %label = dspk.reduce argmax (%g < min(%seeds, %G)) {
      %for = dspk.load %votes[%g, %slot]
      %members = dspk.load %points[%problem, %g]
      %score = dspk.call @score(%for, %total, %degree, %members) -> i64
      %size = dspk.cast %members to index
      %competes = dspk.test (%size >= %usedOnly)
      %lowest = dspk.limit min : i64
      %term = arith.select %competes, %score, %lowest : i64
      dspk.yield %term
    }
    %old = dspk.call @lookup(%labels, %slot) -> index
    %differs = dspk.compare ne %old, %label
    %moves = dspk.test (%differs == 1, %q < %count)
    scf.if %moves {
      %one = arith.constant 1 : i32
      %less = arith.constant -1 : i32
      %stored = dspk.cast %label to i32
      dspk.store %stored, %labels[%slot]
      dspk.accumulate add %less, %landmarks[%problem, %old] where (%old >= 0)
      dspk.accumulate add %one, %landmarks[%problem, %label]
    }
  }
}

// Only the labels of a point's landmarks have votes. Of the others, none can
// beat the one with the fewest landmarks.
dspk.kernel @label_points(%tiles: in i32[%T, 3], %problems: in i32[%P, 3],
                          %neighbors: in i32[%K, 64 * %T], %degrees: in i32[64 * %T],
                          %links: in i32[%P], %landmarkLabels: in i32[%L],
                          %landmarks: in i32[%P, %G], %labels: inout i32[64 * %T],
                          %votes: inout i32[%G, %L], %points: inout i32[%P, %G],
                          %changed: inout i32[]) plain {
  dspk.require (%K <= 32)
  dspk.inputs (1 <= %P, %P <= %T) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.call @draw_problems(%problems, %T, %G)
    dspk.draw %labels from 0 to %G - 1
    dspk.draw %landmarkLabels from 0 to %G - 1
    dspk.draw %neighbors from -1 to %L - 1
  }
  dspk.parallel (%tile < %T) {
    %count = dspk.call @entry(%tiles, %tile, 1) -> index
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %seeds = dspk.call @entry(%problems, %problem, 2) -> index
    %total = dspk.load %links[%problem]
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %less = arith.constant -1 : i32
    %fewest, %rarest = dspk.reduce argmin (%g < min(%seeds, %G)) {
      %members = dspk.load %landmarks[%problem, %g]
      dspk.yield %members
    }
    dspk.parallel (%q < min(%count, 64)) {
      %slot = dspk.index 64 * %tile + %q
      %near = dspk.scratch i32[32]
      dspk.loop (%rank < min(%K, 32)) {
        %link = dspk.load %neighbors[%rank, %slot]
        %landmark = dspk.cast %link to index
        %exists = dspk.test (%landmark >= 0)
        %stored = dspk.load %landmarkLabels[%landmark] edge zero
        %label = arith.select %exists, %stored, %less : i32
        dspk.store %label, %near[%rank]
      }
      %degree = dspk.load %degrees[%slot]
      %floor = dspk.call @score(%zero, %total, %degree, %fewest) -> i64
      %top, %label = dspk.loop (%rank < min(%K, 32)) carry (%best = %floor, %held = %rarest) {
        %stored = dspk.load %near[%rank]
        %for = dspk.reduce add (%other < min(%K, 32)) {
          %peer = dspk.load %near[%other]
          %agrees = dspk.compare eq %peer, %stored
          %term = dspk.cast %agrees to i32
          dspk.yield %term
        }
        %g = dspk.cast %stored to index
        %members = dspk.load %landmarks[%problem, %g] edge zero
        %score = dspk.call @score(%for, %total, %degree, %members) -> i64
        %isHigher = dspk.compare gt %score, %best
        %isTied = dspk.compare eq %score, %best
        %isLower = dspk.test (%g < %held)
        %wins = dspk.test (%g >= 0, 2 * %isHigher + %isTied + %isLower >= 2)
        %nextBest = arith.select %wins, %score, %best : i64
        %nextHeld = arith.select %wins, %g, %held : index
        dspk.yield %nextBest, %nextHeld
      }

      %old = dspk.call @lookup(%labels, %slot) -> index
      %moves = dspk.compare ne %old, %label
      scf.if %moves {
        %stored = dspk.cast %label to i32
        dspk.store %stored, %labels[%slot]
        dspk.accumulate max %one, %changed[]
        dspk.accumulate add %less, %points[%problem, %old]
        dspk.accumulate add %one, %points[%problem, %label]
        dspk.loop (%rank < %K) {
          %link = dspk.load %neighbors[%rank, %slot]
          %landmark = dspk.cast %link to index
          dspk.accumulate add %less, %votes[%old, %landmark] where (%landmark >= 0)
          dspk.accumulate add %one, %votes[%label, %landmark] where (%landmark >= 0)
        }
      }
    }
  }
}

// The links from the points of each label to the landmarks of each.
dspk.kernel @count_links(%tiles: in i32[%T, 3], %neighbors: in i32[%K, 64 * %T],
                         %rows: in i64[%L], %labels: in i32[64 * %T],
                         %landmarkLabels: in i32[%L],
                         %between: inout i32[%P, %G, %G]) plain {
  dspk.inputs (1 <= %P, %P <= %T) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.draw %labels from 0 to %G - 1
    dspk.draw %landmarkLabels from 0 to %G - 1
    dspk.draw %neighbors from -1 to %L - 1
  }
  dspk.parallel (%tile < %T, %rank < %K, %q < 64) {
    %slot = dspk.index 64 * %tile + %q
    %first = dspk.call @entry(%tiles, %tile, 0) -> index
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %link = dspk.load %neighbors[%rank, %slot]
    %landmark = dspk.cast %link to index
    %wide = dspk.load %rows[%landmark] edge zero
    %row = dspk.cast %wide to index
    %isSelf = dspk.test (%row == %first + %q)
    %from = dspk.call @lookup(%labels, %slot) -> index
    %label = dspk.load %landmarkLabels[%landmark] edge zero
    %to = dspk.cast %label to index
    %one = arith.constant 1 : i32
    dspk.accumulate add %one, %between[%problem, %from, %to]
        where (%landmark >= 0, %isSelf == 0)
  }
}

// Looks up each point's label in its problem's row of `table`, by row.
dspk.kernel @rename_labels(%tiles: in i32[%T, 3], %labels: in i32[64 * %T],
                           %table: in i32[%P, %G], %renamed: out i32[%N]) plain {
  dspk.inputs (1 <= %P, %P <= %T, %N == 64 * %T) unwritten (%renamed) {
    dspk.call @draw_tiles(%tiles, %P)
    dspk.draw %labels from 0 to %G - 1
  }
  dspk.parallel (%tile < %T, %q < 64) {
    %first = dspk.call @entry(%tiles, %tile, 0) -> index
    %count = dspk.call @entry(%tiles, %tile, 1) -> index
    %problem = dspk.call @entry(%tiles, %tile, 2) -> index
    %label = dspk.call @lookup(%labels, 64 * %tile + %q) -> index
    %name = dspk.load %table[%problem, %label]
    dspk.store %name, %renamed[%first + %q] where (%q < %count)
  }
}

// A histogram on [-2, 2] of each row's projection. The last element of `axis` is
// a constant, and `center` is subtracted first.
dspk.kernel @bin_projections(%x: in real[%N, %D], %center: in real[%D],
                             %axis: in real[%D + 1], %bins: inout i32[%B]) plain {
  dspk.parallel (%i < %N) {
    %dot = dspk.reduce add (%d < %D) {
      %value = dspk.load %x[%i, %d]
      %origin = dspk.load %center[%d]
      %weight = dspk.load %axis[%d]
      %offset = arith.subf %value, %origin : !dspk.real
      %term = arith.mulf %offset, %weight : !dspk.real
      dspk.yield %term
    }
    %constant = dspk.load %axis[%D]
    %projection = arith.addf %dot, %constant : !dspk.real
    %two = arith.constant 2.0 : !dspk.real
    %quarter = arith.constant 0.25 : !dspk.real
    %count = dspk.cast %B to real
    %shifted = arith.addf %projection, %two : !dspk.real
    %share = arith.mulf %shifted, %quarter : !dspk.real
    %place = arith.mulf %share, %count : !dspk.real
    %floor = math.floor %place : !dspk.real
    %bin = dspk.cast %floor to index
    %one = arith.constant 1 : i32
    dspk.accumulate add %one, %bins[%bin] where (0 <= %bin, %bin < %B)
  }
}
