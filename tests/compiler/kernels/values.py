"""Runs every variant proposed for the kernels here, on every device, against NumPy."""

import argparse
import itertools
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from support.placement import Array, Style, changed_outside, place, poison
from support.runtime import RefusedError, Runtime


def stencil(image: Array, weights: Array) -> Array:
    padded = np.pad(image, [(n // 2, (n - 1) // 2) for n in weights.shape], "edge")
    return np.asarray(
        (sliding_window_view(padded, weights.shape) * weights).sum((2, 3))
    )


def absolute_differences(image: Array, patch: Array) -> Array:
    return np.asarray(abs(sliding_window_view(image, patch.shape) - patch).sum((2, 3)))


KERNELS = {
    stencil: ("image", "weights", "result"),
    absolute_differences: ("image", "patch", "cost"),
}
# Of the image, and of the window.
SHAPES = [((1, 1), (1, 1)), ((5, 9), (5, 4)), ((75, 301), (3, 3)), ((40, 67), (7, 18))]


def check(runtime: Runtime, pack: Path, device: str) -> None:
    [(reference, names)] = [k for k in KERNELS.items() if k[0].__name__ == pack.stem]
    noise, rng = np.random.default_rng(0), random.Random(0)
    for number, variant in enumerate(runtime.variants(pack)):
        launches = 0
        for shapes, style in itertools.product(SHAPES, [Style.ALIGNED, Style.ODD]):
            inputs = [noise.uniform(-1, 1, shape).astype("f4") for shape in shapes]
            expected = reference(*(array.astype("f8") for array in inputs))
            empty = poison(expected.size, np.dtype("f4")).reshape(expected.shape)
            arrays = [place(array, 1, style, rng) for array in [*inputs, empty]]
            before = arrays[-1].copy()
            try:
                runtime.launch(
                    pack, number, device, dict(zip(names, arrays, strict=True))
                )
            except RefusedError:
                continue
            launches += 1
            where = f"{pack.stem} on {device}, {variant.schedule}, {shapes}, {style}"
            np.testing.assert_allclose(
                arrays[-1].view, expected, 1e-5, 1e-5, True, where
            )
            assert not changed_outside(before, arrays[-1]), where
        assert launches, f"{variant.schedule} refused every shape"
        print(f"{pack.stem} on {device}: {variant.schedule}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", type=Path, required=True, help="dspk-compile")
    parser.add_argument("--bridge", type=Path, required=True)
    options = parser.parse_args()
    runtime = Runtime(options.bridge)
    for (device, target), kernel in itertools.product(
        runtime.devices().items(), KERNELS
    ):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(__file__).with_name(f"{kernel.__name__}.mlir")
            pack = Path(folder, f"{source.stem}.dspk")
            flags = ["--target", target, "--type", "f32", "-o", pack]
            subprocess.run([options.compiler, source, *flags], check=True)
            check(runtime, pack, device)


if __name__ == "__main__":
    main()
