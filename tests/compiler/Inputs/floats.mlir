// Floats that iterations accumulate into.

dspk.kernel @histogram(%bin: in i32[%N], %weight: in real[%N], %sums: inout real[%B]) {
  dspk.inputs { dspk.draw %bin from -1 to %B }
  dspk.parallel (%n < %N) {
    %stored = dspk.load %bin[%n]
    %b = dspk.cast %stored to index
    %w = dspk.load %weight[%n]
    dspk.accumulate add %w, %sums[%b] edge drop
  }
}

dspk.kernel @extremes(%bin: in i32[%N], %x: in real[%N], %low: inout real[%B],
                      %high: inout real[%B]) {
  dspk.inputs { dspk.draw %bin from 0 to %B - 1 }
  dspk.parallel (%n < %N) {
    %stored = dspk.load %bin[%n]
    %b = dspk.cast %stored to index
    %v = dspk.load %x[%n]
    dspk.accumulate min %v, %low[%b]
    dspk.accumulate max %v, %high[%b]
  }
}

// Spreads each sample over a square of the grid.
dspk.kernel @grid(%at: in i32[%N, 2], %z: in complex[%N], %taps: in real[%W, %W],
                  %grid: inout complex[%U, %V]) {
  dspk.inputs { dspk.draw %at from -2 to %U }
  dspk.parallel (%n < %N) {
    %row = dspk.load %at[%n, 0]
    %column = dspk.load %at[%n, 1]
    %u = dspk.cast %row to index
    %v = dspk.cast %column to index
    %re, %im = dspk.load %z[%n]
    dspk.loop (%i < %W) {
      dspk.loop (%j < %W) {
        %tap = dspk.load %taps[%i, %j]
        %a = arith.mulf %re, %tap : !dspk.real
        %b = arith.mulf %im, %tap : !dspk.real
        dspk.accumulate add %a, %b, %grid[%u + %i, %v + %j] edge drop
      }
    }
  }
}

// A team's histogram in scratch, and one in its row of an `out` array.
dspk.kernel @rows(%bin: in i32[%R, %N], %weight: in real[%R, %N],
                  %first: out real[%R, %B], %second: out real[%R, %B], %B: index) {
  dspk.inputs { dspk.draw %bin from -1 to %B }
  dspk.parallel (%r < %R) {
    %sums = dspk.scratch real[%B]
    %zero = arith.constant 0.0 : !dspk.real
    dspk.parallel (%b < %B) {
      dspk.store %zero, %sums[%b]
      dspk.store %zero, %second[%r, %b]
    }
    dspk.parallel (%n < %N) {
      %stored = dspk.load %bin[%r, %n]
      %b = dspk.cast %stored to index
      %w = dspk.load %weight[%r, %n]
      dspk.accumulate add %w, %sums[%b] edge drop
      dspk.accumulate add %w, %second[%r, %b] edge drop
    }
    dspk.parallel (%b < %B) {
      %sum = dspk.load %sums[%b]
      dspk.store %sum, %first[%r, %b]
    }
  }
}

// No two iterations meet.
dspk.kernel @columns(%x: in real[%T, %C], %sums: inout real[%C]) {
  dspk.parallel (%c < %C) {
    dspk.loop (%t < %T) {
      %v = dspk.load %x[%t, %c]
      dspk.accumulate add %v, %sums[%c]
    }
  }
}

// All of them do.
dspk.kernel @total(%x: in real[%N], %sum: inout real[]) {
  dspk.parallel (%n < %N) {
    %v = dspk.load %x[%n]
    dspk.accumulate add %v, %sum[]
  }
}

// A reduction that accumulates, into scratch that is stored and read in rounds.
dspk.kernel @peaks(%z: in complex[%R, %N], %y: out real[%R, 3]) {
  dspk.parallel (%r < %R) {
    %sums = dspk.scratch complex[3]
    %least = dspk.scratch real[3]
    %zero = arith.constant 0.0 : !dspk.real
    dspk.parallel (%b < 3) {
      dspk.store %zero, %zero, %sums[%b]
      dspk.store %zero, %least[%b]
    }
    dspk.loop (%round < 2) {
      %total = dspk.reduce add (%n < %N) {
        %re, %im = dspk.load %z[%r, %n]
        dspk.accumulate add %re, %im, %sums[%n mod 3]
        dspk.accumulate min %im, %least[%n mod 3]
        dspk.yield %re
      }
      dspk.parallel (%b < 3) {
        %re, %im = dspk.load %sums[%b]
        %low = dspk.load %least[%b + 1] edge clamp
        dspk.store %im, %total, %sums[%b]
        %sum = arith.addf %re, %low : !dspk.real
        dspk.store %sum, %y[%r, %b]
      }
    }
  }
}
