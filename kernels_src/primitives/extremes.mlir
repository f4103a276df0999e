// The least or largest elements of chunks, and their positions.
//
// Each element has a rank, an integer of its width, and the highest rank wins. The bits of
// `flip` are inverted in it: all for the least element, and the sign for an unsigned type. NaN has
// the highest rank, or with `skips` the lowest, which no other float has.

dspk.import "fold_functions.mlir"

dspk.func @rank_of(%value, %key, %flip, %skips) =
    select(isnan(%value), select(%skips > 0, lowest(%key), highest(%key)), @flipped(%key, %flip))

// Unlike `key`, these keep the sign of a zero.
dspk.func @sign(%word) = ~(highest(%word) >> 1)
dspk.func @encode(%word) = %word ^ select(%word < @sign(%word), @sign(%word), highest(%word))
dspk.func @decode(%word) = %word ^ select(%word < @sign(%word), highest(%word), @sign(%word))

dspk.kernel @real_extremes<float: f32 | f64>(%x: in float[%A, %R, %N],
    %y: out float[%A, %R, %N ceildiv (16 * %G)], %way: index, %G: index, %skips: index = 0,
    %flip: i64 = 0)
    fast rows(%x: 2, %y: 2, %way = 0) fast columns(%x: 1, %y: 1, %way = 1)
    fast spaced(%x: 1, %y: 1, %R = 1, %way = 2) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 4, %way <= 2, %skips <= 1) { dspk.draw %flip from -1 to 0 }
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %best = @fold_chunk(max, %way, %x, %a, %r, %chunk, %G, (%value) ->
        (@rank_of(%value, @encode(bitcast(%value, typeof(key(%value)))), %flip, %skips)))
    %extreme = bitcast(@decode(@flipped(%best, %flip)), float)
    @finish(%way, (%once) -> { %y[%a, %r, %chunk] = select(isnan(%extreme), nan, %extreme) })
  }
}
dspk.example @real_extremes(%x = [[[3, -2, 5]]], %way = 0, %G = 1, %flip = -1) -> (%y = [[[-2]]])

dspk.kernel @integer_extremes<integer: i8 | i16 | i32 | i64>(%x: in integer[%A, %R, %N],
    %y: out integer[%A, %R, %N ceildiv (16 * %G)], %way: index, %G: index, %flip: i64 = 0)
    fast rows(%x: 2, %y: 2, %way = 0) fast columns(%x: 1, %y: 1, %way = 1)
    fast spaced(%x: 1, %y: 1, %R = 1, %way = 2) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 4, %way <= 2)
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %best = @fold_chunk(max, %way, %x, %a, %r, %chunk, %G, (%value) -> @flipped(%value, %flip))
    @finish(%way, (%once) -> { %y[%a, %r, %chunk] = @flipped(%best, %flip) })
  }
}

// The first of `count` places whose rank is `best`.
dspk.func @first_with(%best, %count, %rank_at) =
    min (%i < %count) select(%rank_at(%i) == %best, i32(%i), highest(i32))

// For short rows. One that is shared is read a second time, from the cache. `lacks` says whether a
// rank is that of no number, which gives -1.
dspk.func @locate(%x: [%A, %R, %N], %y, %way, %rank, %lacks) {
  dspk.require (1 <= %N <= 1048576)
  dspk.parallel (%a < %A, %r < %R) {
    %rank_at = (%place) -> %rank(%x[%a, %r, %place])
    %best, %at = %rank_at(0), i32(0)
    if (%way == 0) {
      %best = max (%i < %N) %rank_at(%i)
      %at = @first_with(%best, %N, %rank_at)
    } else {
      dspk.loop (%j < %N - 1) {
        %next = %rank_at(%j + 1)
        %best, %at = max(%best, %next), select(%next > %best, i32(%j + 1), %at)
      }
    }
    @finish(%way, (%once) -> { %y[%a, %r] = select(%lacks(%best), -1, %at) })
  }
}

// For longer rows, given the `extremes` of their chunks: `each` of them for `span` elements.
// Only the span that has the first of the best is read. Both arrays may have any strides.
dspk.func @locate_in_span(%x: [%A, %R, %N, 1], %extremes, %K, %y, %each, %span, %rank, %lacks) {
  dspk.require (1 <= %each, 1 <= %K <= 1073741824, 1 <= %span <= %N, %span <= 1073741824)
  dspk.inputs (%span == %N)
  dspk.parallel (%a < %A, %r < %R) {
    %of_chunk = (%place) -> %rank(%extremes[%a, %r, %place, 0])
    %best = max (%i < %K) %of_chunk(%i)
    %first = min(index(@first_with(%best, %K, %of_chunk)) floordiv %each * %span, %N - %span)
    %place = @first_with(%best, %span, (%place) -> %rank(%x[%a, %r, %first + %place, 0]))
    @finish(0, (%once) -> { %y[%a, %r] = select(%lacks(%best), -1, i64(%first) + i64(%place)) })
  }
}

dspk.kernel @locate_reals(%x: in real[%A, %R, %N], %y: out i64[%A, %R], %way: index,
    %skips: index = 0, %flip: i64 = 0)
    fast rows(%x: 2, %y: 1, %way = 0) fast columns(%x: 1, %y: 1, %way = 1)
    fast spaced(%x: 1, %y: 1, %R = 1, %way = 2) {
  dspk.inputs (%way <= 2, %skips <= 1) { dspk.draw %flip from -1 to 0 }
  @locate(%x, %y, %way, (%value) -> @rank_of(%value, key(%value), %flip, %skips),
      (%best) -> %best == 0)
}
dspk.example @locate_reals(%x = [[[3, 5, -2, 5]]], %way = 0) -> (%y = [[1]])

dspk.kernel @locate_integers<integer: i8 | i16 | i32 | i64>(%x: in integer[%A, %R, %N],
    %y: out i64[%A, %R], %way: index, %flip: i64 = 0)
    fast rows(%x: 2, %y: 1, %way = 0) fast columns(%x: 1, %y: 1, %way = 1)
    fast spaced(%x: 1, %y: 1, %R = 1, %way = 2) {
  dspk.inputs (%way <= 2)
  @locate(%x, %y, %way, (%value) -> @flipped(%value, %flip), (%best) -> false)
}

dspk.kernel @locate_reals_in_span(%x: in real[%A, %R, %N, 1], %extremes: in real[%A, %R, %K, 1],
    %y: out i64[%A, %R], %each: index, %span: index, %skips: index = 0, %flip: i64 = 0)
    fast rows(%x: 2, %extremes: 2) fast strided(%x: 3, %extremes: 3) {
  @locate_in_span(%x, %extremes, %K, %y, %each, %span,
      (%value) -> @rank_of(%value, key(%value), %flip, %skips), (%best) -> %best == 0)
}

dspk.kernel @locate_integers_in_span<integer: i8 | i16 | i32 | i64>(%x: in integer[%A, %R, %N, 1],
    %extremes: in integer[%A, %R, %K, 1], %y: out i64[%A, %R], %each: index, %span: index,
    %flip: i64 = 0) fast rows(%x: 2, %extremes: 2) fast strided(%x: 3, %extremes: 3) {
  @locate_in_span(%x, %extremes, %K, %y, %each, %span, (%value) -> @flipped(%value, %flip),
      (%best) -> false)
}
