// Sorting by a bitonic network, which compares whole vectors of signed integers, the *codes*. Keys
// are encoded so that a sort which is not stable gives the stable order.

dspk.import "network_functions.mlir"
dspk.import "sort_functions.mlir"

// The room that NaNs leave among a float's patterns, on each side.
dspk.func @spare_like(%key) = highest(%key) - @infinity_like(%key) + 1

// For keys alone. Equal keys have equal bits, except for zeros and NaNs. The codes of those hold
// their positions, of which there are fewer than the spare room. The last code pads the rows.
dspk.kernel @encode_keys<word: i32 | i64>(%keys: in word[%R, %N], %codes: out word[%R, %P],
    %kind: index) {
  dspk.inputs (%kind <= 2) { dspk.draw %keys }
  dspk.parallel %codes[%r, %n] {
    %key = %keys[%r, %n] edge zero
    %magnitude, %infinity, %spare = %key & highest(word), @infinity_like(%key), @spare_like(%key)
    %ofNumber = %magnitude == 0 ? word(%n) - %spare : %key < 0 ? -%magnitude - %spare : %key
    %ofFloat = %magnitude > %infinity ? %infinity + 1 + word(%n) : %ofNumber
    %code = %kind == 0 ? %ofFloat : %key ^ (%kind == 2 ? lowest(word) : 0)
    %codes[%r, %n] = %n < %N ? %code : highest(word)
  }
}

dspk.kernel @decode_keys<word: i32 | i64>(%codes: in word[%R, %N], %keys: in word[%R, %N],
    %sorted: out word[%R, %N], %kind: index) {
  dspk.inputs (%kind <= 2) { dspk.draw %codes }
  dspk.parallel %sorted[%r, %n] {
    %code = %codes[%r, %n]
    %infinity, %spare = @infinity_like(%code), @spare_like(%code)
    %ofFloat = %code < 0 ? -(%code + %spare) | lowest(word) : %code
    %key = %kind == 0 ? %ofFloat : %code ^ (%kind == 2 ? lowest(word) : 0)
    if (%kind == 0 and (%code > %infinity or -%spare <= %code < 0)) {
      %key = %keys[%r, index(%code < 0 ? %code + %spare : %code - %infinity - 1)] edge zero
    }
    %sorted[%r, %n] = %key
  }
}

// For keys that carry something. A code has the key's order, raised by `lift` bits, and its
// position in the bits of `mask`. `toggle` inverts some bits of the order.
dspk.kernel @encode_places<source: i16 | i32 | i64, word: i32 | i64>(%keys: in source[%R, %N],
    %codes: out word[%R, %P], %kind: index, %lift: index, %toggle: i64, %mask: i64) {
  dspk.require (0 <= %lift < 64)
  dspk.inputs (%kind <= 2, %lift < 32) { dspk.draw %keys }
  dspk.parallel %codes[%r, %n] {
    %key = %keys[%r, %n] edge zero
    %order = word(@signed_order(%key, @infinity_like(%key), %kind)) << word(%lift) ^ word(%toggle)
    %codes[%r, %n] = %n < %N ? %order & ~word(%mask) | word(%n) & word(%mask) : highest(word)
  }
}

// The elements at the positions in the codes, or those positions if `x` has no columns.
dspk.kernel @follow_codes<word: i32 | i64, element: i16 | i32 | i64>(%codes: in word[%R, %K],
    %x: in element[%R, %N], %y: out element[%R, %K], %mask: i64) {
  dspk.parallel %y[%r, %k] {
    %place = %codes[%r, %k] & word(%mask)
    %y[%r, %k] = select(%N > 0, %x[%r, index(%place)] edge zero, element(%place))
  }
}

// Blocks are counted in i32, since indices that are shifted would be wide on a GPU. The bounds
// change nothing, but tell the compiler that the block exists.
dspk.func @within(%block, %B) = max(min(index(i32(%block)), %B - 1), 0)

// Merges each group of N = 2^levels blocks that lie 2^shift apart, slot by slot.
dspk.func @merge_blocks(%codes: [%B, 8, %L], %first, %groups, %C, %shift, %N, %levels) {
  dspk.parallel (%g < i32(%groups), %i < min(%C, 8), %l < %L) {
    %start = %first + (i32(%g) >> %shift << %shift + %levels) + (i32(%g) & (1 << %shift) - 1)
    %block = (%e) -> @within(%start + (i32(%e) << %shift), %B)
    %held = dspk.scratch typeof(%codes)[%N]
    dspk.loop %held[%e] = %codes[%block(%e), %i, %l]
    @merge_held(%held, %N, %levels)
    dspk.loop (%e < %N) { %codes[%block(%e), %i, %l] = %held[%e] }
  }
}

// Compares lanes that lie `gap` apart, as it copies some blocks. A gap of 0 only copies.
dspk.func @cross_lanes(%codes: [%B, 8, %L], %from, %to, %count, %C, %gap) {
  dspk.parallel (%b < %count, %l < %L) {
    %source, %target = @within(%from + i32(%b), %B), @within(%to + i32(%b), %B)
    %apart, %isFirst = index(i32(%gap)), typeof(%codes)(%l) & typeof(%codes)(%gap) == 0
    dspk.loop (%slot < min(%C, 8)) {
      %own = %codes[%source, %slot, %l]
      %lesser = min(%own, %codes[%source, %slot, %l + %apart] edge zero)
      %greater = max(%own, %codes[%source, %slot, %l - %apart] edge zero)
      %codes[%target, %slot, %l] = %isFirst ? %lesser : %greater
    }
  }
}

// Sorts each 2^across consecutive runs as one. A run has J blocks of C codes, and lies in one lane,
// so most comparisons are between whole vectors. J, U and F are powers of two. C need not be, which
// keeps the padding short.
//
// Stage s leaves sorted sequences of 2^s blocks. It compares across lanes, then across blocks, and
// then sorts within each block. A sequence that the next stage wants falling is kept inverted, so
// every comparison rises. A team has U runs in each lane, and works depth first through leaves of F
// blocks, which suit the nearest cache.
dspk.kernel @sort_runs<word, lanes>(%runs: inout word[%Z, %J, %C], %U: index, %F: index,
    %across: index) {
  dspk.require (5 <= %C <= 8, 1 <= %U, 1 <= %F <= %U * %J, 0 <= %across <= 4)
  dspk.inputs (%J == 8, %U == 2, %F == 4, %Z == 48, %across <= 3) { dspk.draw %runs }
  dspk.parallel (%tile < %Z ceildiv (lanes * %U)) {
    %codes = dspk.scratch word[%U * %J + %F, 8, lanes]
    %K, %B, %depth, %leaf = %U * %J, %U * %J + %F, ctz(i32(%J)), ctz(i32(%F))
    %run_of = (%block, %lane) ->
        lanes * %U * %tile + index(i32((i32(%block) >> %depth) * lanes)) + %lane
    // Where a block lies among those that are sorted as one.
    %place_of = (%block, %lane) ->
        (i32(%lane) & (1 << i32(%across)) - 1) << %depth | i32(%block & %J - 1)
    // Eight runs at a time: more would evict each other, since they lie a power of two apart.
    %each_code = (%move) -> {
      dspk.parallel (%eighth < lanes floordiv 8, %g < %K, %run < 8, %n < 8) {
        %move(%g, %n, 8 * %eighth + %run)
      }
    }
    %each_code((%block, %n, %lane) -> {
      %code = %runs[%run_of(%block, %lane), %block & %J - 1, %n] edge zero
      %codes[%block, %n, %lane] = %code ^ word(-(%place_of(%block, %lane) & 1))
    })
    // A count that depends on the tile also keeps a GPU's block to one tile, which fits its memory.
    %needed = min(%K floordiv %F, (%Z - lanes * %U * %tile) * %J)
    dspk.loop (%done < %needed, %round < i32(%depth + i32(%across) + 1)) {
      %stage, %end = i32(%round), i32(%done) + 1 << %leaf
      %height = min(%stage, %depth)
      %span = 1 << max(%height, %leaf)
      %leaves, %crossings = %end & %span - 1 == 0 ? %span >> %leaf : 0, %stage - %depth
      // To the spare blocks and back.
      dspk.loop (%piece < i32(%leaves), %level < i32(%crossings + 1 & -2)) {
        %home = %end - %span + (i32(%piece) << %leaf)
        %from, %to = %level & 1 == 0 ? (%home, i32(%K)) : (i32(%K), %home)
        @cross_lanes(%codes, %from, %to, %F, %C, 1 << %crossings - 1 >> i32(%level))
      }
      dspk.loop (%part < i32(%leaves)) {
        %first = %end - %span + (i32(%part) << %leaf)
        dspk.loop (%pass < %height ceildiv 3) {
          %shift = 3 * (%height ceildiv 3 - 1 - i32(%pass))
          %levels = min(%height - %shift, 3)
          %count = 1 << max(%shift + %levels, %leaf)
          %groups = %first & %count - 1 == 0 ? %count >> %levels : 0
          if (%levels == 3) {
            @merge_blocks(%codes, %first, %groups, %C, %shift, 8, 3)
          } else if (%levels == 2) {
            @merge_blocks(%codes, %first, %groups, %C, %shift, 4, 2)
          } else {
            @merge_blocks(%codes, %first, %groups, %C, %shift, 2, 1)
          }
        }
        %sort_blocks = (%slots, %sort) -> {
          dspk.parallel (%b < %F, %l < lanes) {
            %block = @within(%first + i32(%b), %B)
            %place = %place_of(%block, %l)
            %turn = word(-((%place ^ %place >> 1) >> %stage & 1))
            %held = dspk.scratch word[%slots]
            dspk.loop %held[%e] = %codes[%block, %e, %l]
            %sort(%held)
            dspk.loop (%e < %slots) { %codes[%block, %e, %l] = %held[%e] ^ %turn }
          }
        }
        if (%C == 5) {
          %sort_blocks(5, (%held) -> { @sort_held(%held, 5, 8, 3) })
        } else if (%C == 6) {
          %sort_blocks(6, (%held) -> { @sort_held(%held, 6, 8, 3) })
        } else if (%C == 7) {
          %sort_blocks(7, (%held) -> { @sort_held(%held, 7, 8, 3) })
        } else if (%stage == 0) {
          %sort_blocks(8, (%held) -> { @sort_held(%held, 8, 8, 3) })
        } else {
          %sort_blocks(8, (%held) -> { @merge_held(%held, 8, 3) })
        }
      }
    }
    %each_code((%block, %n, %lane) -> {
      %runs[%run_of(%block, %lane), %block & %J - 1, %n] edge drop = %codes[%block, %n, %lane]
    })
  }
}
dspk.kernel @sort_runs32 = @sort_runs<word = i32, lanes = 16>
dspk.kernel @sort_runs64 = @sort_runs<word = i64, lanes = 8>

// Merges each W sorted sequences of L codes. A code's place is the number of those that go before
// it, which it finds in each sequence by bisection.
dspk.kernel @merge_sequences<word: i32 | i64>(%codes: in word[%R, %P],
    %merged: out word[%R, %P], %L: index, %W: index) plain {
  dspk.require (1 <= %L, 1 <= %W)
  dspk.inputs (%L == 1) { dspk.draw %codes }
  dspk.parallel (%t < %R * %P) {
    %r = %t floordiv %P
    %n = %t - %r * %P
    %code, %own = %codes[%r, %n], %n floordiv %L
    %first = %own - %own mod %W
    %place = %first * %L + %n mod %L
    dspk.loop (%way < %W - 1) {
      %isEarlier = %first + %way < %own
      %start = (%first + %way + (%isEarlier ? 0 : 1)) * %L
      %low, %high = %start, min(%start + %L, %P)
      dspk.loop (%step < 64) while (%low < %high) {
        %middle = %low + (%high - %low) floordiv 2
        %other = %codes[%r, %middle]
        %isBefore = %other < %code or %other == %code and %isEarlier
        %low, %high = %isBefore ? (%middle + 1, %high) : (%low, %middle)
      }
      %place += %low - %start
    }
    %merged[%r, %place] = %code
  }
}
