// The update of Lloyd's algorithm. Points are summed in order, chunk by chunk, as offsets from
// their centre, so that a common offset costs no digits.

// `sums` starts as zeros. Its last column counts, and `changed` becomes 1 if a label differs from
// the one `before`.
dspk.kernel @sum_members(%x: in real[%N, %D], %labels: in i32[%N], %before: in i32[%N],
    %centers: in real[%K, %D], %sums: inout real[%N ceildiv %L, %K, %D + 1], %changed: inout i32[],
    %L: index) {
  dspk.require (1 <= %L)
  dspk.inputs { dspk.draw %labels from 0 to %K - 1 }
  dspk.parallel (%chunk < %N ceildiv %L, %d < %D + 1) {
    %isCount, %differs = %d == %D, false
    dspk.loop (%i < min(%L, %N - %chunk * %L)) {
      %row = %chunk * %L + %i
      %label = index(%labels[%row])
      %offset = %x[%row, %d] edge zero - %centers[%label, %d] edge zero
      %sums[%chunk, %label, %d] += %isCount ? 1 : %offset
      %differs |= %before[%row] != %label
    }
    dspk.accumulate max %differs, %changed[] where (%d == %D)
  }
}

// A centre without members stays. `report` has each one's squared step, and its members.
dspk.kernel @move_centers(%totals: in real[%K, %D + 1], %centers: inout real[%K, %D],
    %report: out real[%K, 2]) plain {
  dspk.parallel (%k < %K) {
    %members, %square = %totals[%k, %D], 0.0
    dspk.loop (%d < %D) {
      %step = %totals[%k, %d] / max(%members, 1)
      %centers[%k, %d] += %step
      %square += %step ** 2
    }
    %report[%k, 0], %report[%k, 1] = %square, %members
  }
}

dspk.kernel @center_distances(%x: in real[%N, %D], %centers: in real[%K, %D],
    %distances: out real[%N, %K]) {
  dspk.parallel %distances[%i, %k] = sqrt(sum (%d < %D) (%x[%i, %d] - %centers[%k, %d]) ** 2)
}
