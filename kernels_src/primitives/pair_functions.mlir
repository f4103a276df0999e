// Adds a term to a pair, which is a rounded value and what rounding lost, by Knuth's exact sum.
dspk.func @add_to_pair(%high: real, %low: real, %term: real) -> real, real {
  %sum = %high + %term
  %ofTerm = %sum - %high
  dspk.yield %sum, %low + ((%high - (%sum - %ofTerm)) + (%term - %ofTerm))
}
