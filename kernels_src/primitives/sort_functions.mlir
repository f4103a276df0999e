// Keys as bit patterns. The lowest two bits of `kind` say of what: 0 for floats, 1 for signed and
// 2 for unsigned integers. The next bit reverses their order.

// A signed integer that orders as the key does. For floats it is `key`, done on the bits.
dspk.func @signed_order(%key, %infinity, %kind) {
  %magnitude = %key & highest(%key)
  %ofFloat = %magnitude > %infinity ? highest(%key) : %key < 0 ? -%magnitude : %magnitude
  %order = %kind & 3 == 0 ? %ofFloat : %key ^ (%kind & 3 == 2 ? lowest(%key) : 0)
  dspk.yield %order ^ typeof(%key)(-(%kind >> 2))
}

dspk.func @is_wide(%word) = i64(highest(%word)) == highest(i64)

// The bits of infinity in a float as wide as `key`.
dspk.func @infinity_like(%key) =
    typeof(%key)(@is_wide(%key) ? i64(0x7FF0000000000000) : i64(0x7F800000))
