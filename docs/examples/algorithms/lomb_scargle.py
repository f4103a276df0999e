import cmath

import dspk
from dspk import In, Out
from dspk.lang import cis, reduce


def terms(sample: float, wave: complex) -> tuple[complex, complex]:
    return sample * wave, wave**2


@dspk.kernel
def lomb_scargle(t: In["N"], y: In["N"], omega: In["F"], power: Out["F"]):
    """The periodogram of samples `y` at times `t`, at angular frequencies `omega`."""
    N = len(t)
    for f in dspk.parallel(len(omega)):
        fit, twice = reduce(sum, (terms(y[n], cis(omega[f] * t[n])) for n in range(N)))
        # Turned by this angle, the sines and the cosines are orthogonal.
        turned, gap = fit * cis(-cmath.phase(twice) / 2), abs(twice)
        power[f] = turned.real**2 / (N + gap) + turned.imag**2 / (N - gap)
