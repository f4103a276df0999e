// Counting in chunks of 256 G elements. Each chunk counts the first 4096 bins in
// scratch, and adds them to `counts` once; the other bins go there directly.

dspk.func @clear(%bins: out i32[%L], %B: index) {
  %zero = arith.constant 0 : i32
  dspk.parallel (%b < min(%B, %L)) { dspk.store %zero, %bins[%b] }
}

// A bin that `counts` does not have is ignored.
dspk.func @tally(%bins: inout i32[%L], %counts: inout i64[%B], %bin: index) {
  %one = arith.constant 1 : i32
  %wideOne = arith.constant 1 : i64
  dspk.accumulate add %one, %bins[%bin] edge drop where (%bin < %B)
  %isFar = dspk.test (%bin >= %L)
  scf.if %isFar { dspk.accumulate add %wideOne, %counts[%bin] edge drop }
}

dspk.func @flush(%bins: in i32[%L], %counts: inout i64[%B]) {
  %zero = arith.constant 0 : i32
  dspk.parallel (%b < min(%B, %L)) {
    %count = dspk.load %bins[%b]
    %isUsed = dspk.compare ne %count, %zero
    %wide = dspk.cast %count to i64
    dspk.accumulate add %wide, %counts[%b] where (%isUsed == 1)
  }
}

dspk.kernel @count_values<integer: i32 | i64>(
    %x: in integer[%N], %counts: inout i64[%B], %G: index) {
  dspk.require (1 <= %G, %G <= 65536)
  dspk.inputs (%G <= 2) { dspk.draw %x from -1 to %B }
  dspk.inputs (%G <= 2, 4096 < %B) { dspk.draw %x from 4000 to %B }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    %bins = dspk.scratch i32[4096]
    %first = dspk.index 256 * %G * %chunk
    dspk.call @clear(%bins, %B)
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %value = dspk.load %x[%first + %i]
      %bin = dspk.cast %value to index
      dspk.call @tally(%bins, %counts, %bin)
    }
    dspk.call @flush(%bins, %counts)
  }
}

dspk.example @count_values(%x = [2, 0, 2, -1, 3], %counts = [0, 5, 0], %G = 1)
    -> (%counts = [1, 5, 2])

// Each bin holds its lower edge, and the last its upper edge too. A binary
// search finds it in `steps`, with B <= 2^steps.
dspk.kernel @count_between(%x: in real[%N], %edges: in real[%B + 1],
                           %counts: inout i64[%B], %steps: index, %G: index) {
  dspk.require (1 <= %B, 1 <= %G, %G <= 65536)
  dspk.inputs (%G <= 2, 13 <= %steps, %B <= 8192) {
    dspk.loop (%e < %B + 1) { dspk.draw %edges[%e] from 2 * %e to 2 * %e + 1 }
    dspk.draw %x from -1 to 2 * %B + 2
  }
  dspk.inputs (%G <= 2, 13 <= %steps, 4200 <= %B, %B <= 8192) {
    dspk.loop (%e < %B + 1) { dspk.draw %edges[%e] from %e to %e }
    dspk.draw %x from 4000 to %B
  }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    %bins = dspk.scratch i32[4096]
    %first = dspk.index 256 * %G * %chunk
    %least = dspk.load %edges[0]
    %largest = dspk.load %edges[%B]
    %start = arith.constant 0 : index
    %nowhere = arith.constant -1 : index
    dspk.call @clear(%bins, %B)
    dspk.parallel (%i < min(256 * %G, %N - %first)) {
      %value = dspk.load %x[%first + %i]
      %found, %unused = dspk.loop (%step < %steps)
          carry (%low = %start, %span = %B) {
        %half = dspk.index %span floordiv 2
        %middle = dspk.index %low + %half
        %edge = dspk.load %edges[%middle] edge clamp
        %reaches = dspk.compare ge %value, %edge
        %nextLow = arith.select %reaches, %middle, %low : index
        %nextSpan = dspk.index %span - %half
        dspk.yield %nextLow, %nextSpan
      }
      %fromLeast = dspk.compare ge %value, %least
      %toLargest = dspk.compare le %value, %largest
      %inside = arith.andi %fromLeast, %toLargest : i1
      %bin = arith.select %inside, %found, %nowhere : index
      dspk.call @tally(%bins, %counts, %bin)
    }
    dspk.call @flush(%bins, %counts)
  }
}
