// Delay and sum: beam b adds up the sensors, reading sensor m `delays[b, m]`
// samples ahead. Delays lie from 0 to `reach`, and need not be whole.
dspk.kernel @beamform(%x: in real[%M, %T], %delays: in real[%B, %M],
                      %y: out real[%B, %T - %reach], %reach: index) {
  dspk.require (1 <= %reach)
  dspk.inputs { dspk.draw %delays from 0 to %reach }
  dspk.parallel (%b < %B, %t < %T - %reach) {
    %y[%b, %t] = sum (%m < %M) {
      %delay = %delays[%b, %m]
      // With this the compiler can prove both loads in range, and guards none.
      %shift = clamp(index(%delay), 0, %reach - 1)
      %early, %late = %x[%m, %t + %shift], %x[%m, %t + %shift + 1]
      dspk.yield %early + (%delay - %shift) * (%late - %early)
    }
  }
}

dspk.example @beamform(%x = [[1, 2, 4], [10, 20, 40]], %delays = [[0, 0.5]], %reach = 1)
    -> (%y = [[16, 32]])
