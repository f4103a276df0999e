// The place of element i among `count` in ascending order, where `at` gives each. Keys order all
// numbers, so no two share a place.
dspk.func @rank(%at, %i, %count) {
  %own = key(%at(%i))
  dspk.yield sum (%j < %count) i32(select(%j < %i, key(%at(%j)) <= %own, key(%at(%j)) < %own))
}
