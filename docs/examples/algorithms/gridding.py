import math

import dspk
from dspk import In, InOut
from dspk.lang import index, norm, real


@dspk.kernel
def gridding(
    values: In["N"], places: In["N"], grid: InOut["H", "W"], width: float = 1.0
):
    """Adds each sample to the 4 by 4 cells around its place, with Gaussian weights."""
    for n in dspk.parallel(len(values)):
        place = places[n]
        top, left = index(math.floor(place.imag)) - 1, index(math.floor(place.real)) - 1
        for i in range(4):
            for j in range(4):
                offset = complex(real(left + j), top + i) - place
                weight = math.exp(-norm(offset) / (2 * width**2))
                grid.drop[top + i, left + j] += weight * values[n]
