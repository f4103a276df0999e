// A spike's features: the P components of its waveform on each of the N channels
// that its anchor lists.

dspk.import "table_functions.mlir"

dspk.kernel @normalize_clips(%clips: inout f32[%S, %L]) plain {
  dspk.parallel (%s < %S) {
    %square = dspk.reduce add (%i < %L) {
      %sample = dspk.load %clips[%s, %i]
      %term = arith.mulf %sample, %sample : f32
      dspk.yield %term
    }
    %norm = math.sqrt %square : f32
    dspk.loop (%j < %L) {
      %sample = dspk.load %clips[%s, %j]
      %scaled = arith.divf %sample, %norm : f32
      dspk.store %scaled, %clips[%s, %j]
    }
  }
}

// A spike's waveform starts `offset` after its time.
dspk.kernel @project_spikes(%x: in f32[%C, %T], %basis: in f32[%P, %L],
                            %times: in i64[%S], %anchors: in i64[%S],
                            %listed: in i32[%A, %N], %features: out f32[%S, %N, %P],
                            %offset: index) {
  dspk.inputs (-9 <= %offset) {
    dspk.draw %times from 0 to %T - 1
    dspk.draw %anchors from 0 to %A - 1
    dspk.draw %listed from 0 to %C - 1
  }
  dspk.parallel (%s < %S, %n < %N, %p < %P) {
    %time = dspk.load %times[%s]
    %t = dspk.cast %time to index
    %anchor = dspk.load %anchors[%s]
    %a = dspk.cast %anchor to index
    %c = dspk.call @listed(%listed, %a, %n) -> index
    %feature = dspk.reduce add (%j < %L) {
      %weight = dspk.load %basis[%p, %j]
      %sample = dspk.load %x[%c, %t + %offset + %j] edge zero
      %term = arith.mulf %weight, %sample : f32
      dspk.yield %term
    }
    dspk.store %feature, %features[%s, %n, %p]
  }
}

// Adds to features of a residual the template that each spike took from it.
dspk.kernel @restore_features(%features: inout f32[%S, %F], %anchors: in i64[%S],
                              %scales: in f32[%S], %templates: in f32[%A, %F]) plain {
  dspk.inputs { dspk.draw %anchors from 0 to %A - 1 }
  dspk.parallel (%s < %S, %f < %F) {
    %anchor = dspk.load %anchors[%s]
    %a = dspk.cast %anchor to index
    %scale = dspk.load %scales[%s]
    %weight = dspk.load %templates[%a, %f]
    %rest = dspk.load %features[%s, %f]
    %whole = math.fma %scale, %weight, %rest : f32
    dspk.store %whole, %features[%s, %f]
  }
}

// Lays features on W channels. `places` is the place in an anchor's list of each
// of those, or -1.
dspk.kernel @lay_features(%features: in f32[%S, %N, %P], %anchors: in i32[%S],
                          %places: in i32[%A, %W], %vectors: out f32[%S, %W, %P]) plain {
  dspk.inputs {
    dspk.draw %anchors from 0 to %A - 1
    dspk.draw %places from -1 to %N - 1
  }
  dspk.parallel (%s < %S, %w < %W, %p < %P) {
    %a = dspk.call @at(%anchors, %s) -> index
    %n = dspk.call @listed(%places, %a, %w) -> index
    %feature = dspk.load %features[%s, %n, %p] edge zero
    dspk.store %feature, %vectors[%s, %w, %p]
  }
}

// Sums the vectors that `order` names between consecutive `bounds`. Runs of 256
// keep the error of a long sum small.
dspk.kernel @sum_clusters(%vectors: in f32[%S, %D], %order: in i64[%S],
                          %bounds: in i32[%J + 1], %sums: out f32[%J, %D]) plain {
  dspk.inputs {
    dspk.call @draw_bounds(%bounds, %S)
    dspk.draw %order from 0 to %S - 1 distinct
  }
  dspk.parallel (%j < %J, %d < %D) {
    %first = dspk.call @at(%bounds, %j) -> index
    %end = dspk.call @at(%bounds, %j + 1) -> index
    %sum = dspk.reduce add (%run < (%end - %first) ceildiv 256) {
      %part = dspk.reduce add (%i < min(256, %end - %first - 256 * %run)) {
        %member = dspk.load %order[%first + 256 * %run + %i]
        %s = dspk.cast %member to index
        %term = dspk.load %vectors[%s, %d]
        dspk.yield %term
      }
      dspk.yield %part
    }
    dspk.store %sum, %sums[%j, %d]
  }
}

// Multiplies each spike's components by its cluster's matrix.
dspk.kernel @shift_features(%features: in f32[%S, %N, %P], %clusters: in i32[%S],
                            %shifts: in f32[%J, %P, %P],
                            %shifted: out f32[%S, %N, %P]) plain {
  dspk.inputs { dspk.draw %clusters from 0 to %J - 1 }
  dspk.parallel (%s < %S, %n < %N, %q < %P) {
    %j = dspk.call @at(%clusters, %s) -> index
    %sum = dspk.reduce add (%p < %P) {
      %feature = dspk.load %features[%s, %n, %p]
      %weight = dspk.load %shifts[%j, %p, %q]
      %term = arith.mulf %feature, %weight : f32
      dspk.yield %term
    }
    dspk.store %sum, %shifted[%s, %n, %q]
  }
}

// The norm of the features, and their centre of mass. A row of `places` is a
// listed channel's x, its y, and 1 if it counts or else 0.
dspk.kernel @measure_spikes(%features: in f32[%S, %N, %P], %anchors: in i32[%S],
                            %places: in f32[%A, %N, 3], %amplitudes: out f32[%S],
                            %positions: out f32[%S, 2]) plain {
  dspk.inputs {
    dspk.draw %anchors from 0 to %A - 1
    dspk.draw %places from 1 to 9
  }
  dspk.parallel (%s < %S) {
    %a = dspk.call @at(%anchors, %s) -> index
    %energy, %mass, %xs, %ys = dspk.reduce add (%n < %N) {
      %square = dspk.reduce add (%p < %P) {
        %feature = dspk.load %features[%s, %n, %p]
        %term = arith.mulf %feature, %feature : f32
        dspk.yield %term
      }
      %norm = math.sqrt %square : f32
      %x = dspk.load %places[%a, %n, 0]
      %y = dspk.load %places[%a, %n, 1]
      %counts = dspk.load %places[%a, %n, 2]
      %weight = arith.mulf %norm, %counts : f32
      %wx = arith.mulf %weight, %x : f32
      %wy = arith.mulf %weight, %y : f32
      dspk.yield %square, %weight, %wx, %wy
    }
    %amplitude = math.sqrt %energy : f32
    %x = arith.divf %xs, %mass : f32
    %y = arith.divf %ys, %mass : f32
    dspk.store %amplitude, %amplitudes[%s]
    dspk.store %x, %positions[%s, 0]
    dspk.store %y, %positions[%s, 1]
  }
}

// Moves features from the channels of a spike's anchor to those of its unit.
dspk.kernel @relist_features(%features: in f32[%S, %N, %P], %anchors: in i32[%S],
                             %units: in i32[%S], %ofAnchors: in i32[%A, %N],
                             %ofUnits: in i32[%J, %N],
                             %relisted: out f32[%S, %P, %N]) plain {
  dspk.inputs {
    dspk.draw %anchors from 0 to %A - 1
    dspk.draw %units from 0 to %J - 1
    dspk.draw %ofAnchors from 0 to %N
    dspk.draw %ofUnits from 0 to %N
  }
  dspk.parallel (%s < %S, %n < %N) {
    %a = dspk.call @at(%anchors, %s) -> index
    %j = dspk.call @at(%units, %s) -> index
    %wanted = dspk.call @listed(%ofUnits, %j, %n) -> index
    %none = dspk.index -1
    %source = dspk.loop (%i < %N) carry (%found = %none) {
      %c = dspk.call @listed(%ofAnchors, %a, %i) -> index
      %matches = dspk.test (%c == %wanted)
      %next = arith.select %matches, %i, %found : index
      dspk.yield %next
    }
    dspk.loop (%p < %P) {
      %feature = dspk.load %features[%s, %source, %p] edge zero
      dspk.store %feature, %relisted[%s, %p, %n]
    }
  }
}
