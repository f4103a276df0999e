// The Lomb-Scargle periodogram of samples `y` at times `t`, at angular frequencies `omega`.
dspk.kernel @lomb_scargle(%t: in real[%N], %y: in real[%N], %omega: in real[%F],
                          %power: out real[%F]) {
  dspk.inputs (8 <= %N) { dspk.draw %omega from 2.0 to 9.0 }
  dspk.parallel %power[%f] {
    %fit, %doubled = sum (%n < %N) {
      %wave = cis(%omega[%f] * %t[%n])
      dspk.yield %y[%n] * %wave, %wave ** 2
    }
    // Turned by this angle, the sines and the cosines are orthogonal.
    %turned = %fit * cis(-arg(%doubled) / 2)
    %power[%f] = re(%turned) ** 2 / (%N + abs(%doubled)) + im(%turned) ** 2 / (%N - abs(%doubled))
  }
}

dspk.example @lomb_scargle(%t = [0, 1, 3], %y = [1, 2, -1], %omega = [1]) -> (%power = [2.98522])
