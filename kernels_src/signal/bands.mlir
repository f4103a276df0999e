// A polyphase filter as a product with a banded matrix, whose vectors lie along the outputs.
//
// A band is 16 outputs in a row, which weigh nearly the same S inputs. Its output r takes only the K
// from `leads[g, r]` on, so that a NaN reaches no further than the taps do. The bands repeat after
// `period` outputs and `advance` inputs. The other sizes are those of @resample.
dspk.kernel @resample_bands<sample: real | complex>(%x: in sample[%T], %bands: in real[%G, %S, 16],
    %leads: in i32[%G, 16], %y: out sample[%M], %K: index, %U: index, %down: index, %period: index,
    %advance: index, %origin: index, %delay: index, %skip: index) {
  dspk.require (1 <= %U, 1 <= %period)
  dspk.parallel (%j < (%M + %skip) ceildiv %period, %g < %G, %r < 16) {
    %first = %origin + %j * %advance + (16 * %g * %down + %delay) floordiv %U
    %sum, %lead = sample(0), %leads[%g, %r]
    dspk.loop (%s < %S) {
      %more = %sum + %bands[%g, %s, %r] * %x[%first + %s] edge zero
      %sum = select(u32(i32(%s) - %lead) < u32(%K), %more, %sum)
    }
    %y[%j * %period + 16 * %g + %r - %skip] edge drop where (16 * %g + %r < %period) = %sum
  }
}
