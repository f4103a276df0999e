"""scipy.fft's transforms in dspk."""

import sys
from typing import Any

import numpy as np

from .. import fft
from ._dispatch import need
from ._job import Job
from ._samples import arranged, need_whole, order_of, samples

# SciPy uses vectors only across several transforms, so such a batch must be so many
# times larger than one long transform for dspk to win.
_BATCH_FACTOR = 4


def _set_workers() -> int | None:
    """What scipy.fft.set_workers has set in this thread, if anything."""
    # get_workers() does not tell a 1 that was asked for from the default.
    config = getattr(sys.modules.get("scipy.fft._pocketfft.helper"), "_config", None)
    if config is not None:
        return getattr(config, "default_workers", None)
    workers: int = sys.modules["scipy.fft"].get_workers()
    return workers if workers > 1 else None


def transform(job: Job, x: Any, overwrite_x: bool = False, **options: Any) -> Any:
    """The options are those that the caller gave."""
    name, x = job.route.function, samples(x)
    is_large = x.ndim == 1 or x.size >= _BATCH_FACTOR * job.route.least
    job.need_faster(is_large, "too small")
    need("device" not in options, "SciPy has no such argument")
    need_whole(options.get("n"), options.get("axis"), options.get("type"))
    axes = options.get("axes")
    along = options.get("axis", -1) if axes is None else np.ravel(axes)[-1]
    need(options.get("s") is None or np.size(options["s"]), "there is no axis")
    workers = options.get("workers")
    job.limit_threads(_set_workers() if workers is None else workers)

    # SciPy puts a result of the input's type in its place, and scripts count on it.
    is_real = name.lstrip("i")[0] == "d"
    in_place = overwrite_x and "rfft" not in name
    in_place = in_place and x.dtype.kind in ("fc" if is_real else "c")
    if in_place:
        is_whole = options.get("n") is None and options.get("s") is None
        need(is_whole and x.flags.writeable, "SciPy may work in place")

    y = getattr(fft, name)(x, **options, device=job.choose(x))
    # Every input counts in the first output of its transform, so few need a look.
    first = y[(slice(None),) * (along % y.ndim) + (0,)]
    need(np.isfinite(first).all(), "NaN or infinity in the data")
    if not in_place:
        # It transforms integers and complex numbers in a copy.
        return arranged(y, order_of(x) if is_real and x.dtype.kind != "f" else None)
    x[...] = y
    return x
