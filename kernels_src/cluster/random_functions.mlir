// In (0, 1), from the SplitMix64 finaliser of the key and two counters.
dspk.func @uniform(%key: i64, %a: index, %b: index) -> real {
  %z = u64(%key) + (u64(%a) << 32 | u64(%b)) * 0x9E3779B97F4A7C15
  %z = (%z ^ %z >> 30) * 0xBF58476D1CE4E5B9
  %z = (%z ^ %z >> 27) * 0x94D049BB133111EB
  // An odd number of 24 bits, which every float holds.
  dspk.yield real(i32((%z ^ %z >> 31) >> 40 | 1)) * 2.0 ** -24
}
