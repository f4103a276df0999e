"""Inputs for the tests of filters."""

import numpy as np


def widened(array):
    return array.astype(np.result_type(array, np.float64))


def noise(rng, shape, dtype):
    real, imaginary = rng.normal(scale=100, size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(
        dtype
    )
