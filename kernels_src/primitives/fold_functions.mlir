// What the reductions share. Each folds the last axis of x[A, R, N] in chunks of 16 G elements, and
// leaves one result for each chunk. Those are reduced in turn, until a row has one.
//
// The caller chooses the `way`, and each has a layout:
//   0, rows     a vector or a team shares a chunk; with other strides, the general variant does too
//   1, columns  each lane folds a chunk by itself, and neighbours along R are so in memory
//   2, spaced   the same where R is 1, with any strides

// Folds what `term` makes of each of `count` places, of which there is at least one.
dspk.func @fold_places(%fold, %way, %count, %term) {
  %result = %term(0)
  if (%way == 0) {
    %result = typeof(%result)(reduce %fold (%i < %count) %term(%i))
  } else {
    dspk.loop (%j < %count - 1) { %result = %fold(%result, %term(%j + 1)) }
  }
  dspk.yield %result
}

// Folds what `term` makes of each element of a chunk.
dspk.func @fold_chunk(%fold, %way, %x: [%A, %R, %N], %a, %r, %chunk, %G, %term) {
  %first = 16 * %G * %chunk
  dspk.yield @fold_places(%fold, %way, min(16 * %G, %N - %first),
      (%place) -> %term(%x[%a, %r, %first + %place]))
}

// Calls `store`. Where a chunk is shared it does so in a team, since only a kernel with a team gets
// several lanes in its general variant.
dspk.func @finish(%way, %store) {
  if (%way == 0) { dspk.parallel (%once < 1) { %store(0) } } else { %store(0) }
}

// Unsigned integers come as signed ones, with the sign bit for `flip`. Flipping it keeps their
// order and their distances, and takes half of their range off each.
dspk.func @flipped(%value, %flip) = %value ^ typeof(%value)(%flip)
