// The states of a backward pass at the starts of K segments of a signal, given the last row of
// `states`, which lies beyond them. From rest, each segment would end in its row of `own`, and
// `transition` takes a state through one that is all zeros.
dspk.kernel @carry_backward(%own: in real[%K, %N, %C], %transition: in real[%N, %N],
    %states: inout real[%K + 1, %N, %C]) plain {
  dspk.inputs { dspk.draw %transition from -0.01 to 0.01 }
  dspk.parallel (%c < %C) {
    dspk.loop (%i < %K, %n < %N) {
      %k = %K - 1 - %i
      %carried = sum (%m < %N) %transition[%n, %m] * %states[%k + 1, %m, %c]
      %states[%k, %n, %c] = %own[%k, %n, %c] + %carried
    }
  }
}

dspk.example @carry_backward(%own = [[[1]], [[2]]], %transition = [[0.5]],
    %states = [[[0]], [[0]], [[8]]]) -> (%states = [[[4]], [[6]], [[8]]])
