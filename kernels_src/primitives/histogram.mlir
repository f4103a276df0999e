// Counting in chunks of 256 G elements. Each chunk counts the first 4096 bins in scratch, and adds
// them to `counts` once; the other bins go there directly. A bin that `counts` lacks is ignored.
dspk.func @count_chunk(%x: [%N], %counts: [%B], %G, %chunk, %bin_of) {
  %bins = dspk.scratch i32[4096]
  %first = 256 * %G * %chunk
  dspk.parallel (%b < min(%B, 4096)) { %bins[%b] = 0 }
  dspk.parallel (%i < min(256 * %G, %N - %first)) {
    %bin = %bin_of(%x[%first + %i])
    dspk.accumulate add 1, %bins[%bin] edge drop where (%bin < %B)
    if (%bin >= 4096) { dspk.accumulate add 1, %counts[%bin] edge drop }
  }
  dspk.parallel (%b < min(%B, 4096)) {
    dspk.accumulate add %bins[%b], %counts[%b] where (%bins[%b] != 0)
  }
}

dspk.kernel @count_values<integer: i32 | i64>(%x: in integer[%N], %counts: inout i64[%B],
    %G: index) {
  dspk.require (1 <= %G <= 65536)
  dspk.inputs (%G <= 2) { dspk.draw %x from -1 to %B }
  dspk.inputs (%G <= 2, 4096 < %B) { dspk.draw %x from 4000 to %B }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) { @count_chunk(%x, %counts, %G, %chunk, index) }
}
dspk.example @count_values(%x = [2, 0, 2, -1, 3], %counts = [0, 5, 0], %G = 1)
    -> (%counts = [1, 5, 2])

// Each bin holds its lower edge, and the last its upper edge too. A binary search finds it in
// `steps`, with B <= 2^steps.
dspk.kernel @count_between(%x: in real[%N], %edges: in real[%B + 1], %counts: inout i64[%B],
    %steps: index, %G: index) {
  dspk.require (1 <= %B, 1 <= %G <= 65536)
  dspk.inputs (%G <= 2, 13 <= %steps, %B <= 8192) {
    dspk.loop %edges[%e] { dspk.draw %edges[%e] from 2 * %e to 2 * %e + 1 }
    dspk.draw %x from -1 to 2 * %B + 2
  }
  dspk.inputs (%G <= 2, 13 <= %steps, 4200 <= %B <= 8192) {
    dspk.loop %edges[%e] = %e
    dspk.draw %x from 4000 to %B
  }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    %least, %largest = %edges[0], %edges[%B]
    @count_chunk(%x, %counts, %G, %chunk, (%value) -> {
      %low, %span = 0, %B
      dspk.loop (%step < %steps) {
        %half = %span floordiv 2
        %low = %value >= %edges[%low + %half] edge clamp ? %low + %half : %low
        %span -= %half
      }
      dspk.yield %least <= %value <= %largest ? %low : -1
    })
  }
}
