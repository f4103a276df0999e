import dspk
from dspk import In, Out


@dspk.kernel
def cfar(
    power: In["D", "G"], hits: Out["D", "G"], train: int, guard: int, factor: float
):
    """Marks cells above `factor` times the mean of `train` cells beyond each guard."""
    assert train >= 1 and guard >= 0
    D, G = power.shape
    for d, g in dspk.parallel(D, G):
        before, after = g - guard - train, g + guard + 1
        noise = sum(
            power.zero[d, before + k] + power.zero[d, after + k] for k in range(train)
        )
        cells = min(max(g - guard, 0), train) + min(max(G - after, 0), train)
        hits[d, g] = power[d, g] * cells > noise * factor
