// Blanking a batch, by the cells of 32 samples of signal/screening.mlir.

dspk.func @is_marked(%marks, %k, %c) = i32(%marks[%k, %c] edge clamp) != 0

// Takes the mean of each channel that has gaps again, without them and the cells beside them.
dspk.kernel @mend_means(%x: in f32[%T, %C], %marks: in u8[%T ceildiv 32, %C],
    %means: inout f32[%C]) {
  dspk.inputs { dspk.draw %marks from 0 to 1 }
  dspk.parallel (%c < %C) {
    %isGap = (%k) -> @is_marked(%marks, %k, %c)
    if ((sum (%k < %T ceildiv 32) i32(%isGap(%k))) > 0) {
      %mean = %means[%c]
      %sum, %count = sum (%j < %T floordiv 32) {
        %isNear, %cell = %isGap(%j - 1) | %isGap(%j + 1) | %isGap(%j), f32(0)
        dspk.loop (%i < 32) { %cell += %x[32 * %j + %i, %c] - %mean }
        dspk.yield %isNear ? (0, 0) : (%cell, f32(32))
      }
      %means[%c] = %mean + %sum / max(%count, 1)
    }
  }
}

// Marks all channels of each cell in which one reaches the threshold.
dspk.kernel @mark_artifacts(%x: in f32[%T, %C], %marks: inout u8[%T ceildiv 32, %C],
    %threshold: f32 = 0.999) {
  dspk.inputs { dspk.draw %marks from 0 to 2 }
  dspk.parallel (%k < %T ceildiv 32) {
    %peak = max (%i < min(32, %T - 32 * %k), %c < %C) abs(%x[32 * %k + %i, %c])
    %least = i32(%peak >= %threshold)
    dspk.parallel %marks[%k, %channel] = max(%marks[%k, %channel], %least)
  }
}

// Zeroes the spoilt cells, and fades those beside them, since an edge would pass for a spike. Cell
// 0 begins at sample `first`. Samples outside the cells share the fate of the nearest.
dspk.kernel @blank_cells(%x: inout f32[%T, %C], %spoilt: in u8[%K, %C], %counts: in i32[%K],
    %first: index, %ringing: index, %quorum: i32 = 9) {
  dspk.require (1 <= %K, 0 <= %first)
  dspk.inputs (%ringing <= 1) { dspk.draw %spoilt from 0 to 1  dspk.draw %counts from 0 to 9 }
  dspk.parallel (%j < %T ceildiv 32 + 1, %c < %C) {
    // Whether a cell is spoilt on this channel, or on `quorum` of them.
    %isSpoilt = (%k) -> @is_marked(%spoilt, %k, %c) | (%counts[%k] edge clamp >= %quorum)
    // The gain where cell k begins. The filter is circular, so what spoils one end of the batch
    // rings through `ringing` cells of the other.
    %gain = (%k) -> {
      %rings = (%k <= %ringing) & %isSpoilt(%K - 1) | (%k >= %K - %ringing) & %isSpoilt(0)
      dspk.yield %isSpoilt(%k - 1) | %isSpoilt(%k) | %rings ? f32(0) : 1
    }
    %k = %j - %first ceildiv 32
    %from, %to = %gain(%k), %gain(%k + 1)
    if (%from * %to < 1) {
      %slope = (%to - %from) * (1 / 32)
      dspk.loop (%i < 32) {
        %t = %first + 32 * %k + %i
        %x[%t, %c] edge drop = %x[%t, %c] edge zero * fma(%slope, %i, %from)
      }
    }
  }
}

// Adds the samples of each channel that blanking has left.
dspk.kernel @count_unblanked(%x: in f32[%T, %C], %counts: inout i64[%C]) {
  dspk.parallel (%part < %T ceildiv 256, %c < %C) {
    %count = sum (%i < min(256, %T - 256 * %part)) i32(%x[256 * %part + %i, %c] != 0)
    dspk.accumulate add %count, %counts[%c]
  }
}
