// How the kernels that compute element by element get their operands.
//
// Each kernel is one flat loop over a dense result, and serves a family of operations, of which
// `code` picks one. All iterations take the same branch, which costs little and keeps the packs
// small. lib/arrays/Mapping.cpp brings arrays of any layout and type to these kernels.

// Element `i` of the one row of `x`. Without a row, the operand is `number`, or else the result
// itself if `is_result` is 1.
dspk.func @operand(%x: [%K, %N], %number, %is_result, %y, %i) {
  %v = %number
  if (1 <= %K) { %v = %x[0, %i] } else if (%is_result == 1) { %v = %y[%i] }
  dspk.yield %v
}

// The same, where the result has another type.
dspk.func @input(%x: [%K, %N], %number, %i) {
  %v = %number
  if (1 <= %K) { %v = %x[0, %i] }
  dspk.yield %v
}

// `i` over a divisor, which is given as a multiplier and a shift.
dspk.func @quotient(%i, %multiplier, %shift) = i32((u64(u32(%i)) * u64(%multiplier)) >> u64(%shift))
