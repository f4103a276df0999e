import math

import dspk
from dspk import In, Out
from dspk.lang import cis


@dspk.kernel
def goertzel(x: In["R", "T"], frequencies: In["F"], y: Out["R", "F"]):
    """Each row's Fourier sum at a few frequencies, in cycles a sample."""
    for r, f in dspk.parallel(*y.shape):
        turn = cis(2 * math.pi * frequencies[f])
        last, before = 0.0, 0.0
        # Running backward in time leaves the phase that of the first sample.
        for sample in reversed(x[r]):
            last, before = sample + 2 * turn.real * last - before, last
        y[r, f] = last - turn * before
