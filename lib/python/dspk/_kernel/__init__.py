"""Kernels that are written as Python functions.

`translator` turns a function into the dialect's text, `build` compiles that, and
`function` is the object that users call. docs/architecture.md has the method.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .function import PythonKernel


def kernel(function: Callable[..., None]) -> "PythonKernel":
    """Makes a kernel of a function whose arrays are annotated In, Out or InOut.

        @dspk.kernel
        def fir(x: In["T", "C"], h: In["K"], y: Out["T - K + 1", "C"]):
            for t, c in dspk.parallel(*y.shape):
                y[t, c] = sum(h[k] * x[t + k, c] for k in range(len(h)))

    A call compiles it for the arrays' types, layout and device, unless that is
    cached, and returns its Out arrays. It needs `pip install 'dspk[compiler]'`.
    """
    # Only an author of kernels waits for the translator to be imported.
    from .function import PythonKernel

    return PythonKernel(function)
