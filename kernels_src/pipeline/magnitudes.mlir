// The absolute value of each sample, or its square.
dspk.kernel @magnitudes<sample: real | complex>(%x: in sample[%N], %y: out real[%N],
    %squared: index) {
  dspk.inputs (%squared <= 1)
  dspk.parallel %y[%i] = %squared > 0 ? norm(%x[%i]) : abs(%x[%i])
}
