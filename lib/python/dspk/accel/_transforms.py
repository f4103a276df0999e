"""scipy.fft's transforms in dspk."""

import sys
from operator import le
from typing import Any

import numpy as np

from .. import fft
from ..fft._arguments import Workers
from ._dispatch import need
from ._job import Job
from ._rounding import need_finite
from ._samples import arranged, need_whole, order_of, samples

# SciPy uses vectors only across several transforms, so such a batch must be so many
# times larger than one long transform for dspk to win.
_BATCH_FACTOR = 4


def _set_workers() -> int | None:
    """What scipy.fft.set_workers has set in this thread, if anything."""
    get_workers = sys.modules["scipy.fft"].get_workers
    # It does not tell a 1 that was asked for from the default, but its module does.
    config = get_workers.__globals__.get("_config")
    if config is not None:
        return getattr(config, "default_workers", None)
    workers: int = get_workers()
    return workers if workers > 1 else None


def transform(job: Job, x: Any, overwrite_x: bool = False, **options: Any) -> Any:
    """The options are those that the caller gave. A call may take only microseconds."""
    name, x, get = job.route.function, samples(x), options.get
    if x.ndim > 1:
        job.need_faster(x.size >= _BATCH_FACTOR * job.route.least, "too small")
    if options:
        need_whole(get("n"), get("axis", -1), get("type"))
        need(get("axes") is None or np.size(options["axes"]), "there is no axis")
        need(get("s") is None or np.size(options["s"]), "there is no axis")
        is_ignored = x.dtype.kind == "c" and get("orthogonalize") is not None
        need(not is_ignored, "SciPy ignores 'orthogonalize' for complex data")
    job.most_threads = get("workers") or _set_workers()

    # SciPy puts a result of the input's type in its place, and scripts count on it.
    is_real = "fft" not in name
    kinds = "fc" if is_real else "" if "rfft" in name else "c"
    in_place = overwrite_x and x.dtype.kind in kinds
    if in_place:
        is_whole = get("n") is None and get("s") is None
        need(is_whole and x.flags.writeable, "SciPy may work in place")

    # dspk checks `workers`, but would take it as the only limit.
    if get("workers") is not None:
        Workers(options.pop("workers"))
    y = getattr(fft, name)(x, **options, device=job.choose(x))
    need_finite(y)
    if in_place:
        x[...] = y
        # SciPy's is another array over the same memory.
        return x[...]
    # It transforms integers and complex numbers in a copy, unless it pads them.
    is_copied = is_real and x.dtype.kind != "f" and all(map(le, y.shape, x.shape))
    return arranged(y, order_of(x) if is_copied else None)
