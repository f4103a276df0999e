// The update of Lloyd's algorithm. Points are summed in order, chunk by chunk,
// as offsets from their centre, so that a common offset costs no digits.

dspk.import "tile_functions.mlir"

// `sums` starts as zeros. Its last column counts, and `changed` becomes 1 if a
// label differs from the one `before`.
dspk.kernel @sum_members(%x: in real[%N, %D], %labels: in i32[%N], %before: in i32[%N],
                         %centers: in real[%K, %D],
                         %sums: inout real[%N ceildiv %L, %K, %D + 1],
                         %changed: inout i32[], %L: index) {
  dspk.require (1 <= %L)
  dspk.inputs { dspk.draw %labels from 0 to %K - 1 }
  dspk.parallel (%chunk < %N ceildiv %L, %d < %D + 1) {
    %one = arith.constant 1.0 : !dspk.real
    %isCount = dspk.test (%d == %D)
    %false = arith.constant false
    %differs = dspk.loop (%i < min(%L, %N - %chunk * %L)) carry (%seen = %false) {
      %row = dspk.index %chunk * %L + %i
      %label = dspk.call @lookup(%labels, %row) -> index
      %value = dspk.load %x[%row, %d] edge zero
      %center = dspk.load %centers[%label, %d] edge zero
      %offset = arith.subf %value, %center : !dspk.real
      %term = arith.select %isCount, %one, %offset : !dspk.real
      %held = dspk.load %sums[%chunk, %label, %d]
      %sum = arith.addf %held, %term : !dspk.real
      dspk.store %sum, %sums[%chunk, %label, %d]
      %old = dspk.call @lookup(%before, %row) -> index
      %moved = dspk.compare ne %old, %label
      %any = arith.ori %seen, %moved : i1
      dspk.yield %any
    }
    %flag = dspk.cast %differs to i32
    dspk.accumulate max %flag, %changed[] where (%d == %D)
  }
}

// A centre without members stays. `report` has each one's squared step, and its
// members.
dspk.kernel @move_centers(%totals: in real[%K, %D + 1], %centers: inout real[%K, %D],
                          %report: out real[%K, 2]) plain {
  dspk.parallel (%k < %K) {
    %members = dspk.load %totals[%k, %D]
    %zero = arith.constant 0.0 : !dspk.real
    %one = arith.constant 1.0 : !dspk.real
    %divisor = dspk.combine max %members, %one
    %square = dspk.loop (%d < %D) carry (%sum = %zero) {
      %total = dspk.load %totals[%k, %d]
      %step = arith.divf %total, %divisor : !dspk.real
      %center = dspk.load %centers[%k, %d]
      %moved = arith.addf %center, %step : !dspk.real
      dspk.store %moved, %centers[%k, %d]
      %term = arith.mulf %step, %step : !dspk.real
      %next = arith.addf %sum, %term : !dspk.real
      dspk.yield %next
    }
    dspk.store %square, %report[%k, 0]
    dspk.store %members, %report[%k, 1]
  }
}

dspk.kernel @center_distances(%x: in real[%N, %D], %centers: in real[%K, %D],
                              %distances: out real[%N, %K]) {
  dspk.parallel (%i < %N, %k < %K) {
    %square = dspk.reduce add (%d < %D) {
      %value = dspk.load %x[%i, %d]
      %center = dspk.load %centers[%k, %d]
      %gap = arith.subf %value, %center : !dspk.real
      %term = arith.mulf %gap, %gap : !dspk.real
      dspk.yield %term
    }
    %distance = math.sqrt %square : !dspk.real
    dspk.store %distance, %distances[%i, %k]
  }
}
