import math

import dspk
from dspk import In, Out


@dspk.kernel
def warping(a: In["N", "P"], b: In["M", "P"], cost: Out["P"]):
    """The least sum of squared differences along a path that joins two columns."""
    for p in dspk.parallel(len(cost)):
        # One row of the table of costs at a time.
        row = dspk.scratch(len(b) + 1)
        for n in range(len(row)):
            row[n] = 0.0 if n == 0 else math.inf
        for i in range(len(a)):
            diagonal, left, row[0] = row[0], math.inf, math.inf
            for j in range(len(b)):
                left = (a[i, p] - b[j, p]) ** 2 + min(diagonal, row[j + 1], left)
                diagonal, row[j + 1] = row[j + 1], left
        cost[p] = row[-1]
