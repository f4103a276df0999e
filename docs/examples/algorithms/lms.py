import dspk
from dspk import In, InOut, Out


@dspk.kernel
def lms(
    x: In["T", "C"],
    d: In["T", "C"],
    w: InOut["K", "C"],
    errors: Out["T", "C"],
    rate: float,
):
    """In each channel, the taps `w` learn to predict `d` from the last K of `x`."""
    for c in dspk.parallel(x.shape[1]):
        for t in range(len(x)):
            error = d[t, c] - sum(w[k, c] * x.zero[t - k, c] for k in range(len(w)))
            for j in range(len(w)):
                w[j, c] += rate * error * x.zero[t - j, c].conjugate()
            errors[t, c] = error
