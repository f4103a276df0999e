// Dynamic time warping: the least sum of squared differences along a path that joins two rows.
dspk.kernel @warping(%a: in real[%N, %P], %b: in real[%M, %P], %cost: out real[%P]) {
  dspk.parallel (%p < %P) {
    // One row of the table of costs at a time.
    %row = dspk.scratch real[%M + 1]
    dspk.loop %row[%n] = %n == 0 ? 0 : inf
    dspk.loop (%i < %N) {
      %diagonal, %left = %row[0], real(inf)
      %row[0] = inf
      dspk.loop (%j < %M) {
        %left = (%a[%i, %p] - %b[%j, %p]) ** 2 + min(%diagonal, %row[%j + 1], %left)
        %diagonal = %row[%j + 1]
        %row[%j + 1] = %left
      }
    }
    %cost[%p] = %row[%M]
  }
}
dspk.example @warping(%a = [[0], [1], [3]], %b = [[0], [2]]) -> (%cost = [2])
