// Choosing the K least of many entries, in time linear in their number. An entry is a key and a
// name, and entries order by both. A team gathers candidates in a *pool* of scratch, with room for
// B blocks of 64. Whenever the pool fills, its K least go to the query's list, in no order, and the
// greatest of those limits later candidates.
//
// A pool has the keys, from 64 B on the names, and from 128 B on a bit for each entry. The keys
// that pad a block are the highest.

dspk.import "../primitives/order_functions.mlir"

// Keys order as their numbers do, and are negative only for negative ones.
dspk.func @keyed(%value) = @flip(key(%value))
dspk.func @unkeyed(%key) = from_key(@unflip(%key), real)

dspk.func @is_within(%key, %name, %limit, %lastName) =
    %key < %limit or %key == %limit and %name <= %lastName

// The K-th least key of the pool's first blocks, or `bound` if that is less, and whether at most K
// are within that.
dspk.func @kth_least(%pool, %B, %blocks, %K, %bound) {
  %count = 64 * min(%blocks, %B)
  %upTo = (%limit) -> (sum (%e < %count) i32(%pool[%e] <= %limit))
  %lastUpTo = (%limit) -> (max (%e < %count) select(%pool[%e] <= %limit, %pool[%e], lowest(bits)))
  %low, %high, %found = min (%e < %count) %pool[%e], %lastUpTo(%bound), %upTo(%bound)
  // Interpolating the counts soon parts most numbers.
  %from, %to, %short = @unkeyed(%low), @unkeyed(%high), i32(0)
  dspk.loop (%guess < 17) while (%found > %K and %from < %to) {
    %share = @smaller(@larger(real(i32(%K) - %short) / real(%found - %short), 0.1), 0.9)
    %middle = @smaller(%from + %share * (%to - %from), %to)
    %below = %upTo(@keyed(%middle))
    %high, %to, %found = %below >= %K ? (@keyed(%middle), %middle, %below) : (%high, %to, %found)
    %from, %short = %below >= %K ? (%from, %short) : (%middle, %below)
  }
  // Ties and outliers take steps that halve the range of the keys, and end on entries.
  dspk.loop (%snap < 66) while (%found > %K and %low < %high) {
    %middle = (%low >> 1) + (%high >> 1) + (%low & %high & 1)
    %below = %upTo(%middle)
    if (%below >= %K) {
      %high, %found = %lastUpTo(%middle), %below
    } else {
      %low = min (%e < %count) select(%pool[%e] > %middle, %pool[%e], highest(bits))
    }
  }
  dspk.yield %found < %K ? %bound : %lastUpTo(%high), %found <= %K
}

// The limit and the last name within which K of the pool's entries lie.
dspk.func @find_limit(%pool, %B, %blocks, %K, %bound) {
  %limit, %isAlone = @kth_least(%pool, %B, %blocks, %K, %bound)
  %firstName, %lastName = bits(0), bits(highest(i32))
  dspk.loop (%tie < 31) while (not %isAlone) {
    %middle = %firstName + (%lastName - %firstName >> 1)
    %within = sum (%e < 64 * min(%blocks, %B))
        i32(@is_within(%pool[%e], %pool[64 * %B + %e], %limit, %middle))
    %firstName, %lastName = %within >= %K ? (%firstName, %middle) : (%middle + 1, %lastName)
    %isAlone = %within == %K
  }
  dspk.yield %limit, %lastName
}

// Few entries pass a limit, so vectors first mark them: bit b of word w tells of entry b W + w. The
// words lie in the pool from `first` on.
dspk.func @mark(%pool, %first, %W, %passes) {
  dspk.parallel (%v < %W) {
    %word = bits(0)
    dspk.loop (%bit < 32) { %word = %word + %word + bits(%passes((31 - %bit) * %W + %v)) }
    %pool[%first + %v] = %word
  }
}

// Calls `take` with the number of marks before each marked entry, and the entry.
dspk.func @each_marked(%pool, %first, %W, %take) {
  dspk.parallel (%w < %W) {
    %word = u32(%pool[%first + %w])
    %count = i32(popcount(%word))
    %place = index(exclusive_scan(add, %count))
    dspk.loop (%b < min(index(%count), 32)) {
      %take(%place + %b, index(ctz(%word) & 31) * %W + %w)
      %word &= %word - 1
    }
  }
}

// Writes the entries within a limit to row q of the lists.
dspk.func @list_pool(%pool, %B, %blocks, %limit, %lastName, %keys, %names, %q) {
  %W = 2 * min(%blocks, %B)
  @mark(%pool, 128 * %B, %W,
      (%at) -> @is_within(%pool[%at], %pool[64 * %B + %at], %limit, %lastName))
  @each_marked(%pool, 128 * %B, %W, (%place, %at) -> {
    %keys[%q, %place] edge drop = %pool[%at]
    %names[%q, %place] edge drop = i32(%pool[64 * %B + %at])
  })
}

// Starts the pool anew with row q of the lists.
dspk.func @pool_list(%pool, %B, %keys: [%Q, %K], %names, %q) {
  dspk.parallel (%k < 64 * min(%K ceildiv 64, %B)) {
    %pool[%k] = %k < %K ? %keys[%q, %k] : highest(bits)
    %pool[64 * %B + %k] = %names[%q, %k] edge zero
  }
}
