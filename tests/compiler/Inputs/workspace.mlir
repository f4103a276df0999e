// Scratch that the launch sizes, or that no fast memory holds.

// Private scratch: each window's median, by counting ranks.
dspk.kernel @medians(%x: in real[%T], %y: out real[%T - %K + 1], %K: index)
    fast any() fast five(%K = 5) {
  dspk.require (1 <= %K)
  dspk.parallel (%t < %T - %K + 1) {
    %window = dspk.scratch real[%K]
    %sorted = dspk.scratch real[%K]
    dspk.loop (%k < %K) {
      %v = dspk.load %x[%t + %k]
      dspk.store %v, %window[%k]
    }
    dspk.loop (%i < %K) {
      %v = dspk.load %window[%i]
      %rank = dspk.reduce add (%j < %K) {
        %other = dspk.load %window[%j]
        %below = dspk.compare lt %other, %v
        %equal = dspk.compare eq %other, %v
        %earlier = dspk.test (%j < %i)
        %tied = arith.andi %equal, %earlier : i1
        %before = arith.ori %below, %tied : i1
        %count = dspk.cast %before to i32
        dspk.yield %count
      }
      %place = dspk.cast %rank to index
      dspk.store %v, %sorted[%place]
    }
    %median = dspk.load %sorted[%K floordiv 2]
    dspk.store %median, %y[%t]
  }
}

// A team's scratch: each row, reversed.
dspk.kernel @reverse(%x: in complex[%R, %N], %y: out complex[%R, %N]) {
  dspk.parallel (%r < %R) {
    %row = dspk.scratch complex[%N]
    dspk.parallel (%n < %N) {
      %re, %im = dspk.load %x[%r, %n]
      dspk.store %re, %im, %row[%n]
    }
    dspk.parallel (%n < %N) {
      %re, %im = dspk.load %row[%N - 1 - %n]
      dspk.store %re, %im, %y[%r, %n]
    }
  }
}

// The same through constant scratch: one array past a GPU's fast memory, and
// one past any stack.
dspk.kernel @copy(%x: in f32[%R, %N], %y: out f32[%R, %N]) {
  dspk.require (%N <= 20000)
  dspk.parallel (%r < %R) {
    %large = dspk.scratch f32[20000]
    %huge = dspk.scratch f32[20000, 16]
    dspk.parallel (%n < %N) {
      %v = dspk.load %x[%r, %n]
      dspk.store %v, %large[%N - 1 - %n]
    }
    dspk.parallel (%n < %N) {
      %v = dspk.load %large[%n]
      dspk.store %v, %huge[%n, %n mod 16]
    }
    dspk.parallel (%n < %N) {
      %v = dspk.load %huge[%N - 1 - %n, (%N - 1 - %n) mod 16]
      dspk.store %v, %y[%r, %n]
    }
  }
}

// Any k.
dspk.kernel @least(%x: in real[%R, %N], %y: out real[%R, %K], %K: index) {
  dspk.parallel (%r < %R) {
    %values = dspk.scratch real[%K]
    %indices = dspk.scratch i32[%K]
    dspk.reduce smallest (%n < %N) into %values, %indices {
      %v = dspk.load %x[%r, %n]
      dspk.yield %v
    }
    dspk.loop (%k < %K) {
      %v = dspk.load %values[%k]
      dspk.store %v, %y[%r, %k]
    }
  }
}

// Scratch whose size no array limits.
dspk.kernel @corner(%x: in f32[%N], %y: out f32[%N], %K: index) {
  dspk.parallel (%n < %N) {
    %square = dspk.scratch f32[%K, %K]
    %v = dspk.load %x[%n]
    dspk.store %v, %square[%K - 1, %K - 1] edge drop
    %kept = dspk.load %square[%K - 1, %K - 1] edge zero
    dspk.store %kept, %y[%n]
  }
}
