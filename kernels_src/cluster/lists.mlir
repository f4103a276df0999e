// From the lists of a search to its results.

dspk.import "pool_functions.mlir"
dspk.import "tile_functions.mlir"

// Sorts short lists: each entry's place is the number of those before it.
dspk.kernel @order_lists(%keys: in bits[%Q, %K], %names: in i32[%Q, %K], %values: out real[%Q, %K],
    %found: out i32[%Q, %K]) {
  dspk.inputs { dspk.draw %keys from 0 to 0  dspk.loop %names[%q, %k] = i32(%K - %k) }
  dspk.parallel (%q < %Q, %k < %K) {
    %key, %name, %place = %keys[%q, %k], %names[%q, %k], i32(0)
    dspk.loop (%o < %K) {
      %place += i32(not @is_within(%key, %name, %keys[%q, %o], %names[%q, %o]))
    }
    %values[%q, %place], %found[%q, %place] = @unkeyed(%key), %name
  }
}

// The same for lists that are sorted by their keys alone.
dspk.kernel @order_ties(%keys: in bits[%Q, %K], %names: in i32[%Q, %K], %values: out real[%Q, %K],
    %found: out i32[%Q, %K]) plain {
  dspk.inputs { dspk.draw %keys from 0 to 0  dspk.loop %names[%q, %k] = i32(%K - %k) }
  dspk.parallel (%q < %Q, %k < %K) {
    %key, %name, %place = %keys[%q, %k], %names[%q, %k], index(%k)
    %isTied = (%at) -> (0 <= %at < %K and %keys[%q, %at] == %key)
    %left, %right = index(%k - 1), index(%k + 1)
    dspk.loop (%back < %K) while (%isTied(%left)) {
      %place, %left = %place - (%names[%q, %left] > %name), %left - 1
    }
    dspk.loop (%on < %K) while (%isTied(%right)) {
      %place, %right = %place + (%names[%q, %right] < %name), %right + 1
    }
    %values[%q, %place], %found[%q, %place] = @unkeyed(%key), %name
  }
}

// From sorted lists to the rows of their queries. Lists that are longer than the rows may hold the
// query itself, which is left out. If a distance overflowed, `firstBad` becomes at most 2^31 - 2.
dspk.kernel @report_nearest(%values: in real[%B, %L], %found: in i32[%B, %L], %rows: in i32[%B],
    %distances: inout real[%Q, %K], %indices: inout i64[%Q, %K], %firstBad: inout i32[],
    %metric: index) plain {
  dspk.inputs (%K <= %L <= %K + 1, %B <= %Q) {
    dspk.draw %values from 0 to 6 by 2
    %values[0, 0] = inf
    dspk.draw %found from 0 to %Q - 1
    dspk.draw %rows from 0 to %Q - 1 distinct
  }
  dspk.parallel (%b < %B) {
    %row = %rows[%b]
    dspk.parallel (%rank < %K) {
      %from = %rank + min(%L - %K, index(scan(max, i32(%found[%b, %rank] == %row))))
      %value = %values[%b, %from]
      %distances[%row, %rank], %indices[%row, %rank] = @distance(%value, %metric), %found[%b, %from]
      if (not isfinite(%value)) { dspk.accumulate min highest(i32) - 1, %firstBad[] }
    }
  }
}

// Points of length 1, with one more coordinate, which only a point of all zeros has.
dspk.kernel @scale_to_unit(%x: in real[%N, %D], %units: out real[%N, %D + 1]) plain {
  dspk.parallel (%n < %N) {
    %peak = max (%d < %D) abs(%x[%n, %d])
    %scaled = (%axis) -> (%peak > 0 ? %x[%n, %axis] / %peak : 0)
    %length = sqrt(max(sum (%d < %D) %scaled(%d) ** 2, 1))
    dspk.parallel (%e < %D + 1) { %units[%n, %e] = %e < %D ? %scaled(%e) / %length : %peak == 0 }
  }
}
