// Unlike `max` and `min`, these take no care of NaN, and are one instruction on a CPU.
dspk.func @larger(%a, %b) = %a > %b ? %a : %b
dspk.func @smaller(%a, %b) = %a < %b ? %a : %b

// A flipped key is a signed integer of the same order, which compares faster on a CPU.
dspk.func @flip(%key) = bits(%key) ^ lowest(bits)
dspk.func @unflip(%flipped) = ubits(%flipped ^ lowest(bits))
