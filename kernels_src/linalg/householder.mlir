// A symmetric matrix to tridiagonal form, by Householder's reflections, and its eigenvectors back.
//
// The rows are ordered by their diagonal, and reflected from the last to the first. So rows of
// zeros are never touched, and small rows meet the large ones as late as they can. The reflection
// of row i is I - gain v v', where v is row i of `mirrors`, and is zero from column i on.

dspk.import "rank_functions.mlir"

// The size of each row's diagonal element, and the peak of its lower part.
dspk.kernel @measure_rows(%a: in real[%B, %N, %N], %diagonal: out f64[%B, %N],
    %peaks: out real[%B, %N]) {
  dspk.parallel (%b < %B, %i < %N) {
    %diagonal[%b, %i] = abs(%a[%b, %i, %i])
    %peaks[%b, %i] = max (%k < %i + 1) abs(%a[%b, %i, %k])
  }
}

// Each number's place in ascending order, and the number at each place.
dspk.kernel @order_numbers(%numbers: in f64[%B, %N], %places: out i32[%B, %N],
    %sources: out i32[%B, %N]) {
  dspk.parallel (%b < %B, %i < %N) {
    %place = @rank((%n) -> %numbers[%b, %n], %i, %N)
    %places[%b, %i], %sources[%b, %place] = %place, %i
  }
}

// A power of two near each matrix's peak. It is 0 if the matrix is not for this method: if it is
// not finite, or near the ends of its type's range, or if its diagonal could be a covariance's and
// has an element under `faintest` times the peak.
dspk.kernel @find_scales(%a: in real[%B, %N, %N], %peaks: in real[%B, %N], %scales: out f64[%B],
    %faintest: real = 1.0e-8) plain {
  dspk.parallel (%b < %B) {
    %peak = max (%i < %N) %peaks[%b, %i]
    %least = min (%i < %N) select(%a[%b, %i, %i] == 0, inf, %a[%b, %i, %i])
    %fits = isfinite(%peak * (2 * %N)) and %peak >= tiny(real)
    %scale = bitcast(bitcast(f64(%peak), u64) & 0x7FF0000000000000, f64)
    %scales[%b] = %peak == 0 ? 1 : %fits and not (0 < %least < %faintest * %peak) ? %scale : 0
  }
}

dspk.kernel @gather_symmetric(%a: in real[%B, %N, %N], %rows: in i32[%B, %N], %scales: in f64[%B],
    %work: out f64[%B, %N, %N]) plain {
  dspk.inputs {
    dspk.draw %rows from 0 to %N - 1
    dspk.draw %scales from 1 to 2
  }
  dspk.parallel %work[%b, %i, %j] {
    %p, %q = %rows[%b, %i], %rows[%b, %j]
    %work[%b, %i, %j] = f64(%a[%b, max(%p, %q), min(%p, %q)]) * (1 / %scales[%b])
  }
}

// Finds the reflections of `steps` rows, from row `last` down. Each is applied one step late, in
// the pass that multiplies the matrix by the next, so a step reads the matrix once. `products` has
// the last two of those products, and `bands` the diagonal, the element left of it, and the gain.
//
// S teams share a matrix's rows, and each finds the reflection for itself. They take one step a
// launch. A team that is alone may take many, and keeps only the lower triangle.
dspk.kernel @reflect_rows(%a: inout f64[%B, %N, %N], %mirrors: inout f64[%B, %N + 1, %N],
    %products: inout f64[%B, 2, %N], %bands: inout f64[%B, 3, %N + 1], %S: index, %last: i32 = 0,
    %steps: i32 = 1) {
  dspk.require (1 <= %S)
  dspk.inputs (2 <= %N, %S <= 3) { dspk.draw %last from 0 to %N - 1 }
  dspk.parallel (%b < %B, %strip < %S) {
    // The last mirror v, the w with which its reflection subtracts v w' + w v', the next mirror,
    // and the product with that.
    %s = dspk.scratch f64[4, 8 * (%N ceildiv 8)]
    dspk.loop (%step < index(%steps)) {
      %i = clamp(index(%last) - %step, 0, %N - 1)
      %gain, %old, %new = %bands[%b, 2, %i + 1], (%i + 1) mod 2, %i mod 2
      %along = sum (%j < %i + 1) %mirrors[%b, %i + 1, %j] * %products[%b, %old, %j]
      %weight = (%j) -> (%gain * (%products[%b, %old, %j]
          - 0.5 * %gain * %along * %mirrors[%b, %i + 1, %j]))
      %vi, %wi = %mirrors[%b, %i + 1, %i], %weight(%i)
      dspk.parallel (%c < %i + 1) {
        %v, %w = %mirrors[%b, %i + 1, %c], %weight(%c)
        %s[0, %c], %s[1, %c], %s[2, %c], %s[3, %c] = %v, %w, %a[%b, %i, %c] - %vi * %w - %wi * %v, 0
      }
      %diagonal, %beside = %s[2, %i], %i > 0 ? %s[2, %i - 1] : 0
      %rest = sum (%j < %i - 1) %s[2, %j] ** 2
      // The matrix's peak is about 1, so less than this is nothing, and its square may underflow.
      %reflects = %rest > 1.0e-200
      %band = %reflects ? -copysign(sqrt(%beside ** 2 + %rest), %beside) : %beside
      %shrink = %reflects ? 1 / (%beside - %band) : 0
      dspk.parallel (%c < %i) {
        %u = select(%c == %i - 1, 1, %s[2, %c] * %shrink)
        %s[2, %c] = %u
        %mirrors[%b, %i, %c] where (%strip == 0) = %u
      }
      if (%strip == 0) {
        %bands[%b, 0, %i], %bands[%b, 1, %i] = %diagonal, %band
        %bands[%b, 2, %i] = %reflects ? (%band - %beside) / %band : 0
      }
      if (%S == 1) {
        dspk.loop (%r < %i) {
          %vr, %wr, %ur = %s[0, %r], %s[1, %r], %s[2, %r]
          dspk.parallel (%c < %r + 1) {
            %value = %a[%b, %r, %c] - %vr * %s[1, %c] - %wr * %s[0, %c]
            %a[%b, %r, %c] = %value
            %s[3, %c] += %value * %ur
          }
          %s[3, %r] += sum (%j < %r) %a[%b, %r, %j] * %s[2, %j]
        }
        dspk.parallel (%c < %i) { %products[%b, %new, %c] = %s[3, %c] }
      } else {
        %share = %i ceildiv %S
        dspk.loop (%n < min(%share, %i - %strip * %share)) {
          %r = %strip * %share + %n
          %vr, %wr = %s[0, %r], %s[1, %r]
          dspk.parallel (%c < %i) { %a[%b, %r, %c] -= %vr * %s[1, %c] + %wr * %s[0, %c] }
          %products[%b, %new, %r] = sum (%j < %i) %a[%b, %r, %j] * %s[2, %j]
        }
      }
    }
  }
}

// K reflections, the first applied first, are I - V' X. This finds X from V V'.
dspk.kernel @join_reflections(%mirrors: in f64[%B, %K, %N], %overlaps: in f64[%B, %K, %K],
    %gains: in f64[%B, %K], %joined: out f64[%B, %K, %N]) {
  dspk.inputs (%K <= 8)
  dspk.parallel (%b < %B, %c < %N) {
    dspk.loop (%k < %K) {
      %earlier = sum (%j < %k) %overlaps[%b, %k, %j] * %joined[%b, %j, %c]
      %joined[%b, %k, %c] = %gains[%b, %k] * (%mirrors[%b, %k, %c] - %earlier)
    }
  }
}

dspk.kernel @subtract_from(%change: in f64[%B, %M, %N], %z: inout f64[%B, %M, %N]) {
  dspk.parallel (%b < %B, %i < %M, %j < %N) { %z[%b, %i, %j] -= %change[%b, %i, %j] }
}

dspk.kernel @gather_values(%found: in f64[%B, %N], %columns: in i32[%B, %N], %scales: in f64[%B],
    %values: out real[%B, %N]) plain {
  dspk.inputs { dspk.draw %columns from 0 to %N - 1 }
  dspk.parallel %values[%b, %i] = %found[%b, %columns[%b, %i]] * %scales[%b]
}

dspk.kernel @gather_vectors(%z: in f64[%B, %N, %N], %places: in i32[%B, %N],
    %columns: in i32[%B, %N], %vectors: out real[%B, %N, %N]) plain {
  dspk.inputs {
    dspk.draw %places from 0 to %N - 1
    dspk.draw %columns from 0 to %N - 1
  }
  dspk.parallel %vectors[%b, %i, %j] = %z[%b, %places[%b, %i], %columns[%b, %j]]
}
