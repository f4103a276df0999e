// Copies a time-major window to y, with a straight line across each gap: a run of NaN or infinite
// samples. One at the window's start takes the value after it, and one at its end the value before
// it if the signal `ends` there. Otherwise that gap stays open, and is copied as it is.
//
// Each gap is the work of its first sample. For each channel, `reaches` takes the distance from the
// window's end back to the gap that stays open, and back to the first that is longer than `limit`.
//
// If the columns are `paired`, as the parts of complex samples are, a gap in one is a gap in both.
dspk.kernel @bridge_gaps(%x: in real[%T, %C], %y: out real[%T, %C], %reaches: inout i32[2, %C],
    %limit: index, %ends: index, %paired: index = 0) plain {
  dspk.inputs (%ends <= 1, %paired <= 1)
  dspk.parallel (%t < %T, %c < %C) {
    %partner = %c + %paired * (1 - 2 * (%c mod 2))
    %isSound = (%at, %column) -> isfinite(%x[%at, %column] edge zero)
    %isMissing = (%at) -> not (%isSound(%at, %c) and %isSound(%at, %partner))
    %y[%t, %c] where (not %isMissing(%t)) = %x[%t, %c]
    if (%isMissing(%t) and not %isMissing(%t - 1)) {
      %length = 0
      dspk.loop (%i < %T - %t) while (%isMissing(%t + %length)) { %length += 1 }
      %before, %after = %x[%t - 1, %c] edge clamp, %x[%t + %length, %c] edge clamp
      %isLast = %t + %length == %T
      %left, %right = %t > 0 ? %before : %after, %isLast ? %before : %after
      dspk.loop (%k < %length) {
        %line = fma(%right - %left, (%k + 1) / (%length + 1), %left)
        %y[%t + %k, %c] = %isLast and %ends == 0 ? %x[%t, %c] : %line
      }
      dspk.accumulate max %T - %t, %reaches[0, %c] where (%isLast)
      dspk.accumulate max %T - %t, %reaches[1, %c] where (%length > %limit)
    }
  }
}

dspk.example @bridge_gaps(%x = [[nan], [1], [nan], [inf], [7], [nan]], %reaches = [[0], [0]],
    %limit = 1, %ends = 1) -> (%y = [[1], [1], [3], [5], [7], [7]], %reaches = [[1], [4]])
