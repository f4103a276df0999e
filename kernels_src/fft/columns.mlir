// Transforms of columns. They are also the trips through memory of a long transform.

dspk.import "tile_passes.mlir"

// Along axis 3. If `coarse` has rows, point n of column
// t V + v is first multiplied by coarse[s, n, t] fine[n, v]. Each sign multiplies the imaginary
// parts that are read or written.
dspk.kernel @transform_columns(%x: in complex[%B, %M, %S, %N, %C], %passes: in i32[%P, 4],
    %spots: in i32[%Q], %twiddles: in complex[%Z], %coarse: in complex[%O, %N, %C ceildiv %V, 1],
    %fine: in complex[%N * min(%O, 1), %V], %y: out complex[%B, %M, %S, %N, %C],
    %room: index, %inSign: real, %outSign: real, %scale: real)
    fast columns(%V = 16) fast turning(%V = 16, %y: 3) {
  @require_tile(%room, %N, %V, %spots, %twiddles)
  dspk.inputs (%N <= 11, %room == %N * %V, %P <= 2, %O == %S * (%Z mod 2)) {
    @draw_tile(%N, %V, %passes, %spots)
  }
  dspk.parallel (%b < %B, %m < %M, %s < %S, %t < %C ceildiv %V) {
    %tile, %signedScale = dspk.scratch complex[%room], %scale * %outSign
    %fill = (%point) -> {
      dspk.parallel (%n < %N, %v < %V) {
        %tile[@sample_place(%tile, %V, %spots, %n) + %v] =
            %point(%x[%b, %m, %s, %n, %t * %V + %v] edge zero, %n, %v)
      }
    }
    if (%O > 0) {
      %fill((%z, %n, %v) -> %z * (%coarse[%s, %n, %t, 0] * %fine[%n, %v]))
    } else {
      %fill((%z, %n, %v) -> @stretch(%z, 1, %inSign))
    }
    @run_passes(%tile, %N, %V, %passes, 0, %P, %spots, %twiddles)
    dspk.parallel (%k < %N, %u < %V) {
      %y[%b, %m, %s, %k, %t * %V + %u] edge drop =
          @stretch(%tile[@bin_place(%tile, %V, %spots, %k) + %u], %scale, %signedScale)
    }
  }
}
