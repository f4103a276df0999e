// Detection by universal templates. `correlations` holds each channel's correlation with K shapes.
// A centre lists N channels, and has an envelope of unit norm over them for each size; the sizes
// come in G groups of five.

dspk.func @greater_magnitude(%sofar, %value) = abs(%value) > %sofar ? abs(%value) : %sofar

dspk.kernel @greatest_energies(%correlations: in f32[%K, %C, %T], %energies: out f32[%C, %T]) {
  dspk.parallel %energies[%c, %t] {
    %most = f32(0)
    dspk.loop (%k < %K) { %most = @greater_magnitude(%most, %correlations[%k, %c, %t] ** 2) }
    %energies[%c, %t] = %most
  }
}

// The greatest magnitude of any shape's response at any size, or `least` if that is more. Its
// square is at most the listed channels' energy, so most places need not be computed. The slack
// allows for rounding.
dspk.kernel @universal_responses(%correlations: in f32[%K, %C, %T], %energies: in f32[%C, %T],
    %listed: in i32[%M, %N], %envelopes: in f32[%M, %G, %N, 5], %responses: out f32[%M, %T],
    %least: f32) {
  dspk.inputs { dspk.draw %listed from 0 to %C - 1 }
  dspk.parallel %responses[%m, %t] {
    %most, %slack = %least, 0.999
    if ((sum (%i < %N) %energies[%listed[%m, %i], %t]) >= %least ** 2 * %slack) {
      dspk.loop (%g < %G, %k < %K) {
        %a0, %a1, %a2, %a3, %a4 = sum (%n < %N) {
          %term = (%size) -> %envelopes[%m, %g, %n, %size] * %correlations[%k, %listed[%m, %n], %t]
          dspk.yield %term(0), %term(1), %term(2), %term(3), %term(4)
        }
        %most = @greater_magnitude(@greater_magnitude(@greater_magnitude(%most, %a0), %a1), %a2)
        %most = @greater_magnitude(@greater_magnitude(%most, %a3), %a4)
      }
    }
    %responses[%m, %t] = %most
  }
}

// The mean height of a spike's channels, weighted by their share in its best response.
// `correlations` holds those of its listed channels, at its time.
dspk.kernel @spike_depths(%correlations: in f32[%S, %N, %K], %centres: in i64[%S],
    %listed: in i32[%M, %N], %envelopes: in f32[%M, %G, %N, 5], %heights: in f32[%C],
    %depths: out f32[%S]) plain {
  dspk.inputs (1 <= %K) { dspk.draw %centres from 0 to %M - 1  dspk.draw %listed from 0 to %C - 1 }
  dspk.parallel (%s < %S) {
    %m, %best, %shape = %centres[%s], f32(0), 0
    dspk.loop (%i < 5 * %G * %K) {
      %size, %k = %i floordiv %K, %i mod %K
      %response = sum (%n < %N)
          %envelopes[%m, %size floordiv 5, %n, %size mod 5] * %correlations[%s, %n, %k]
      %best, %shape = abs(%response) > abs(%best) ? (%response, %k) : (%best, %shape)
    }
    %moment, %mass = sum (%j < %N) {
      %weight = max(%correlations[%s, %j, %shape] * %best, 0)
      dspk.yield %weight * %heights[%listed[%m, %j]], %weight
    }
    %depths[%s] = %moment / %mass
  }
}
