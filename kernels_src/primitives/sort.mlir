// Stable sorting of rows of keys, each with a payload. Keys are bit patterns,
// and `kind` says of what: 0 for floats, 1 for signed and 2 for unsigned
// integers. Any array of payloads or of sorted keys may have no columns. Where
// `payloads` has none, each key's payload is its position.
//
// A long row takes a pass for each digit, from the least significant: count the
// digits of each chunk, scan the counts in the order [digit, chunk], and move
// each chunk's elements to the offsets that this gives.

// An unsigned integer that orders as the key does.
dspk.func @order_of(%bits: !dspk.bits, %kind: index) -> !dspk.bits {
  %sign = dspk.limit min : !dspk.bits
  %unsigned = dspk.limit max : !dspk.bits
  %zero = arith.constant 0 : !dspk.bits
  %ones = arith.constant -1 : !dspk.bits
  // As dspk.key, which takes no bit patterns.
  %infinity = dspk.limit max : real
  %infiniteKey = dspk.key %infinity
  %infinite = arith.xori %infiniteKey, %sign : !dspk.bits
  %magnitude = arith.andi %bits, %unsigned : !dspk.bits
  %ofNegative = arith.subi %sign, %magnitude : !dspk.bits
  %ofPositive = arith.ori %sign, %magnitude : !dspk.bits
  %isNegative = dspk.compare lt %bits, %zero
  %ofNumber = arith.select %isNegative, %ofNegative, %ofPositive : !dspk.bits
  %isNan = dspk.compare gt %magnitude, %infinite
  %ofFloat = arith.select %isNan, %ones, %ofNumber : !dspk.bits

  %isSigned = dspk.test (%kind == 1)
  %flip = arith.select %isSigned, %sign, %zero : !dspk.bits
  %ofInteger = arith.xori %bits, %flip : !dspk.bits
  %isFloat = dspk.test (%kind == 0)
  %order = arith.select %isFloat, %ofFloat, %ofInteger : !dspk.bits
  dspk.yield %order
}

// `radix` is a power of two.
dspk.func @digit_of(%bits: !dspk.bits, %kind: index, %shift: index,
                    %radix: index) -> index {
  %order = dspk.call @order_of(%bits, %kind) -> !dspk.bits
  %distance = dspk.cast %shift to !dspk.bits
  %shifted = arith.shrui %order, %distance : !dspk.bits
  %largest = dspk.index %radix - 1
  %mask = dspk.cast %largest to !dspk.bits
  %masked = arith.andi %shifted, %mask : !dspk.bits
  %digit = dspk.cast %masked to index
  dspk.yield %digit
}

// Where a digit's cursors start in scatter_in_groups. The product is not one of
// indices, which would need them wide.
dspk.func @cursors_of(%bits: !dspk.bits, %kind: index, %shift: index) -> index {
  %digit = dspk.call @digit_of(%bits, %kind, %shift, 16) -> index
  %narrow = dspk.cast %digit to i32
  %groups = arith.constant 128 : i32
  %product = arith.muli %narrow, %groups : i32
  %start = dspk.cast %product to index
  dspk.yield %start
}

// For `dspk.inputs`: random keys, and the offsets that their digits give.
dspk.func @draw_pass(%keys: inout !dspk.bits[%R, %N], %offsets: inout i64[%R, %D, %J],
                     %length: index, %kind: index, %shift: index) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  dspk.draw %keys
  dspk.draw %offsets from 0 to 0
  dspk.loop (%r < %R) {
    dspk.loop (%n < %N) {
      %bits = dspk.load %keys[%r, %n]
      %digit = dspk.call @digit_of(%bits, %kind, %shift, %D) -> index
      dspk.accumulate add %one, %offsets[%r, %digit, %n floordiv %length]
    }
    %total = dspk.loop (%i < %D * %J) carry (%before = %zero) {
      %count = dspk.load %offsets[%r, %i floordiv %J, %i mod %J]
      dspk.store %before, %offsets[%r, %i floordiv %J, %i mod %J]
      %through = arith.addi %before, %count : i64
      dspk.yield %through
    }
  }
}

// A short row: a key's place is the number of keys that go before it.
dspk.kernel @sort_by_ranking<payload: i32 | i64>(
    %keys: in !dspk.bits[%R, %N], %payloads: in payload[%R, %P],
    %sortedKeys: out !dspk.bits[%R, %K], %sortedPayloads: out payload[%R, %Q],
    %kind: index) {
  dspk.require (%N <= 256)
  dspk.inputs (%kind <= 2, %P == %N, %K == %N, %Q == %N) { dspk.draw %keys }
  dspk.inputs (%kind <= 2, %P == 0, %K == 0, %Q == %N)
  dspk.parallel (%r < %R) {
    %orders = dspk.scratch !dspk.bits[256]
    dspk.parallel (%i < min(%N, 256)) {
      %bits = dspk.load %keys[%r, %i]
      %order = dspk.call @order_of(%bits, %kind) -> !dspk.bits
      dspk.store %order, %orders[%i]
    }
    dspk.parallel (%i < min(%N, 256)) {
      %own = dspk.load %orders[%i]
      %here = dspk.cast %i to i32
      %count = dspk.reduce add (%j < min(%N, 256)) {
        %other = dspk.load %orders[%j]
        %there = dspk.cast %j to i32
        %isLess = arith.cmpi ult, %other, %own : !dspk.bits
        %isTied = dspk.compare eq %other, %own
        %isEarlier = dspk.compare lt %there, %here
        %winsTie = arith.andi %isTied, %isEarlier : i1
        %precedes = arith.ori %isLess, %winsTie : i1
        %term = dspk.cast %precedes to i32
        dspk.yield %term
      }
      %place = dspk.cast %count to index
      %bits = dspk.load %keys[%r, %i]
      %given = dspk.load %payloads[%r, %i] edge zero
      %position = dspk.cast %i to payload
      %isGiven = dspk.test (%P > 0)
      %load = arith.select %isGiven, %given, %position : !dspk.generic<"payload">
      dspk.store %bits, %sortedKeys[%r, %place] edge drop
      dspk.store %load, %sortedPayloads[%r, %place] edge drop
    }
  }
}

dspk.example @sort_by_ranking(%keys = [[7, -2, 7, 0]], %payloads = [[]], %kind = 1)
    -> (%sortedKeys = [[-2, 0, 7, 7]], %sortedPayloads = [[1, 3, 0, 2]])

// Chunks have 128 G keys, and digits D values.
dspk.kernel @count_digits(
    %keys: in !dspk.bits[%R, %N], %counts: out i64[%R, %D, %N ceildiv (128 * %G)],
    %kind: index, %shift: index, %G: index) {
  dspk.require (1 <= %G, %G <= 131072, %D <= 256, 0 <= %shift, %shift < 64)
  dspk.inputs (%G <= 2, %kind <= 2, %shift < 32, %D mod 240 == 16) { dspk.draw %keys }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (128 * %G)) {
    %bins = dspk.scratch i32[256]
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %first = dspk.index 128 * %G * %chunk
    dspk.parallel (%d < min(%D, 256)) { dspk.store %zero, %bins[%d] }
    dspk.parallel (%i < min(128 * %G, %N - %first)) {
      %bits = dspk.load %keys[%r, %first + %i]
      %digit = dspk.call @digit_of(%bits, %kind, %shift, %D) -> index
      dspk.accumulate add %one, %bins[%digit]
    }
    dspk.parallel (%d < min(%D, 256)) {
      %count = dspk.load %bins[%d]
      %wide = dspk.cast %count to i64
      dspk.store %wide, %counts[%r, %d, %chunk]
    }
  }
}

// For a CPU: each chunk moves its elements one by one, by 8 bits.
dspk.kernel @scatter_in_order<payload: i32 | i64>(
    %keys: in !dspk.bits[%R, %N], %payloads: in payload[%R, %P],
    %offsets: in i64[%R, 256, %N ceildiv (128 * %G)],
    %sortedKeys: out !dspk.bits[%R, %K], %sortedPayloads: out payload[%R, %Q],
    %kind: index, %shift: index, %G: index) {
  dspk.require (1 <= %G, 0 <= %shift, %shift < 64)
  dspk.inputs (%G <= 2, %kind <= 2, %shift < 32, %P == %N, %K == %N, %Q == %N) {
    dspk.call @draw_pass(%keys, %offsets, 128 * %G, %kind, %shift)
  }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (128 * %G)) {
    %cursors = dspk.scratch i64[256]
    dspk.parallel (%d < 256) {
      %offset = dspk.load %offsets[%r, %d, %chunk]
      dspk.store %offset, %cursors[%d]
    }
    %first = dspk.index 128 * %G * %chunk
    %isGiven = dspk.test (%P > 0)
    %one = arith.constant 1 : i64
    dspk.loop (%i < min(128 * %G, %N - %first)) {
      %here = dspk.index %first + %i
      %bits = dspk.load %keys[%r, %here]
      %given = dspk.load %payloads[%r, %here] edge zero
      %position = dspk.cast %here to payload
      %load = arith.select %isGiven, %given, %position : !dspk.generic<"payload">
      %digit = dspk.call @digit_of(%bits, %kind, %shift, 256) -> index
      %cursor = dspk.load %cursors[%digit]
      %advanced = arith.addi %cursor, %one : i64
      dspk.store %advanced, %cursors[%digit]
      %place = dspk.cast %cursor to index
      dspk.store %bits, %sortedKeys[%r, %place] edge drop
      dspk.store %load, %sortedPayloads[%r, %place] edge drop
    }
  }
}

// For a GPU: each chunk is sorted by 4 bits in scratch, and so leaves in runs.
// It has 128 groups of 11 consecutive keys: an odd number spreads the groups
// over the banks of shared memory, and more would not fit in 32 KiB.
dspk.kernel @scatter_in_groups<payload: i32 | i64>(
    %keys: in !dspk.bits[%R, %N], %payloads: in payload[%R, %P],
    %offsets: in i64[%R, 16, %N ceildiv 1408],
    %sortedKeys: out !dspk.bits[%R, %K], %sortedPayloads: out payload[%R, %Q],
    %kind: index, %shift: index) {
  dspk.require (0 <= %shift, %shift < 64)
  dspk.inputs (%kind <= 2, %shift < 32, 1408 < %N, %P == 0, %K == 0, %Q == %N) {
    dspk.call @draw_pass(%keys, %offsets, 1408, %kind, %shift)
  }
  dspk.inputs (%kind <= 2, %shift < 32, %P == %N, %K == %N, %Q == %N) {
    dspk.call @draw_pass(%keys, %offsets, 1408, %kind, %shift)
  }
  dspk.parallel (%r < %R, %chunk < %N ceildiv 1408) {
    %chunkKeys = dspk.scratch !dspk.bits[1408]
    %chunkPayloads = dspk.scratch payload[1408]
    // By [digit, group]: counts, and then the next places in the chunk.
    %cursors = dspk.scratch i16[2048]
    %sources = dspk.scratch i16[1408]
    %displacements = dspk.scratch i64[16]
    %zero = arith.constant 0 : i16
    %one = arith.constant 1 : i16
    %first = dspk.index 1408 * %chunk
    %length = dspk.index min(1408, %N - %first)
    %isGiven = dspk.test (%P > 0)

    dspk.parallel (%i < %length) {
      %here = dspk.index %first + %i
      %bits = dspk.load %keys[%r, %here]
      %given = dspk.load %payloads[%r, %here] edge zero
      %position = dspk.cast %here to payload
      %load = arith.select %isGiven, %given, %position : !dspk.generic<"payload">
      dspk.store %bits, %chunkKeys[%i]
      dspk.store %load, %chunkPayloads[%i]
    }
    dspk.parallel (%group < 128) {
      dspk.loop (%e < 16) { dspk.store %zero, %cursors[128 * %e + %group] }
      dspk.loop (%k < 11) {
        %source = dspk.index 11 * %group + %k
        %bits = dspk.load %chunkKeys[%source] where (%source < %length)
        %row = dspk.call @cursors_of(%bits, %kind, %shift) -> index
        %count = dspk.load %cursors[%row + %group]
        %more = arith.addi %count, %one : i16
        dspk.store %more, %cursors[%row + %group] where (%source < %length)
      }
    }
    dspk.parallel (%q < 2048) {
      %count = dspk.load %cursors[%q]
      %wide = dspk.cast %count to i32
      %earlier = dspk.scan exclusive add %wide
      %start = dspk.cast %earlier to i16
      dspk.store %start, %cursors[%q]
    }
    dspk.parallel (%d < 16) {
      %offset = dspk.load %offsets[%r, %d, %chunk]
      %start = dspk.load %cursors[128 * %d]
      %wide = dspk.cast %start to i64
      %displacement = arith.subi %offset, %wide : i64
      dspk.store %displacement, %displacements[%d]
    }
    dspk.parallel (%group < 128) {
      dspk.loop (%k < 11) {
        %source = dspk.index 11 * %group + %k
        %bits = dspk.load %chunkKeys[%source] where (%source < %length)
        %row = dspk.call @cursors_of(%bits, %kind, %shift) -> index
        %cursor = dspk.load %cursors[%row + %group]
        %advanced = arith.addi %cursor, %one : i16
        dspk.store %advanced, %cursors[%row + %group]
        %place = dspk.cast %cursor to index
        %narrow = dspk.cast %source to i16
        dspk.store %narrow, %sources[%place] where (%source < %length)
      }
    }
    dspk.parallel (%j < %length) {
      %stored = dspk.load %sources[%j]
      %source = dspk.cast %stored to index
      %bits = dspk.load %chunkKeys[%source]
      %load = dspk.load %chunkPayloads[%source]
      %digit = dspk.call @digit_of(%bits, %kind, %shift, 16) -> index
      %displacement = dspk.load %displacements[%digit]
      %offset = dspk.cast %displacement to index
      dspk.store %bits, %sortedKeys[%r, %offset + %j] edge drop
      dspk.store %load, %sortedPayloads[%r, %offset + %j] edge drop
    }
  }
}
