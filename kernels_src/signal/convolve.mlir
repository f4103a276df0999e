// Convolution of arrays of any rank, each taken as one long row.

// Along each of their axes, the taps weigh samples that lie a step apart in the row. Like those of
// @fir they run backward, and `before` zeros precede the samples.
dspk.kernel @flat<sample>(%x: in sample[%T], %h: in sample[%P, %Q, %K], %y: out sample[%N],
    %before: index, %pStep: index, %qStep: index, %kStep: index) {
  dspk.parallel %y[%t] = sum (%p < %P, %q < %Q, %k < %K) %h[%P - 1 - %p, %Q - 1 - %q, %K - 1 - %k] *
      %x[%t + %p * %pStep + %q * %qStep + %k * %kStep - %before] edge zero
}
dspk.kernel @convolve_reals = @flat<sample = real>
dspk.kernel @convolve_complex = @flat<sample = complex>
dspk.kernel @convolve_integers = @flat<sample = i64>

// With one axis and a step of 1, neighbouring outputs share their loads.
dspk.kernel @convolve_row(%x: in real[%T], %h: in real[%K], %y: out real[%N], %before: index) {
  dspk.parallel %y[%t] = sum (%k < %K) %h[%K - 1 - %k] * %x[%t + %k - %before] edge zero
}

// Sums again each output that is NaN, without the zeros beyond the samples: those spread a tap that
// is not finite. The sum is in parts, which round less.
dspk.kernel @confine_taps<sample: real | complex>(%x: in sample[%T], %h: in sample[%K],
    %y: inout sample[%N], %before: index) plain {
  dspk.parallel %y[%t] {
    %term = (%k) -> (%h[%K - 1 - %k] edge zero where (0 <= %t + %k - %before < %T) *
        %x[%t + %k - %before] edge zero where (%k < %K))
    if (isnan(norm(%y[%t]))) {
      %y[%t] = sum (%part < %K ceildiv 512) sum (%i < 512) %term(512 * %part + %i)
    }
  }
}
dspk.example @confine_taps(%x = [1, 2], %h = [3, 4, inf], %y = [nan, nan, 7], %before = 2) ->
    (%y = [3, 10, 7])

dspk.kernel @multiply_spectra(%h: in complex[%N], %x: inout complex[%N]) {
  dspk.parallel %x[%n] { %x[%n] *= %h[%n] }
}

dspk.kernel @conjugate(%x: inout complex[%N]) plain {
  dspk.parallel %x[%n] = conj(%x[%n])
}

dspk.kernel @round_to_integers(%x: in f64[%N], %y: out i64[%N]) plain {
  dspk.parallel %y[%n] = i64(round(%x[%n]))
}
