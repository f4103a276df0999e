import numpy as np

import dspk
from dspk import In, Out
from dspk.lang import index, real


@dspk.kernel
def backproject(projections: In["A", "D"], directions: In["A"], image: Out["H", "W"]):
    """Each pixel adds up the sample that it falls on in each parallel projection."""
    (A, D), (H, W) = projections.shape, image.shape
    for y, x in dspk.parallel(H, W):
        pixel = complex(real(x - (W - 1) / 2), y - (H - 1) / 2)

        def sample(a: int) -> float:
            place = (pixel * directions[a].conjugate()).real + (D - 1) / 2
            d = index(np.floor(place))
            low, high = projections.zero[a, d], projections.zero[a, d + 1]
            return low + (place - np.floor(place)) * (high - low)

        image[y, x] = sum(sample(a) for a in range(A))
