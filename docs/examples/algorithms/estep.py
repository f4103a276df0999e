import math

import dspk
from dspk import In, Out


@dspk.kernel
def estep(
    x: In["N", "D"], means: In["D", "K"], scales: In["D", "K"], offsets: In["K"],
    shares: Out["N", "K"], likelihood: Out["N"],
):  # fmt: skip
    """Each Gaussian's share of each point, and the point's log-likelihood."""
    D, K = means.shape
    for n in dspk.parallel(len(x)):
        for k in dspk.parallel(K):
            far = sum(((x[n, d] - means[d, k]) * scales[d, k]) ** 2 for d in range(D))
            shares[n, k] = offsets[k] - 0.5 * far
        best = max(shares[n])
        for k in dspk.parallel(K):
            shares[n, k] = math.exp(shares[n, k] - best)
        total = sum(shares[n])
        for k in dspk.parallel(K):
            shares[n, k] /= total
        likelihood[n] = best + math.log(total)
