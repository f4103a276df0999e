// Means and variances of chunks, without cancellation.
//
// A chunk's state is its count, a centre near its mean, the mean's distance from that, and the sum
// of the squared distances from the mean. `wanted` is 0 for those four; or else, for the only
// result, 1 for the count, 2 for the mean, 3 for the variance and 4 for its root. With `skips`, NaN
// is left out.

dspk.import "fold_functions.mlir"
dspk.import "order_functions.mlir"

dspk.func @finite_or_zero(%value) = select(isfinite(%value), %value, 0)

// As @fold_places, for the sums of three terms.
dspk.func @sum_three(%way, %count, %terms) {
  %first, %second, %third = %terms(0)
  if (%way == 0) {
    %first, %second, %third = sum (%i < %count) %terms(%i)
  } else {
    dspk.loop (%j < %count - 1) {
      %u, %v, %w = %terms(%j + 1)
      %first, %second, %third = %first + %u, %second + %v, %third + %w
    }
  }
  dspk.yield %first, %second, %third
}

// From the sums of the distances from `centre`, and of their squares.
dspk.func @store_moments(%y, %a, %r, %chunk, %way, %wanted, %ddof, %skips, %count, %centre, %sum,
    %squares) {
  %shift = %sum / @larger(%count, 1)
  %overflows = isfinite(%sum) and %squares == inf
  %spread = select(%overflows, %squares, max(%squares - %shift * %sum, 0))
  @finish(%way, (%once) -> {
    if (%wanted == 0) {
      %y[0, %a, %r, %chunk], %y[1, %a, %r, %chunk] = %count, %centre
      %y[2, %a, %r, %chunk], %y[3, %a, %r, %chunk] = %shift, %spread
    } else if (%wanted <= 2) {
      %mean = select(%count > 0, %centre + %shift, nan)
      %y[0, %a, %r, %chunk] = select(%wanted == 1, %count, %mean)
    } else {
      %variance = select(%count <= %ddof and %skips > 0, nan, %spread / @larger(%count - %ddof, 0))
      if (%wanted == 4) { %variance = sqrt(%variance) }
      %y[0, %a, %r, %chunk] = %variance
    }
  })
}

// The centre is the mean of the chunk's first S elements. What then cancels grows with the chunk's
// length over S, whatever the data.
dspk.kernel @real_moments(%x: in real[%A, %R, %N], %y: out real[%F, %A, %R, %N ceildiv (16 * %G)],
    %way: index, %G: index, %S: index, %wanted: index, %skips: index = 0, %ddof: real = 0.0)
    fast rows(%x: 2, %y: 3, %way = 0) fast columns(%x: 1, %y: 2, %way = 1)
    fast spaced(%x: 1, %y: 2, %R = 1, %way = 2) {
  dspk.require (1 <= %G, 1 <= %S)
  dspk.inputs (%G <= 4, %way <= 2, %wanted == 0, %F == 4)
  dspk.inputs (%G <= 4, %way <= 2, 1 <= %wanted <= 4, %F == 1)
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %first = 16 * %G * %chunk
    %length = min(16 * %G, %N - %first)
    %sum_about = (%origin, %places) -> (@sum_three(%way, %places, (%place) -> {
      %value = %x[%a, %r, %first + %place]
      %skipped = isnan(%value) and %skips > 0
      %distance = select(%skipped, 0, %value - %origin)
      dspk.yield select(%skipped, real(0), real(1)), %distance, %distance * %distance
    }))
    %start = @finite_or_zero(%x[%a, %r, %first])
    %sampled = min(%length, %S)
    %count, %sum, %squares = %sum_about(%start, %sampled)
    %centre = @finite_or_zero(%start + %sum / %count)
    %count, %sum, %squares = %sum_about(%centre, %length)
    @store_moments(%y, %a, %r, %chunk, %way, %wanted, %ddof, %skips, %count, %centre, %sum,
        %squares)
  }
}

// These sums are exact, so any element serves as the centre.
dspk.kernel @integer_moments(%x: in i16[%A, %R, %N],
    %y: out f64[%F, %A, %R, %N ceildiv (16 * %G)], %way: index, %G: index, %wanted: index,
    %ddof: f64 = 0.0, %flip: i64 = 0)
    fast rows(%x: 2, %y: 3, %way = 0) fast columns(%x: 1, %y: 2, %way = 1)
    fast spaced(%x: 1, %y: 2, %R = 1, %way = 2) {
  dspk.require (1 <= %G <= 2048)
  dspk.inputs (%G <= 4, %way <= 2, %wanted == 0, %F == 4)
  dspk.inputs (%G <= 4, %way <= 2, 1 <= %wanted <= 4, %F == 1)
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %first = 16 * %G * %chunk
    %length = min(16 * %G, %N - %first)
    %centre = i32(@flipped(%x[%a, %r, %first], %flip))
    %unused, %sum, %squares = @sum_three(%way, %length, (%place) -> {
      %distance = f64(i32(@flipped(%x[%a, %r, %first + %place], %flip)) - %centre)
      dspk.yield f64(0), %distance, %distance * %distance
    })
    @store_moments(%y, %a, %r, %chunk, %way, %wanted, %ddof, 0, f64(%length), f64(%centre - %flip),
        %sum, %squares)
  }
}

dspk.kernel @merge_moments(%x: in real[4, %A, %R, %N],
    %y: out real[%F, %A, %R, %N ceildiv (16 * %G)], %way: index, %G: index, %wanted: index,
    %skips: index = 0, %ddof: real = 0.0)
    fast rows(%x: 3, %y: 3, %way = 0) fast columns(%x: 2, %y: 2, %way = 1)
    fast spaced(%x: 2, %y: 2, %R = 1, %way = 2) {
  dspk.require (1 <= %G)
  dspk.inputs (%G <= 4, %way <= 2, %wanted == 0, %F == 4) { dspk.draw %x from 1 to 9 }
  dspk.inputs (%G <= 4, %way <= 2, 1 <= %wanted <= 4, %F == 1) { dspk.draw %x from 1 to 9 }
  dspk.parallel (%a < %A, %chunk < %N ceildiv (16 * %G), %r < %R) {
    %first = 16 * %G * %chunk
    %centre, %next, %count, %sum, %squares = 0.0, 0.0, 0.0, 0.0, 0.0
    // The first round finds the centre for the second.
    dspk.loop (%round < 2) {
      %centre = @finite_or_zero(%next)
      %count, %sum, %squares = @sum_three(%way, min(16 * %G, %N - %first), (%place) -> {
        %field = (%f) -> %x[%f, %a, %r, %first + %place]
        %distance = %field(1) - %centre + %field(2)
        dspk.yield %field(0), %field(0) * %distance, %field(3) + %field(0) * %distance * %distance
      })
      %next = %sum / %count
    }
    @store_moments(%y, %a, %r, %chunk, %way, %wanted, %ddof, %skips, %count, %centre, %sum,
        %squares)
  }
}
