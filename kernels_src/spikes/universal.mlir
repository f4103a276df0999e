// Detection by universal templates. `correlations` holds each channel's
// correlation with K shapes. A centre lists N channels, and has an envelope of
// unit norm over them for each size; the sizes come in G groups of five.

dspk.import "table_functions.mlir"

// The greatest squared correlation over the shapes.
dspk.kernel @greatest_energies(%correlations: in f32[%K, %C, %T],
                               %energies: out f32[%C, %T]) {
  dspk.parallel (%c < %C, %t < %T) {
    %zero = arith.constant 0.0 : f32
    %greatest = dspk.loop (%k < %K) carry (%sofar = %zero) {
      %value = dspk.load %correlations[%k, %c, %t]
      %square = arith.mulf %value, %value : f32
      %next = dspk.call @greater_magnitude(%sofar, %square) -> f32
      dspk.yield %next
    }
    dspk.store %greatest, %energies[%c, %t]
  }
}

dspk.func @greater_magnitude(%sofar: f32, %value: f32) -> f32 {
  %magnitude = math.absf %value : f32
  %exceeds = dspk.compare gt %magnitude, %sofar
  %greater = arith.select %exceeds, %magnitude, %sofar : f32
  dspk.yield %greater
}

dspk.func @enveloped(%envelopes: in f32[%M, %G, %N, 5], %m: index, %g: index,
                     %n: index, %size: index, %value: f32) -> f32 {
  %weight = dspk.load %envelopes[%m, %g, %n, %size]
  %term = arith.mulf %weight, %value : f32
  dspk.yield %term
}

// The greatest magnitude of any shape's response at any size, or `least` if that
// is more. Its square is at most the listed channels' energy, so most places
// need not be computed. The slack allows for rounding.
dspk.kernel @universal_responses(%correlations: in f32[%K, %C, %T],
                                 %energies: in f32[%C, %T], %listed: in i32[%M, %N],
                                 %envelopes: in f32[%M, %G, %N, 5],
                                 %responses: out f32[%M, %T], %least: f32) {
  dspk.inputs { dspk.draw %listed from 0 to %C - 1 }
  dspk.parallel (%m < %M, %t < %T) {
    %energy = dspk.reduce add (%i < %N) {
      %c = dspk.call @listed(%listed, %m, %i) -> index
      %term = dspk.load %energies[%c, %t]
      dspk.yield %term
    }
    %slack = arith.constant 0.999 : f32
    %square = arith.mulf %least, %least : f32
    %floor = arith.mulf %square, %slack : f32
    %matters = dspk.compare ge %energy, %floor
    %response = scf.if %matters -> f32 {
      %overall = dspk.loop (%g < %G) carry (%before = %least) {
        %greatest = dspk.loop (%k < %K) carry (%sofar = %before) {
          %a0, %a1, %a2, %a3, %a4 = dspk.reduce add (%n < %N) {
            %c = dspk.call @listed(%listed, %m, %n) -> index
            %value = dspk.load %correlations[%k, %c, %t]
            %t0 = dspk.call @enveloped(%envelopes, %m, %g, %n, 0, %value) -> f32
            %t1 = dspk.call @enveloped(%envelopes, %m, %g, %n, 1, %value) -> f32
            %t2 = dspk.call @enveloped(%envelopes, %m, %g, %n, 2, %value) -> f32
            %t3 = dspk.call @enveloped(%envelopes, %m, %g, %n, 3, %value) -> f32
            %t4 = dspk.call @enveloped(%envelopes, %m, %g, %n, 4, %value) -> f32
            dspk.yield %t0, %t1, %t2, %t3, %t4
          }
          %r0 = dspk.call @greater_magnitude(%sofar, %a0) -> f32
          %r1 = dspk.call @greater_magnitude(%r0, %a1) -> f32
          %r2 = dspk.call @greater_magnitude(%r1, %a2) -> f32
          %r3 = dspk.call @greater_magnitude(%r2, %a3) -> f32
          %r4 = dspk.call @greater_magnitude(%r3, %a4) -> f32
          dspk.yield %r4
        }
        dspk.yield %greatest
      }
      scf.yield %overall : f32
    } else {
      scf.yield %least : f32
    }
    dspk.store %response, %responses[%m, %t]
  }
}

// The mean height of a spike's channels, weighted by their share in its best
// response. `correlations` holds those of its listed channels, at its time.
dspk.kernel @spike_depths(%correlations: in f32[%S, %N, %K], %centres: in i64[%S],
                          %listed: in i32[%M, %N], %envelopes: in f32[%M, %G, %N, 5],
                          %heights: in f32[%C], %depths: out f32[%S]) plain {
  dspk.inputs (1 <= %K) {
    dspk.draw %centres from 0 to %M - 1
    dspk.draw %listed from 0 to %C - 1
  }
  dspk.parallel (%s < %S) {
    %centre = dspk.load %centres[%s]
    %m = dspk.cast %centre to index
    %zero = arith.constant 0.0 : f32
    %first = dspk.index 0
    %best, %shape = dspk.loop (%i < 5 * %G * %K) carry (%held = %zero, %at = %first) {
      %size = dspk.index %i floordiv %K
      %k = dspk.index %i mod %K
      %response = dspk.reduce add (%n < %N) {
        %value = dspk.load %correlations[%s, %n, %k]
        %term = dspk.call @enveloped(%envelopes, %m, %size floordiv 5, %n, %size mod 5,
                                     %value) -> f32
        dspk.yield %term
      }
      %magnitude = math.absf %response : f32
      %record = math.absf %held : f32
      %wins = dspk.compare gt %magnitude, %record
      %nextHeld = arith.select %wins, %response, %held : f32
      %nextAt = arith.select %wins, %k, %at : index
      dspk.yield %nextHeld, %nextAt
    }
    %moment, %mass = dspk.reduce add (%j < %N) {
      %value = dspk.load %correlations[%s, %j, %shape]
      %aligned = arith.mulf %value, %best : f32
      %weight = arith.maximumf %aligned, %zero : f32
      %c = dspk.call @listed(%listed, %m, %j) -> index
      %height = dspk.load %heights[%c]
      %term = arith.mulf %weight, %height : f32
      dspk.yield %term, %weight
    }
    %depth = arith.divf %moment, %mass : f32
    dspk.store %depth, %depths[%s]
  }
}
