"""The threads of the peers' libraries, which read these settings as they load."""

import os

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "NUMBA")


def limit_peer_threads(count: int) -> None:
    """It holds for what this process has yet to import, and for its children."""
    for library in _LIBRARIES:
        os.environ[f"{library}_NUM_THREADS"] = str(count)
    # OpenBLAS gets its own choice of kernel: a forced one would lower the ceiling.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
