// The spectra of frames: rows of a matrix, or overlapping stretches of a signal.

dspk.import "frame_functions.mlir"
dspk.import "tile_passes.mlir"

// How N complex points hold a frame, and how its bins follow from theirs. `roots` holds
// -i root(k, 2 N), and real frames give twice their spectrum.
dspk.func @complex_point(%sample, %n, %sign) = @stretch(%sample(%n), 1, %sign)
dspk.func @complex_bin(%at, %k, %N, %roots) = %at(%k)
dspk.func @real_point(%sample, %n, %sign) = complex(%sample(2 * %n), %sample(2 * %n + 1))
dspk.func @real_bin(%at, %k, %N, %roots) {
  %i = %k > %N ? %k - %N : %k
  %bin = @untangle(%at(%i), %at(%N - %i), %roots[0, %k] edge zero)
  dspk.yield complex(re(%bin), %k == 0 or %k == %N ? 0 : im(%bin))
}

// Frame f has W samples from first + f hop on, and then zeros. If there is a `window`, the line in
// `levels` is taken off them, as in frames.mlir, and they are multiplied by it. `sign` is 1 for the
// forward transform, and -1 for the inverse.
//
// One of three outputs is not empty: the bins, their power, or the sums of the power of `summed`
// frames, `runs` in each. In `power`, bins 1 to `mirrored` also stand for their negatives.
dspk.kernel @spectra<sample, point, bin>(%x: in sample[%B, %T], %window: in real[%U],
    %levels: in sample[%B, 2, %D], %passes: in i32[%P, 4], %spots: in i32[%Q],
    %twiddles: in complex[%Z], %roots: in complex[1, %H], %bins: out complex[%B, %F1, %K],
    %power: out real[%B, %F2, %K], %sums: out real[%G, %B, %K, %V], %N: index, %room: index,
    %summed: index, %W: index, %first: index, %hop: index, %runs: index, %mirrored: index,
    %sign: real, %scale: real) fast single(%V = 1) fast wide(%V = 16) {
  @require_tile(%room, %N, %V, %spots, %twiddles)
  dspk.require (1 <= %runs)
  dspk.inputs (%N <= 11, %room == %N * %V, %P <= 2, %K <= %N, %F1 * %F2 == 0,
      %summed * (%F1 + %F2) == 0, %G == %summed ceildiv (%V * %runs), %runs <= 2,
      %U == %W * (%Q mod 2), -9 <= %first) { @draw_tile(%N, %V, %passes, %spots) }
  %F = %F1 + %F2 + %summed
  dspk.parallel (%b < %B, %g < %F ceildiv (%V * %runs)) {
    %tile, %signedScale = dspk.scratch complex[%room], %scale * %sign
    dspk.loop (%run < %runs) {
      %frame = (%g * %runs + %run) * %V
      %fill = (%prepare) -> {
        dspk.parallel (%n < %N, %v < %V) {
          %f = %frame + %v
          %raw = (%i) -> %x[%b, %first + %f * %hop + %i] edge zero where (%i < %W, %f < %F)
          %tile[@sample_place(%tile, %V, %spots, %n) + %v] =
              point((%i) -> %prepare(%raw(%i), %i, %f), %n, %sign)
        }
      }
      if (%U > 0) {
        %fill((%z, %i, %f) -> @centred(%z, %levels, %b, %f) * %window[%i] edge zero)
      } else {
        %fill((%z, %i, %f) -> %z)
      }
      @run_passes(%tile, %N, %V, %passes, 0, %P, %spots, %twiddles)
      %binOf = (%k, %u) -> bin((%i) -> %tile[@inside(%tile, %V, @high(%spots[%i] edge clamp)) + %u],
          %k, %N, %roots)
      if (%F1 > 0) {
        dspk.parallel (%k < %K, %u < %V) {
          %bins[%b, %frame + %u, %k] edge drop = @stretch(%binOf(%k, %u), %scale, %signedScale)
        }
      } else if (%F2 > 0) {
        dspk.parallel (%k < %K, %u < %V) {
          %power[%b, %frame + %u, %k] edge drop =
              norm(%binOf(%k, %u)) * @folded(%scale, %k, %mirrored)
        }
      } else {
        dspk.parallel (%e < %K, %d < %V) {
          %sums[%g, %b, %e, %d] = %sums[%g, %b, %e, %d] where (%run > 0) + norm(%binOf(%e, %d))
        }
      }
    }
  }
}
dspk.kernel @complex_spectra =
    @spectra<sample = complex, point = @complex_point, bin = @complex_bin>
dspk.kernel @real_spectra = @spectra<sample = real, point = @real_point, bin = @real_bin>

// The way back to 2 N real samples. Missing bins are zero, and the first and last count as real.
dspk.kernel @real_rows(%x: in complex[%B, %F, %K], %passes: in i32[%P, 4], %spots: in i32[%Q],
    %twiddles: in complex[%Z], %roots: in complex[1, 2 * %N], %y: out real[%B, %F, 2 * %N],
    %N: index, %V: index, %room: index, %scale: real) fast single(%V = 1) fast wide(%V = 16) {
  @require_tile(%room, %N, %V, %spots, %twiddles)
  dspk.inputs (%N <= 11, %room == %N * %V, %P <= 2) { @draw_tile(%N, %V, %passes, %spots) }
  dspk.parallel (%b < %B, %t < %F ceildiv %V) {
    %tile = dspk.scratch complex[%room]
    dspk.parallel (%n < %N, %v < %V) {
      %p, %q = %x[%b, %t * %V + %v, %n] edge zero, %x[%b, %t * %V + %v, %N - %n] edge zero
      %tile[@sample_place(%tile, %V, %spots, %n) + %v] =
          @untangle(%n == 0 ? (re(%p), re(%q)) : (conj(%p), conj(%q)), %roots[0, %n])
    }
    @run_passes(%tile, %N, %V, %passes, 0, %P, %spots, %twiddles)
    dspk.parallel (%k < %N, %u < %V) {
      %re, %im = @stretch(%tile[@bin_place(%tile, %V, %spots, %k) + %u], %scale, -%scale)
      %y[%b, %t * %V + %u, 2 * %k] edge drop = %re
      %y[%b, %t * %V + %u, 2 * %k + 1] edge drop = %im
    }
  }
}
