// The steps of fitting a mixture of Gaussians. Points lie in tiles of 64, and so do the K numbers
// that each has for the components: first its log densities, and then its shares.

dspk.import "../primitives/order_functions.mlir"
dspk.import "random_functions.mlir"

// A component's `offset` is its log weight and the log of its density at its mean.
dspk.kernel @diagonal_densities(%points: in real[%T, 64 * %D], %means: in real[%K, %D],
    %scales: in real[%K, %D], %offsets: in real[%K], %logs: out real[%T, 64 * %K]) {
  dspk.parallel (%tile < %T, %k < %K, %q < 64) {
    %square = sum (%d < %D) ((%points[%tile, 64 * %d + %q] - %means[%k, %d]) * %scales[%k, %d]) ** 2
    %logs[%tile, 64 * %k + %q] = %offsets[%k] - 0.5 * %square
  }
}

// The upper triangular factors of the precisions have their columns in quads, with row d of a
// quad's column e at 4 d + e. One factor may serve all components.
dspk.kernel @full_densities(%points: in real[%T, 64 * %D], %means: in real[%K, %D],
    %factors: in real[%F, %D ceildiv 4, 4 * %D], %offsets: in real[%K],
    %logs: out real[%T, 64 * %K]) {
  dspk.require (1 <= %F)
  dspk.parallel (%tile < %T, %k < %K, %q < 64) {
    %square, %f = 0.0, min(%k, %F - 1)
    dspk.loop (%quad < %D ceildiv 4) {
      %y0, %y1, %y2, %y3 = 0.0, 0.0, 0.0, 0.0
      dspk.loop (%d < min(4 * %quad + 4, %D)) {
        %offset = %points[%tile, 64 * %d + %q] - %means[%k, %d]
        %y0 += %offset * %factors[%f, %quad, 4 * %d]
        %y1 += %offset * %factors[%f, %quad, 4 * %d + 1]
        %y2 += %offset * %factors[%f, %quad, 4 * %d + 2]
        %y3 += %offset * %factors[%f, %quad, 4 * %d + 3]
      }
      %square += %y0 * %y0 + %y1 * %y1 + %y2 * %y2 + %y3 * %y3
    }
    %logs[%tile, 64 * %k + %q] = %offsets[%k] - 0.5 * %square
  }
}

// Turns log densities into shares. One that could make its products subnormal, which is slow on a
// CPU, becomes 0.
dspk.kernel @share_points(%shares: inout real[%N ceildiv 64, 64 * %K], %likelihoods: out real[%N],
    %labels: out i32[%N]) {
  dspk.require (1 <= %K)
  dspk.parallel (%tile < %N ceildiv 64, %q < 64) {
    %most, %label, %total = %shares[%tile, %q], i32(0), 0.0
    dspk.loop (%k < %K) {
      %log = %shares[%tile, 64 * %k + %q]
      %most, %label = @larger(%log, %most), %log > %most ? i32(%k) : %label
    }
    %least = 0.5 * log(tiny(real))
    dspk.loop (%k < %K) {
      %log = %shares[%tile, 64 * %k + %q] - %most
      %ratio = exp(@larger(%least, %log))
      %shares[%tile, 64 * %k + %q] = %log < %least ? 0 : %ratio
      %total += %ratio
    }
    %row = 64 * %tile + %q
    %scale = %row < %N ? 1 / %total : 0
    dspk.loop (%k < %K) {
      %share = %shares[%tile, 64 * %k + %q] * %scale
      %shares[%tile, 64 * %k + %q] = %row < %N ? %share : 0
    }
    %likelihoods[%row] edge drop, %labels[%row] edge drop = %most + log(%total), %label
  }
}

// Gives each point wholly to its label; or if `labels` is empty, random shares.
dspk.kernel @start_shares(%labels: in i32[%M], %shares: out real[%N ceildiv 64, 64 * %K],
    %N: index, %key: i64) plain {
  dspk.inputs { dspk.draw %labels from 0 to %K - 1 }
  dspk.parallel (%tile < %N ceildiv 64, %q < 64) {
    %row = 64 * %tile + %q
    %weight = (%c) -> (%M > 0 ? real(%labels[%row] edge zero == %c) : @uniform(%key, %c, %row))
    %total = sum (%c < %K) %weight(%c)
    dspk.loop (%k < %K) { %shares[%tile, 64 * %k + %q] = %row < %N ? %weight(%k) / %total : 0 }
  }
}

// Adds, for each chunk of L tiles, the sums of the shares times 1, the offsets from each origin and
// their squares. The tiles are the inner axis, so that a vector is added across only once.
dspk.kernel @add_moments(%points: in real[%T, 64 * %D], %shares: in real[%T, 64 * %K],
    %origins: in real[%K, %D], %moments: inout real[%T ceildiv %L, 3, %K, %D], %L: index) {
  dspk.require (1 <= %L)
  dspk.parallel (%chunk < %T ceildiv %L, %k < %K, %d < %D) {
    %tiles = min(%L, %T - %chunk * %L)
    %weight, %first, %second = sum (%q < 64, %t < %tiles) {
      %share = %shares[%chunk * %L + %t, 64 * %k + %q]
      %offset = %points[%chunk * %L + %t, 64 * %d + %q] - %origins[%k, %d]
      dspk.yield %share, %share * %offset, %share * %offset * %offset
    }
    %moments[%chunk, 0, %k, %d] += %weight
    %moments[%chunk, 1, %k, %d] += %first
    %moments[%chunk, 2, %k, %d] += %second
  }
}

// The same for the products of two offsets, below the diagonal.
dspk.kernel @add_products(%points: in real[%T, 64 * %D], %shares: in real[%T, 64 * %K],
    %origins: in real[%K, %D], %products: inout real[%T ceildiv %L, %K, %D, %D], %L: index) {
  dspk.require (1 <= %L)
  dspk.parallel (%chunk < %T ceildiv %L, %k < %K, %i < %D, %j < %D) where (%j < %i) {
    %tiles = min(%L, %T - %chunk * %L)
    %products[%chunk, %k, %i, %j] += sum (%q < 64, %t < %tiles) {
      %offset = (%d) -> (%points[%chunk * %L + %t, 64 * %d + %q] - %origins[%k, %d])
      dspk.yield (%shares[%chunk * %L + %t, 64 * %k + %q] * %offset(%i)) * %offset(%j)
    }
  }
}

// In many dimensions, the products are better taken as the second moment of these.
dspk.kernel @weigh_offsets(%points: in real[%T, 64 * %D], %shares: in real[%T, 64],
    %origin: in real[%D], %offsets: out real[%D, 64 * %T]) {
  dspk.inputs { dspk.draw %shares from 0 to 1 }
  dspk.parallel (%tile < %T, %d < %D, %q < 64) {
    %offset = %points[%tile, 64 * %d + %q] - %origin[%d]
    %offsets[%d, 64 * %tile + %q] = sqrt(%shares[%tile, %q]) * %offset
  }
}
