// Mutual reachability, in squares: the largest of an edge's length and its ends' core distances.

dspk.func @at_least(%a, %b) = %a < %b ? %b : %a
dspk.func @reach(%square, %core, %otherCore) = @at_least(%square, @at_least(%core, %otherCore))
