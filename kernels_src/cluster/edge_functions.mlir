// Mutual reachability, in squares: the largest of an edge's length and its ends' core distances.

dspk.func @at_least(%a, %b) = %a < %b ? %b : %a
dspk.func @reach(%square, %core, %otherCore) = @at_least(%square, @at_least(%core, %otherCore))

// Keys of weights all have the top bit set, so they order as signed numbers.
dspk.func @weight_key(%weight) = bits(key(%weight))
