// Gridding: adds each sample to the 4 by 4 cells around its place, with Gaussian weights.
// A place is in cells, with the column as its real part. What falls off the grid is dropped.
dspk.kernel @gridding<sample: real | complex>(%values: in sample[%N], %places: in complex[%N],
                                              %grid: inout sample[%H, %W], %width: real = 1.0) {
  dspk.inputs { dspk.draw %places from 0 to min(%H, %W)  dspk.draw %width from 0.5 to 2.0 }
  dspk.parallel (%n < %N) {
    %place = %places[%n]
    dspk.loop (%i < 4, %j < 4) {
      %row, %column = index(floor(im(%place))) + %i - 1, index(floor(re(%place))) + %j - 1
      %weight = exp(-norm(complex(%column, %row) - %place) / (2 * %width ** 2))
      dspk.accumulate add %weight * %values[%n], %grid[%row, %column] edge drop
    }
  }
}

dspk.example @gridding(%values = [2, 1], %places = [[0, 0], [1, 0]], %grid = [[0, 10]])
    -> (%grid = [[2.60653, 12.2131]])
