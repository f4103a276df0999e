// Has what the library's kernels lack: an inout array, two outputs, a required
// value, and names that C++ reserves.

dspk.kernel @blend_in_place(%new: in real[%N], %total: inout real[%N],
                            %old: out real[%N], %bias: real = 0.5,
                            %weight: real) {
  dspk.parallel (%i < %N) {
    %before = dspk.load %total[%i]
    %sample = dspk.load %new[%i]
    %weighted = arith.mulf %sample, %weight : !dspk.real
    %biased = arith.addf %weighted, %bias : !dspk.real
    %after = arith.addf %before, %biased : !dspk.real
    dspk.store %before, %old[%i]
    dspk.store %after, %total[%i]
  }
}
