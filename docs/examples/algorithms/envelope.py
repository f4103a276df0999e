import dspk
from dspk import In, Out


@dspk.kernel
def envelope(x: In["T", "C"], y: Out["T", "C"], decay: float = 0.99):
    """Follows each channel's level, which rises at once and falls slowly."""
    T, C = x.shape
    for c in dspk.parallel(C):
        level = 0.0
        for t in range(T):
            level = max(abs(x[t, c]), decay * level)
            y[t, c] = level
