// DEFINE: %{partition} = dspk-opt --dspk-through-partition --schedule 'r(tile=4) t(vector=4)' %s
// RUN: %{partition} --target x86-64-v3 | FileCheck %s --check-prefix=CPU
// RUN: %{partition} --target sm_90 | FileCheck %s --check-prefix=GPU

// A scalar load before the loop keeps its guard on a CPU. So the rows that have no
// gain still run the interior's loop.
// CPU:     dspk.load %gains[{{.*}} {{edge zero|where}}
// CPU:     dspk.load %x[{{[^]]*}}]{{$}}
// CPU:     } else {
// GPU:     dspk.load %gains[{{[^]]*}}]{{$}}
// GPU:     } else {
dspk.kernel @sums(%x: in real[%R, %K, %T], %gains: in real[%G], %y: out real[%R, %T]) {
  dspk.parallel (%r < %R, %t < %T) {
    %gain = dspk.load %gains[%r] edge zero
    %sum = dspk.reduce add (%k < %K) {
      %v = dspk.load %x[%r, %k, %t]
      %term = arith.mulf %gain, %v : !dspk.real
      dspk.yield %term
    }
    dspk.store %sum, %y[%r, %t]
  }
}
