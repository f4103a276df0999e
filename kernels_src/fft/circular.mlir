// Circular convolution of frames in one trip through memory: overlap-save, Bluestein's transform,
// and the analytic signal.

dspk.import "tile_passes.mlir"

// A frame of complex points holds one of the signal, or two if both it and the result are real. The
// two are of one channel, so that no channel's rounding or NaN reaches another.
dspk.func @one_frame(%sample, %chirp, %sign) = @stretch(%sample(0), 1, %sign) * %chirp
dspk.func @one_real_frame(%sample, %chirp, %sign) = %sample(0) * %chirp
dspk.func @two_frames(%sample, %chirp, %sign) = complex(%sample(0), %sample(1))
dspk.func @only_result(%z, %part, %chirp, %sign) = @stretch(conj(%z) * %chirp, 1, %sign)
dspk.func @either_result(%z, %part, %chirp, %sign) = %part == 0 ? re(%z) : -im(%z)

// Frame f has W samples from first + f hop on, and then zeros. Its spectrum is multiplied by the
// channel's `response` and by `scale`, and K samples of the result from `skip` on go to f K in `y`.
// Complex results and their samples are also multiplied by any `chirp`, and their imaginary parts
// by `sign`.
//
// The second half of `passes` takes the bins from where the first leaves them.
dspk.kernel @circular<sample, result, together, get, put>(%x: in sample[%B, %T],
    %response: in complex[%B, %N], %chirp: in complex[%J], %passes: in i32[%P, 4],
    %spots: in i32[%Q], %twiddles: in complex[%Z], %y: out result[%B, %L], %V: index, %room: index,
    %W: index, %first: index, %hop: index, %K: index, %skip: index, %sign: real, %scale: real)
    fast single(%V = 1) fast wide(%V = 16) {
  @require_tile(%room, %N, %V, %spots, %twiddles)
  dspk.require (1 <= %K, 0 <= %skip, %skip + %K <= %N)
  dspk.inputs (%N <= 11, %room == %N * %V, %P <= 4, -9 <= %first) {
    @draw_tile(%N, %V, %passes, %spots)
  }
  dspk.parallel (%b < %B, %t < %L ceildiv (%K * %V * together)) {
    %tile = dspk.scratch complex[%room]
    %chirpAt = (%n) -> %chirp[%n] edge zero + real(%J == 0)
    %frame = (%v, %part) -> (%t * %V + %v) * together + %part
    dspk.parallel (%n < %N, %v < %V) {
      %sample = (%part) -> %x[%b, %first + %frame(%v, %part) * %hop + %n] edge zero where (%n < %W)
      %tile[@sample_place(%tile, %V, %spots, %n) + %v] = get(%sample, %chirpAt(%n), %sign)
    }
    // Counts that are not constant keep these loops from being written out twice.
    dspk.loop (%half < 2 * min(%N, 1)) {
      @run_passes(%tile, %N, %V, %passes, %half * (%P floordiv 2), %P floordiv 2, %spots, %twiddles)
      if (%half == 0) {
        dspk.parallel (%e < %N, %d < %V) {
          %place = @bin_place(%tile, %V, %spots, %e) + %d
          %tile[%place] = conj(%tile[%place] * (%response[%b, %e] * %scale))
        }
      }
    }
    dspk.loop (%part < together * min(%N, 1)) {
      dspk.parallel (%k < %K, %u < %V) {
        %z = %tile[@inside(%tile, %V, @low(%spots[%skip + %k] edge clamp)) + %u]
        %y[%b, %frame(%u, %part) * %K + %k] edge drop = put(%z, %part, %chirpAt(%k), %sign)
      }
    }
  }
}
dspk.kernel @circular_complex = @circular<sample = complex, result = complex, together = 1,
    get = @one_frame, put = @only_result>
dspk.kernel @circular_mixed = @circular<sample = real, result = complex, together = 1,
    get = @one_real_frame, put = @only_result>
dspk.kernel @circular_real = @circular<sample = real, result = real, together = 2,
    get = @two_frames, put = @either_result>
