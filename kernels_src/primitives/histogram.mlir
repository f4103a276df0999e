// Counts and weights by bin. A bin that the result lacks is ignored.

dspk.import "order_functions.mlir"

// Each chunk of 256 G elements counts the first 4096 bins in scratch, and adds them to `counts`
// once; the other bins go there directly.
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

// Where few teams run at once, each counts a part of `x` into a row of its own, without atomics.
dspk.kernel @count_apart<integer: u8 | i16 | u16 | i32 | i64>(%x: in integer[%N],
    %counts: inout i64[%P, %B]) plain {
  dspk.inputs { dspk.draw %x from 0 to %B }
  dspk.parallel (%part < %P) {
    %length = %N ceildiv %P
    dspk.parallel (%once < 1) {
      dspk.loop (%i < min(%length, %N - %part * %length)) {
        %bin = index(%x[%part * %length + %i])
        if (0 <= %bin, %bin < %B) { %counts[%part, %bin] += 1 }
      }
    }
  }
}

// Runs of 256 elements take turns among the rows of `sums`, so that fewer meet in one bin.
dspk.kernel @weigh_values<integer: i32 | i64>(%x: in integer[%N], %weights: in real[%N],
    %sums: inout f64[%P, %B]) plain {
  dspk.require (1 <= %P)
  dspk.inputs { dspk.draw %x from -1 to %B }
  dspk.parallel (%run < %N ceildiv 256) {
    %part = %run mod %P
    dspk.parallel (%i < min(256, %N - 256 * %run)) {
      %n = 256 * %run + %i
      dspk.accumulate add f64(%weights[%n]), %sums[%part, %x[%n]] edge drop
    }
  }
}
dspk.example @weigh_values(%x = [1, 0, 1], %weights = [2, 3, 4], %sums = [[0, 0]])
    -> (%sums = [[3, 6]])

// Each bin holds its lower edge, and the last its upper edge too. Outside them this gives -1. If
// the edges are evenly spaced, `scale` is the bins in a unit from `origin` on, and leaves two to
// choose from. If it is 0, a binary search finds the bin.
dspk.func @bin_of(%value, %edges, %B, %origin, %scale) {
  %low = i32(0)
  if (%scale > 0) {
    %guess = i32(@smaller(@larger((%value - %origin) * %scale + 0.5, 0), real(%B - 1)))
    %low = %guess - i32(%value < %edges[%guess] edge clamp)
  } else {
    %span = i32(%B)
    dspk.loop (%step < 32) while (%span > 1) {
      %half = %span >> 1
      %low = %value >= %edges[%low + %half] edge clamp ? %low + %half : %low
      %span -= %half
    }
  }
  dspk.yield %edges[0] <= %value <= %edges[%B] ? %low : -1
}

dspk.kernel @count_between<sample: real | i16>(%x: in sample[%N], %edges: in real[%B + 1],
    %counts: inout i64[%B], %G: index, %origin: real = 0.0, %scale: real = 0.0) {
  dspk.require (1 <= %B <= 1073741824, 1 <= %G <= 65536)
  dspk.inputs (%G <= 2, %B <= 8192) {
    dspk.loop %edges[%e] { dspk.draw %edges[%e] from 2 * %e to 2 * %e + 1 }
    dspk.draw %x from -1 to 2 * %B + 2
    dspk.draw %scale from 0 to 0
  }
  dspk.inputs (%G <= 2, 4200 <= %B <= 8192) {
    dspk.loop %edges[%e] = %e
    dspk.draw %x from 4000 to %B
    dspk.draw %origin from 0 to 0
    dspk.draw %scale from 1 to 1
  }
  dspk.parallel (%chunk < %N ceildiv (256 * %G)) {
    @count_chunk(%x, %counts, %G, %chunk,
        (%value) -> index(@bin_of(real(%value), %edges, %B, %origin, %scale)))
  }
}

dspk.kernel @find_bins<sample: real | i16>(%x: in sample[%N], %edges: in real[%B + 1],
    %bins: out i32[%N], %origin: real = 0.0, %scale: real = 0.0) {
  dspk.require (1 <= %B <= 1073741824)
  dspk.inputs { dspk.draw %scale from 0 to 0 }
  dspk.parallel %bins[%n] = @bin_of(real(%x[%n]), %edges, %B, %origin, %scale)
}
dspk.example @find_bins(%x = [0, 1, 4, 5], %edges = [0, 1, 4])
    -> (%bins = [0, 1, 1, -1])
