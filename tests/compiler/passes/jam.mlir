// DEFINE: %{jam} = dspk-opt --dspk-through-vectorize --dspk-jam --schedule
// DEFINE: %{loads} = grep -c 'dspk.load .*%%k'

// Four outputs share each tap: 5 loads an iteration, not 8.
// RUN: %{jam} 't(tile=4) guarded' %inputs/fir.mlir > %t
// RUN: %{loads} %t | grep -x 5
// RUN: grep -c math.fma %t | grep -x 4

// With a rolling window, one tap and one sample.
// RUN: %{jam} 't(tile=4) k(roll) guarded' %inputs/fir.mlir > %t
// RUN: %{loads} %t | grep -x 2
// RUN: grep -c math.fma %t | grep -x 4

// Unrolled, a step loads 2 taps and 5 samples for 8 products.
// RUN: %{jam} 't(tile=4) k(unroll=2) guarded' %inputs/fir.mlir \
// RUN:   | sed -n '/dspk.loop/,/dspk.yield/p; /dspk.yield/q' > %t
// RUN: %{loads} %t | grep -x 7
// RUN: grep -c math.fma %t | grep -x 8

// RUN: %verify %s --dspk-through-jam --schedule 'i(tile=2) k(roll) guarded' \
// RUN:   | grep -c dspk.loop | grep -x 2
dspk.kernel @triangle(%x: in real[%N], %y: out real[%N]) {
  dspk.parallel (%i < %N) {
    // expected-remark @below {{not jammed: its count differs within the tile}}
    // expected-remark @below {{no rolling window: no iteration repeats a load}}
    %sum = dspk.reduce add (%k < %i) {
      %v = dspk.load %x[%k]
      dspk.yield %v
    }
    dspk.store %sum, %y[%i]
  }
}
