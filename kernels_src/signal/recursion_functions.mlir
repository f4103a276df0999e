// What recursive filters share. They run over time that is cut into B blocks of L.
//
// A filter is linear, so the blocks need not wait for each other. One kernel finds the state in
// which each ends from rest, a scan finds from that the state in which each really ends, and a
// second kernel filters the next from there.
//
// `backward` is 0 or 1: a view cannot reverse an axis of stride 1 and stay fast.

// Calls `step` with each time of a block. It updates the first N values of `state`.
dspk.func @each_time(%L, %backward, %state, %N, %tiny, %step) {
  dspk.loop (%i < %L) {
    %step(%i + %backward * (%L - 1 - 2 * %i))
    // In silence a state would sink to subnormal numbers and stay there, which many CPUs handle a
    // hundred times slower. So every eighth step rounds away what is small beside `tiny`. That is
    // often enough, and folds away once unrolled.
    if (%i mod 8 == 7) { dspk.loop (%n < %N) { %state[%n] = %state[%n] + %tiny - %tiny } }
  }
}

// One level of a scan. The columns of `ends` are the channels of one block after another. If each
// accounts for the blocks of the last `span` columns, and `transition` takes a state through as
// many, then each column of `longer` accounts for four times as many.
dspk.func @carry(%ends: [%N, %I], %transition, %longer, %span, %capacity) {
  dspk.parallel (%i < %I) {
    %state = dspk.scratch typeof(%ends)[%capacity]
    dspk.loop (%n < %N) { %state[%n] = %ends[%n, %i - 3 * %span] edge zero }
    dspk.loop (%hop < 3) unrolled {
      %next = dspk.scratch typeof(%ends)[%capacity]
      dspk.loop (%n < %N) {
        %sum = %ends[%n, %i - (2 - %hop) * %span] edge zero
        dspk.loop (%m < %N) { %sum += %transition[%n, %m] * %state[%m] }
        %next[%n] = %sum
      }
      dspk.loop (%n < %N) { %state[%n] = %next[%n] }
    }
    dspk.loop %longer[%n, %i] = %state[%n]
  }
}
