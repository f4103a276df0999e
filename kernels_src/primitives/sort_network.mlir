// Sorting by a bitonic network, which compares whole vectors of signed integers, the *codes*. Keys
// are encoded so that a sort which is not stable gives the stable order.

dspk.import "network_functions.mlir"
dspk.import "sort_functions.mlir"

// The room that NaNs leave among a float's patterns, on each side.
dspk.func @spare_like(%key) = highest(%key) - @infinity_like(%key) + 1

// For keys alone. Equal keys have equal bits, except for zeros and NaNs. The codes of those hold
// their positions, of which there are fewer than the spare room. The last code pads the rows.
dspk.kernel @encode_keys<word: i16 | i32 | i64>(%keys: in word[%R, %N], %codes: out word[%R, %P],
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

dspk.kernel @decode_keys<word: i16 | i32 | i64>(%codes: in word[%R, %N], %keys: in word[%R, %N],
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
    %x: in element[%R, %N], %y: out element[%R, %K], %mask: i64) plain {
  dspk.parallel %y[%r, %k] {
    %place = %codes[%r, %k] & word(%mask)
    %y[%r, %k] = select(%N > 0, %x[%r, index(%place)] edge zero, element(%place))
  }
}

// It changes no index, but tells the compiler that a block exists.
dspk.func @within(%block, %B) = max(min(%block, %B - 1), 0)

// Merges each group of N = 2^levels blocks that lie 2^shift apart, slot by slot.
dspk.func @merge_blocks(%codes: [%B, 8, %L], %first, %groups, %C, %shift, %N, %levels) {
  dspk.parallel (%g < %groups, %i < min(%C, 8), %l < %L) {
    %start = %first + (%g >> %shift << %shift + %levels) + (%g & (1 << %shift) - 1)
    %held = dspk.scratch typeof(%codes)[%N]
    dspk.loop %held[%e] = %codes[@within(%start + (%e << %shift), %B), %i, %l]
    @merge_held(%held, %N, %levels)
    dspk.loop (%e < %N) { %codes[@within(%start + (%e << %shift), %B), %i, %l] = %held[%e] }
  }
}

// Compares lanes that lie `gap` apart, as it copies some blocks. A gap of 0 only copies.
dspk.func @cross_lanes(%codes: [%B, 8, %L], %from, %to, %count, %C, %gap) {
  dspk.parallel (%m < %count, %i < min(%C, 8), %l < %L) {
    %block = @within(%from + %m, %B)
    %own = %codes[%block, %i, %l]
    %lesser = min(%own, %codes[%block, %i, %l + %gap] edge zero)
    %greater = max(%own, %codes[%block, %i, %l - %gap] edge zero)
    %isFirst = typeof(%codes)(%l) & typeof(%codes)(%gap) == 0
    %codes[@within(%to + %m, %B), %i, %l] = %isFirst ? %lesser : %greater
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
  dspk.require (5 <= %C <= 8, 1 <= %U, 1 <= %F <= %U * %J, 0 <= %across <= 5)
  dspk.inputs (%J == 8, %U == 2, %F == 4, %Z == 48, %across <= 3) { dspk.draw %runs }
  dspk.parallel (%tile < %Z ceildiv (lanes * %U)) {
    %codes = dspk.scratch word[%U * %J + %F, 8, lanes]
    %K, %B, %depth, %leaf = %U * %J, %U * %J + %F, index(ctz(i32(%J))), index(ctz(i32(%F)))
    %first_run = (%block) -> lanes * (%U * %tile + (%block >> %depth))
    // Where a block lies among those that are sorted as one.
    %place_of = (%block, %lane) ->
        (i32(%lane) & i32((1 << %across) - 1)) << i32(%depth) | i32(%block & %J - 1)
    dspk.parallel (%k < %K, %run < lanes, %n < 8) {
      %code = %runs[%first_run(%k) + %run, %k & %J - 1, %n] edge zero
      %codes[%k, %n, %run] = %code ^ word(-(%place_of(%k, %run) & 1))
    }
    dspk.loop (%done < %K >> %leaf, %stage < %depth + %across + 1) {
      %end, %height = %done + 1 << %leaf, min(%stage, %depth)
      %span = 1 << max(%height, %leaf)
      %leaves, %crossings = %end & %span - 1 == 0 ? %span >> %leaf : 0, %stage - %depth
      // To the spare blocks and back.
      dspk.loop (%piece < %leaves, %level < 2 * (%crossings ceildiv 2)) {
        %home = %end - %span + (%piece << %leaf)
        %from, %to = %level & 1 == 0 ? (%home, %K) : (%K, %home)
        @cross_lanes(%codes, %from, %to, %F, %C, 1 << %crossings - 1 >> %level)
      }
      dspk.loop (%part < %leaves) {
        %first = %end - %span + (%part << %leaf)
        dspk.loop (%pass < %height ceildiv 3) {
          %shift = 3 * (%height ceildiv 3 - 1 - %pass)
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
        dspk.parallel (%b < %F, %l < lanes) {
          %block = @within(%first + %b, %B)
          %place = %place_of(%block, %l)
          %turn = word(-((%place ^ %place >> 1) >> i32(%stage) & 1))
          %held = dspk.scratch word[8]
          dspk.loop %held[%e] =
              max(%codes[%block, %e, %l], %e < 5 or %e < %C ? lowest(word) : highest(word))
          @sort_held(%held, 8, 8, 3)
          dspk.loop (%e < 8) { %codes[%block, %e, %l] = %held[%e] ^ %turn }
        }
      }
    }
    dspk.parallel (%k < %K, %run < lanes, %n < 8) {
      %runs[%first_run(%k) + %run, %k & %J - 1, %n] edge drop = %codes[%k, %n, %run]
    }
  }
}
dspk.kernel @sort_runs16 = @sort_runs<word = i16, lanes = 32>
dspk.kernel @sort_runs32 = @sort_runs<word = i32, lanes = 16>
dspk.kernel @sort_runs64 = @sort_runs<word = i64, lanes = 8>

// Merges each W sorted sequences of L codes. A code's place is the number of those that go before
// it, which it finds in each sequence by bisection.
dspk.kernel @merge_sequences<word: i16 | i32 | i64>(%codes: in word[%R, %P],
    %merged: out word[%R, %P], %L: index, %W: index) plain {
  dspk.require (1 <= %L, 1 <= %W)
  dspk.inputs (%L == 1) { dspk.draw %codes }
  dspk.parallel %codes[%r, %n] {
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
