// The sum of all earlier chunks, within the launch that sums them.
//
// Chunks form groups of 128. Each posts its own sum on a board, and the last of a group also the
// group's. A chunk adds up the posts of its own group before it, and those of the groups before
// that. It looks at a post at most `patience` times, and then computes that sum itself, by the same
// steps as its owner. So no chunk waits for another, and the bits never depend on who came first.
//
// A row's board starts as zeros. It has the chunks' posts, and from `chunks` on the groups'. A post
// is the key of a number, in three words of 22 bits that each have a flag.

dspk.func @post(%board, %r, %slot, %value) {
  dspk.loop (%word < 3) {
    %part = i32(u64(key(%value)) >> u64(22 * %word) & 0x3FFFFF)
    dspk.accumulate max %part | 0x400000, %board[%r, %word, %slot]
  }
}

// The sum of `count` posts from `first` on, at most 128. `make` computes the one of a slot.
dspk.func @gather(%number, %board, %r, %first, %count, %patience, %make) {
  %posts, %absent = dspk.scratch typeof(%number(0))[128], dspk.scratch i32[128]
  dspk.parallel (%p < min(%count, 128)) {
    %key, %flags = u64(0), i32(0)
    dspk.loop (%look < %patience) while (%flags == 0) {
      %key, %flags = u64(0), i32(0x400000)
      dspk.loop (%word < 3) {
        %part = %board[%r, %word, %first + %p] live
        %key, %flags = %key | u64(%part & 0x3FFFFF) << u64(22 * %word), %flags & %part
      }
    }
    %posts[%p], %absent[%p] = from_key(typeof(key(%number(0)))(%key), %number), %flags == 0
  }
  if ((max (%n < min(%count, 128)) %absent[%n]) > 0) {
    dspk.loop (%late < min(%count, 128)) {
      if (%absent[%late] != 0) {
        %posts[%late] = %make(%first + %late)
        @post(%board, %r, %first + %late, %posts[%late])
      }
    }
  }
  dspk.yield sum (%n < min(%count, 128)) %number(%posts[%n])
}

// `total` computes a chunk's sum. It gives the sum before `chunk`, and that chunk's own.
dspk.func @look_back(%number, %board, %r, %chunk, %chunks, %patience, %total) {
  %before_in = (%group, %count) ->
      (@gather(%number, %board, %r, 128 * %group, %count, %patience, %total))
  %own, %group = %total(%chunk), %chunk floordiv 128
  @post(%board, %r, %chunk, %own)
  %near = %before_in(%group, %chunk mod 128)
  if (%chunk mod 128 == 127) { @post(%board, %r, %chunks + %group, %near + %own) }
  %of_group = (%slot) -> (%before_in(%slot - %chunks, 127) + %total(128 * (%slot - %chunks) + 127))
  %far = %number(0)
  dspk.loop (%stretch < %group ceildiv 128) {
    %far += @gather(%number, %board, %r, %chunks + 128 * %stretch, %group - 128 * %stretch,
        %patience, %of_group)
  }
  dspk.yield %far + %near, %own
}
