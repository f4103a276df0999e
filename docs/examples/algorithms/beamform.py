import dspk
from dspk import In, Out
from dspk.lang import index


def delayed(samples: In["T"], t: int, delay: float, reach: int) -> float:
    # With these bounds both loads are proved in range, and neither is checked.
    shift = min(max(index(delay), 0), reach - 1)
    early, late = samples[t + shift], samples[t + shift + 1]
    return early + (delay - shift) * (late - early)


@dspk.kernel
def beamform(
    x: In["M", "T"], delays: In["B", "M"], y: Out["B", "T - reach"], reach: int
):
    """Beam b adds up the sensors, reading sensor m `delays[b, m]` samples ahead."""
    assert reach >= 1
    for b, t in dspk.parallel(*y.shape):
        y[b, t] = sum(delayed(x[m], t, delays[b, m], reach) for m in range(len(x)))
