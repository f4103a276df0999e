// Kernels that compute in 8 or 16 bits throughout.

// The median of each pixel's 3 x 3 neighbours: that of the columns' greatest
// minimum, middle median and least maximum.
dspk.func @median_of_three(%a: i8, %b: i8, %c: i8) -> i8 {
  %low = arith.minui %a, %b : i8
  %high = arith.maxui %a, %b : i8
  %capped = arith.minui %high, %c : i8
  %median = arith.maxui %low, %capped : i8
  dspk.yield %median
}

dspk.func @sort_column(%x: in i8[%H, %W], %r: index, %c: index) -> i8, i8, i8 {
  %above = dspk.load %x[%r - 1, %c] edge clamp
  %here = dspk.load %x[%r, %c] edge clamp
  %below = dspk.load %x[%r + 1, %c] edge clamp
  %low = arith.minui %above, %here : i8
  %high = arith.maxui %above, %here : i8
  %least = arith.minui %low, %below : i8
  %most = arith.maxui %high, %below : i8
  %median = dspk.call @median_of_three(%above, %here, %below) -> i8
  dspk.yield %least, %median, %most
}

dspk.kernel @median(%x: in i8[%H, %W], %y: out i8[%H, %W]) {
  dspk.parallel (%r < %H, %c < %W) {
    %a0, %a1, %a2 = dspk.call @sort_column(%x, %r, %c - 1) -> i8, i8, i8
    %b0, %b1, %b2 = dspk.call @sort_column(%x, %r, %c) -> i8, i8, i8
    %c0, %c1, %c2 = dspk.call @sort_column(%x, %r, %c + 1) -> i8, i8, i8
    %ab0 = arith.maxui %a0, %b0 : i8
    %low = arith.maxui %ab0, %c0 : i8
    %middle = dspk.call @median_of_three(%a1, %b1, %c1) -> i8
    %ab2 = arith.minui %a2, %b2 : i8
    %high = arith.minui %ab2, %c2 : i8
    %median = dspk.call @median_of_three(%low, %middle, %high) -> i8
    dspk.store %median, %y[%r, %c]
  }
}

// The greatest of each pixel's 5 x 5 neighbours, with zeros around the image.
dspk.kernel @dilate(%x: in u8[%H, %W], %y: out u8[%H, %W]) {
  dspk.parallel (%r < %H, %c < %W) {
    %zero = dspk.limit min : u8
    %all = dspk.loop (%i < 5) carry (%before = %zero) {
      %row = dspk.loop (%j < 5) carry (%most = %before) {
        %pixel = dspk.load %x[%r + %i - 2, %c + %j - 2] edge zero
        %next = dspk.combine max %most, %pixel
        dspk.yield %next
      }
      dspk.yield %row
    }
    dspk.store %all, %y[%r, %c]
  }
}

// A sum that saturates. It is spelled in 32 bits, but 16 hold all that it needs.
dspk.kernel @mix(%x: in i16[%N], %y: in i16[%N], %z: out i16[%N]) {
  dspk.parallel (%i < %N) {
    %a = dspk.load %x[%i]
    %b = dspk.load %y[%i]
    %least = arith.constant -32768 : i32
    %most = arith.constant 32767 : i32
    %wideA = dspk.cast %a to i32
    %wideB = dspk.cast %b to i32
    %sum = arith.addi %wideA, %wideB : i32
    %raised = arith.maxsi %sum, %least : i32
    %capped = arith.minsi %raised, %most : i32
    %mixed = dspk.cast %capped to i16
    dspk.store %mixed, %z[%i]
  }
}

dspk.func @distance(%a: i8, %b: i8) -> i16 {
  %high = arith.maxui %a, %b : i8
  %low = arith.minui %a, %b : i8
  %difference = arith.subi %high, %low : i8
  %distance = arith.extui %difference : i8 to i16
  dspk.yield %distance
}

// Sums of absolute differences, of a patch at each place in an image...
dspk.kernel @match(%x: in i8[%H, %W], %patch: in i8[%R, %S],
                   %cost: out i16[%H - %R + 1, %W - %S + 1]) {
  dspk.parallel (%r < %H - %R + 1, %c < %W - %S + 1) {
    %sum = dspk.reduce add (%i < %R, %j < %S) {
      %wanted = dspk.load %patch[%i, %j]
      %pixel = dspk.load %x[%r + %i, %c + %j]
      %term = dspk.call @distance(%pixel, %wanted) -> i16
      dspk.yield %term
    }
    dspk.store %sum, %cost[%r, %c]
  }
}

// ...and of whole rows.
dspk.kernel @compare_rows(%x: in i8[%H, %W], %y: in i8[%H, %W], %cost: out i16[%H]) {
  dspk.parallel (%r < %H) {
    %sum = dspk.reduce add (%c < %W) {
      %a = dspk.load %x[%r, %c]
      %b = dspk.load %y[%r, %c]
      %term = dspk.call @distance(%a, %b) -> i16
      dspk.yield %term
    }
    dspk.store %sum, %cost[%r]
  }
}
