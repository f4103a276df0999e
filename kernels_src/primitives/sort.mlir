// Radix sorting of rows of keys, each with a payload. Any array of payloads or of sorted keys may
// have no columns. Where `payloads` has none, each key's payload is its position.
//
// A row takes a pass for each digit, from the least significant: count the digits of each
// chunk, scan the counts in the order [digit, chunk], and move each chunk's elements to the offsets
// that this gives.

dspk.import "sort_functions.mlir"

dspk.func @order_of(%key, %kind) =
    ubits(@signed_order(%key, @infinity_like(%key), %kind) ^ lowest(bits))

// `radix` is a power of two.
dspk.func @digit_of(%key, %kind, %shift, %radix) =
    index(bits(@order_of(%key, %kind) >> ubits(%shift)) & bits(%radix - 1))

// A key and its payload.
dspk.func @entry(%keys, %payloads: [%R, %P], %r, %n) =
    %keys[%r, %n], select(%P > 0, %payloads[%r, %n] edge zero, typeof(%payloads)(%n))

// For `dspk.inputs`: random keys, and the offsets that their digits give.
dspk.func @draw_pass(%keys, %offsets: [%R, %D, %J], %length, %kind, %shift) {
  dspk.draw %keys
  dspk.draw %offsets from 0 to 0
  dspk.loop (%r < %R) {
    dspk.loop %keys[%r, %n] {
      %offsets[%r, @digit_of(%keys[%r, %n], %kind, %shift, %D), %n floordiv %length] += 1
    }
    %before = i64(0)
    dspk.loop %offsets[%r, %d, %j] {
      %offsets[%r, %d, %j], %before = %before, %before + %offsets[%r, %d, %j]
    }
  }
}

// Chunks have 128 G keys, and digits D values.
dspk.kernel @count_digits(%keys: in bits[%R, %N], %counts: out i64[%R, %D, %N ceildiv (128 * %G)],
    %kind: index, %shift: index, %G: index) {
  dspk.require (1 <= %G <= 131072, %D <= 256, 0 <= %shift < 64)
  dspk.inputs (%G <= 2, %kind <= 2, %shift < 32, %D mod 240 == 16) { dspk.draw %keys }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (128 * %G)) {
    %bins = dspk.scratch i32[256]
    %first = 128 * %G * %chunk
    dspk.parallel (%d < min(%D, 256)) { %bins[%d] = 0 }
    dspk.parallel (%i < min(128 * %G, %N - %first)) {
      dspk.accumulate add 1, %bins[@digit_of(%keys[%r, %first + %i], %kind, %shift, %D)]
    }
    dspk.parallel (%d < min(%D, 256)) { %counts[%r, %d, %chunk] = %bins[%d] }
  }
}

// For a CPU: each chunk moves its elements one by one, by 8 bits.
dspk.kernel @scatter_in_order<payload: i32 | i64>(%keys: in bits[%R, %N],
    %payloads: in payload[%R, %P], %offsets: in i64[%R, 256, %N ceildiv (128 * %G)],
    %sortedKeys: out bits[%R, %K], %sortedPayloads: out payload[%R, %Q], %kind: index,
    %shift: index, %G: index) {
  dspk.require (1 <= %G, 0 <= %shift < 64)
  dspk.inputs (%G <= 2, %kind <= 2, %shift < 32, %P == %N, %K == %N, %Q == %N) {
    @draw_pass(%keys, %offsets, 128 * %G, %kind, %shift)
  }
  dspk.parallel (%r < %R, %chunk < %N ceildiv (128 * %G)) {
    %cursors = dspk.scratch i64[256]
    dspk.parallel %cursors[%d] = %offsets[%r, %d, %chunk]
    %first = 128 * %G * %chunk
    dspk.loop (%i < min(128 * %G, %N - %first)) {
      %key, %payload = @entry(%keys, %payloads, %r, %first + %i)
      %digit = @digit_of(%key, %kind, %shift, 256)
      %place = %cursors[%digit]
      %cursors[%digit] = %place + 1
      %sortedKeys[%r, %place] edge drop, %sortedPayloads[%r, %place] edge drop = %key, %payload
    }
  }
}

// For a GPU: each chunk is sorted by 4 bits in scratch, and so leaves in runs. It has 128 groups of
// 11 consecutive keys: an odd number spreads the groups over the banks of shared memory, and more
// would not fit in 32 KiB.
dspk.kernel @scatter_in_groups<payload: i32 | i64>(%keys: in bits[%R, %N],
    %payloads: in payload[%R, %P], %offsets: in i64[%R, 16, %N ceildiv 1408],
    %sortedKeys: out bits[%R, %K], %sortedPayloads: out payload[%R, %Q], %kind: index,
    %shift: index) {
  dspk.require (0 <= %shift < 64)
  dspk.inputs (%kind <= 2, %shift < 32, 1408 < %N, %P == 0, %K == 0, %Q == %N) {
    @draw_pass(%keys, %offsets, 1408, %kind, %shift)
  }
  dspk.inputs (%kind <= 2, %shift < 32, %P == %N, %K == %N, %Q == %N) {
    @draw_pass(%keys, %offsets, 1408, %kind, %shift)
  }
  dspk.parallel (%r < %R, %chunk < %N ceildiv 1408) {
    %chunkKeys, %chunkPayloads = dspk.scratch bits[1408], dspk.scratch payload[1408]
    // By [digit, group]: counts, and then the next places in the chunk.
    %cursors = dspk.scratch i16[2048]
    %sources, %displacements = dspk.scratch i16[1408], dspk.scratch i64[16]
    %first = 1408 * %chunk
    %length = min(1408, %N - %first)
    // The product is not one of indices, which would need them wide.
    %cursor_of = (%source, %group) -> {
      %digit = @digit_of(%chunkKeys[%source] where (%source < %length), %kind, %shift, 16)
      dspk.yield index(i32(i32(%digit) * 128)) + %group
    }
    dspk.parallel (%i < %length) {
      %chunkKeys[%i], %chunkPayloads[%i] = @entry(%keys, %payloads, %r, %first + %i)
    }
    dspk.parallel (%group < 128) {
      dspk.loop (%e < 16) { %cursors[128 * %e + %group] = 0 }
      dspk.loop (%k < 11) {
        %source = 11 * %group + %k
        %cursor = %cursor_of(%source, %group)
        %cursors[%cursor] where (%source < %length) = %cursors[%cursor] + 1
      }
    }
    dspk.parallel %cursors[%q] = exclusive_scan(add, i32(%cursors[%q]))
    dspk.parallel %displacements[%d] = %offsets[%r, %d, %chunk] - %cursors[128 * %d]
    dspk.parallel (%group < 128) {
      dspk.loop (%k < 11) {
        %source = 11 * %group + %k
        %cursor = %cursor_of(%source, %group)
        %place = %cursors[%cursor]
        %cursors[%cursor] = %place + 1
        %sources[%place] where (%source < %length) = %source
      }
    }
    dspk.parallel (%j < %length) {
      %key, %payload = %chunkKeys[%sources[%j]], %chunkPayloads[%sources[%j]]
      %place = index(%displacements[@digit_of(%key, %kind, %shift, 16)]) + %j
      %sortedKeys[%r, %place] edge drop, %sortedPayloads[%r, %place] edge drop = %key, %payload
    }
  }
}

// Sorts 5632 entries by 4 bits, in 512 groups of 11 consecutive ones. A group counts its digits in
// the nibbles of one integer.
dspk.func @sort_by_nibble(%cursors, %entry_at, %shift, %put) {
  %through_group = (%group, %visit) -> {
    %counts = u64(0)
    dspk.loop (%k < 11) {
      %entry = %entry_at(11 * %group + %k)
      %digit = %entry >> %shift & 15
      %visit(%entry, %digit, i32(%counts >> u64(4 * %digit) & 15))
      %counts += u64(1) << u64(4 * %digit)
    }
    dspk.yield %counts
  }
  dspk.parallel (%group < 512) {
    %counts = %through_group(%group, (%entry, %digit, %earlier) -> {})
    dspk.loop (%e < 16) { %cursors[512 * %e + %group] = i16(%counts >> u64(4 * %e) & 15) }
  }
  dspk.parallel %cursors[%q] = exclusive_scan(add, i32(%cursors[%q]))
  dspk.parallel (%group < 512) {
    %counts = %through_group(%group, (%entry, %digit, %earlier) -> {
      %put(%cursors[index(i32(%digit * 512)) + %group] + %earlier, %entry)
    })
  }
}

// For a GPU with much fast memory: each chunk is sorted by 8 bits in two such rounds. An entry is a
// key's digit, and under that its place in the chunk. Words of 32 bits are held, and wider ones are
// read again. L is 5632; it is a size so that a schedule can hold the scratch.
dspk.kernel @scatter_bytes<payload: i32 | i64>(%keys: in bits[%R, %N],
    %payloads: in payload[%R, %P], %counts: in i64[%R, 256, %N ceildiv 5632],
    %offsets: in i64[%R, 256, %N ceildiv 5632], %sortedKeys: out bits[%R, %K],
    %sortedPayloads: out payload[%R, %Q], %kind: index, %shift: index, %L: index) {
  dspk.require (0 <= %shift < 64, %L == 5632)
  dspk.inputs (%R == 1, %kind <= 2, %shift < 32, %N <= 6000, %P == %N, %K == %N, %Q == %N) {
    @draw_pass(%keys, %offsets, 5632, %kind, %shift)
    dspk.draw %counts from 0 to 0
    dspk.loop %keys[%r, %n] {
      %counts[%r, @digit_of(%keys[%r, %n], %kind, %shift, 256), %n floordiv 5632] += 1
    }
  }
  dspk.parallel (%r < %R, %chunk < %N ceildiv 5632) {
    %held, %halfway = dspk.scratch i32[3 * %L], dspk.scratch i32[5632]
    %cursors, %displacements = dspk.scratch i16[8192], dspk.scratch i64[256]
    %first = 5632 * %chunk
    %length = min(5632, %N - %first)
    %payload_at = (%i) -> select(%P > 0, %payloads[%r, %first + %i] edge zero, payload(%first + %i))
    // What fills out the last chunk has the last digit, and so stays last.
    dspk.parallel (%i < 5632) {
      %key = %keys[%r, %first + %i] edge zero
      %digit = %i < %length ? i32(@digit_of(%key, %kind, %shift, 256)) : 255
      %held[%i], %held[11264 + %i] = i32(%key), %digit << 16 | i32(%i)
      if (not @is_wide(payload)) { %held[5632 + %i] = i32(%payload_at(%i)) }
    }
    dspk.parallel %displacements[%d] =
        %offsets[%r, %d, %chunk] - exclusive_scan(add, i32(%counts[%r, %d, %chunk]))
    @sort_by_nibble(%cursors, (%at) -> %held[11264 + %at], 16,
        (%place, %entry) -> { %halfway[%place] = %entry })
    @sort_by_nibble(%cursors, (%at) -> %halfway[%at], 20,
        (%place, %entry) -> { %held[11264 + %place] = %entry })
    dspk.parallel (%j < %length) {
      %entry = %held[11264 + %j]
      %source, %place = index(%entry & 0x1FFF), index(%displacements[%entry >> 16 & 255]) + %j
      %sortedKeys[%r, %place] edge drop, %sortedPayloads[%r, %place] edge drop =
          @is_wide(bits) ? %keys[%r, %first + %source] : bits(%held[%source]),
          @is_wide(payload) ? %payload_at(%source) : payload(%held[5632 + %source])
    }
  }
}

// Keys of 16 bits are sorted as the upper halves of words.
dspk.kernel @upper_halves(%words: in i32[%R, %N], %halves: out i16[%R, %N]) {
  dspk.parallel %halves[%r, %n] = i16(%words[%r, %n] >> 16)
}

// For a CPU: counts each value of a row, and writes it so often. A value is written at least 32
// times, which saves a branch, and the next ones overwrite the excess.
dspk.kernel @sort_by_counting(%keys: in i16[%R, %N], %sorted: out i16[%R, %N]) {
  dspk.inputs { dspk.draw %keys from -99 to 99 }
  dspk.parallel (%r < %R) {
    %counts = dspk.scratch i32[65536]
    %negated, %most = max (%i < %N) (-i32(%keys[%r, %i]), i32(%keys[%r, %i]))
    %bin_of = (%value) -> index(i32(%value + %negated & 0xFFFF))
    %bins = min(index(i32(%most + %negated + 1)), 65536)
    dspk.parallel (%b < %bins) { %counts[%b] = 0 }
    dspk.loop (%n < %N) { %counts[%bin_of(%keys[%r, %n])] += 1 }
    %place = index(0)
    dspk.loop (%bin < %bins) {
      %count = index(%counts[%bin])
      dspk.parallel (%copy < 32 * max(%count ceildiv 32, 1)) {
        %sorted[%r, %place + %copy] edge drop = i16(i32(%bin) - %negated)
      }
      %place += %count
    }
  }
}
