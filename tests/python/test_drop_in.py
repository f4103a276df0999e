"""The calls that have SciPy's and NumPy's names, on arguments drawn at random.

Each case draws a shape, an axis, a type, a byte order, strides and options. dspk
must give what the original gives for the same values in double precision, with
its shapes and types, and must refuse what the original refuses. These run on the
CPU, since they test the handling of arguments; other files test the kernels.
"""

import inspect
import os
import warnings

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import dspk

pytestmark = pytest.mark.quick

CASES = int(os.environ.get("DSPK_TEST_CASES", "120"))
TOLERANCES = {32: 2e-5, 64: 1e-10}
REAL = ["f4", "f4", "f4", "f8", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
COMPLEX = [*REAL, "c8", "c8", "c16"]
REFUSALS = (ValueError, TypeError, IndexError, ZeroDivisionError)


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def count(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def options(self, **choices):
        """Leaves out half, so that the defaults are compared too."""
        given = [name for name in choices if self.pick(False, True)]
        return {name: self.pick(*choices[name]) for name in given}

    def lengths(self, count):
        return [self.pick(0, *[1, 2, 3, 5] * 5) for _ in range(count)]

    def array(self, shape, types=REAL):
        dtype = np.dtype(self.pick("<", "<", ">") + self.pick(*types))
        values = self.rng.normal(0, 20, (2, *shape))
        values = values[0] + 1j * values[1] if dtype.kind == "c" else values[0]
        order = self.rng.permutation(len(shape))
        steps = [self.pick(1, 1, 1, -1, 2, -3) for _ in shape]
        whole = np.full([shape[i] * abs(steps[i]) + 1 for i in order], 99, dtype)
        index = [
            slice(1, None, step) if step > 0 else slice(None, 0, step) for step in steps
        ]
        view = whole.transpose(np.argsort(order))[(*index, ...)]
        view[...] = np.abs(values) if dtype.kind == "u" else values
        if view.size and view.ndim and self.count(0, 9) == 0:
            # Read-only, with a stride of 0.
            return np.broadcast_to(view[:1], shape)
        return view

    def signal(self, types=REAL, default=-1, name="axis"):
        """An array, and the option that names its long axis."""
        shape = self.lengths(self.count(0, 3))
        axis = self.count(0, len(shape))
        length = self.pick(self.count(0, 4), *[self.count(5, 300)] * 4)
        shape.insert(axis, length)
        x = self.array(shape, types)
        if default is not None and axis == default % x.ndim and self.pick(False, True):
            return x, {}
        return x, {name: self.pick(axis, axis - x.ndim, np.int64(axis))}

    def reduced(self, tuples):
        """An array of no axes or more, and any `axis` that NumPy might take."""
        x = self.signal()[0] if self.count(0, 15) else self.array(())
        axes = [None, self.count(-x.ndim - 1, x.ndim), *range(-x.ndim, x.ndim)]
        if tuples:
            axes += [tuple(self.rng.permutation(x.ndim)[: self.count(0, 3)].tolist())]
        return x, {"axis": self.pick(*axes)} if self.count(0, 5) else {}

    def taps(self):
        taps = self.array([self.pick(1, 2, self.count(3, 90))], ["f4", "f8", "i8"])
        return self.pick(taps, taps, taps.tolist())

    def sos(self):
        band, edges = self.pick(("low", 0.3), ("high", 0.1), ("band", [0.1, 0.6]))
        sos = scipy.signal.butter(self.count(1, 4), edges, band, output="sos")
        return self.pick(sos, np.asfortranarray(sos), sos.tolist())


# Each draws the arguments and the options of one call.


def sosfilt(draw):
    sos, (x, options) = draw.sos(), draw.signal()
    if draw.pick(False, True):
        shape = list(x.shape)
        shape[options.get("axis", -1)] = 2
        options["zi"] = draw.array([len(sos), *shape], ["f4", "f8"])
    return (sos, x), options


def sosfilt_zi(draw):
    return (draw.sos(),), {}


def sosfiltfilt(draw):
    x, axis = draw.signal()
    pads = draw.options(padtype=["odd", "even", "constant", None], padlen=[0, 1, 30])
    return (draw.sos(), x), axis | pads


def lfilter(draw):
    x, axis = draw.signal()
    return (draw.taps(), draw.pick(1, 1.0, [1], [-2.5], [4, 0]), x), axis


def fftconvolve(draw):
    x, axes = draw.signal(COMPLEX, None, "axes")
    shape = [draw.pick(1, length) for length in x.shape]
    shape[axes["axes"]] = draw.pick(1, 2, draw.count(3, 200))
    taps = draw.array(shape, COMPLEX)
    if taps.size == taps.shape[axes["axes"]] and draw.pick(False, True):
        axes = {}
    return (x, taps), axes | draw.options(mode=["full", "same", "valid"])


def resample_poly(draw):
    x, axis = draw.signal(default=0)
    options = draw.options(
        window=["hann", ("kaiser", 8.0), draw.taps()],
        # SciPy crashes if it must repeat a signal of no samples.
        padtype=["constant", "edge", "wrap", "symmetric"] if x.size else ["constant"],
    )
    return (x, draw.count(1, 6), draw.count(1, 6)), axis | options


def decimate(draw):
    x, axis = draw.signal()
    options = draw.options(n=[2, 5], ftype=["iir", "fir"], zero_phase=[False, True])
    return (x, draw.count(2, 7)), axis | options


def butter(draw):
    edges = np.sort(draw.rng.uniform(0.02, 0.98, 2))
    options = draw.options(
        btype=["lowpass", "high", "band", "bandstop"], output=["ba", "sos"], fs=[2, 3.5]
    )
    return (draw.count(1, 7), draw.pick(edges[0], edges, list(edges), 1.0)), options


def firwin(draw):
    edges = np.sort(draw.rng.uniform(0.02, 0.98, draw.count(1, 4)))
    options = draw.options(
        window=["hann", "boxcar", ("kaiser", 6), ("tukey", 0.3)],
        pass_zero=[False, True, "lowpass", "highpass", "bandpass", "bandstop"],
        scale=[False, True],
        fs=[2, 3.5],
    )
    return (draw.count(3, 80), draw.pick(edges[0], edges)), options


def hilbert(draw):
    x, axis = draw.signal(COMPLEX)
    return (x,), axis | draw.options(N=[None, 0, 1, draw.count(2, 300)])


def welch(draw):
    x, axis = draw.signal(COMPLEX)
    options = draw.options(
        fs=[1, 30000.0],
        window=["hamming", ("tukey", 0.25), np.hanning(18)[1:-1]],
        nperseg=[16, draw.count(3, 100)],
        noverlap=[0, draw.count(1, 20)],
        nfft=[256, draw.count(20, 300)],
        detrend=["constant", "linear", False],
        return_onesided=[False, True],
        scaling=["density", "spectrum"],
    )
    return (x,), axis | options


def moving_power(draw):
    z, axis = draw.signal(COMPLEX)
    return (z, draw.count(1, 40)), axis | draw.options(mean=[False, True])


def transform(draw):
    x, axis = draw.signal(COMPLEX)
    options = draw.options(
        n=[None, -1, 1, draw.count(2, 300), 64],
        norm=[None, "backward", "ortho", "forward"],
        overwrite_x=[False, True],
        workers=[None, -1],
    )
    return (x,), axis | options


def eigh(draw):
    size = draw.pick(0, 1, 2, *[draw.count(3, 20)] * 4)
    a = draw.array([*draw.lengths(draw.count(0, 2)), size, size])
    return (a,), draw.options(UPLO=["L", "U", "u"])


def median(draw):
    x, axis = draw.reduced(tuples=True)
    return (x,), axis | draw.options(keepdims=[False, True])


def quantile(draw):
    x, axis = draw.reduced(tuples=True)
    q = draw.rng.uniform(size=(2, 3))
    options = draw.options(
        method=["linear", "lower", "higher", "midpoint", "nearest"],
        keepdims=[False, True],
    )
    return (x, draw.pick(0.0, 1.0, 0.5, q[0, 0], q[0], q, [], 1.5)), axis | options


def cumsum(draw):
    x, axis = draw.reduced(tuples=False)
    return (x,), axis | draw.options(dtype=[None, np.float64])


def sort(draw):
    x, axis = draw.reduced(tuples=False)
    return (x,), axis | draw.pick({"kind": "stable"}, {"stable": True})


def cov(draw):
    shape = [draw.pick(1, 2, 7), draw.count(9, 200)][draw.count(0, 1) :]
    options = draw.options(rowvar=[0, 1], bias=[False, True], ddof=[None, 0, 3])
    if not options.get("rowvar", True):
        shape.reverse()
    return (draw.array(shape),), options


def matmul(draw):
    batch = draw.lengths(draw.count(0, 2))
    m, k, n = (draw.pick(0, 1, *[draw.count(2, 40)] * 6) for _ in range(3))

    def shape(*matrix):
        own = [draw.pick(1, each) for each in batch][draw.count(0, len(batch)) :]
        return draw.pick([k], *[[*own, *matrix]] * 4)

    return (draw.array(shape(m, k), ["f4", "f8"]), draw.array(shape(k, n))), {}


def power_by_numpy(z, window, axis=-1, mean=True):
    if window > z.shape[axis]:
        return np.abs(np.take(z, [], axis)) * 1.0
    frames = np.lib.stride_tricks.sliding_window_view(np.abs(z * 1.0), window, axis)
    return (frames**2).sum(-1) / (window if mean else 1)


def named(ours, theirs, *draws):
    return {
        draw.__name__: (
            getattr(ours, draw.__name__),
            getattr(theirs, draw.__name__),
            draw,
        )
        for draw in draws
    }


CALLS = {
    **named(dspk.signal, scipy.signal, sosfilt, sosfilt_zi, sosfiltfilt, lfilter),
    **named(dspk.signal, scipy.signal, fftconvolve, resample_poly, decimate),
    **named(dspk.signal, scipy.signal, butter, firwin, hilbert, welch),
    **named(dspk, np, median, quantile, cumsum, sort, cov, matmul),
    **named(dspk.linalg, np.linalg, eigh),
    **{
        name: (getattr(dspk.fft, name), getattr(scipy.fft, name), transform)
        for name in ("fft", "ifft", "rfft", "irfft")
    },
    "argsort": (dspk.argsort, np.argsort, sort),
    "percentile": (dspk.percentile, np.percentile, quantile),
    "eigvalsh": (dspk.linalg.eigvalsh, np.linalg.eigvalsh, eigh),
    "moving_power": (dspk.signal.moving_power, power_by_numpy, moving_power),
}
# Which argument is the data, whose precision the result has. NumPy's own calls
# work in integers as well, and keep or widen them.
DATA = {"sosfilt": 1, "sosfiltfilt": 1, "lfilter": 2}
DESIGNS = ("sosfilt_zi", "butter", "firwin")
NUMPY = (
    "median",
    "percentile",
    "quantile",
    "cumsum",
    "sort",
    "argsort",
    "matmul",
)


def widened(value, integers):
    if not isinstance(value, np.ndarray):
        return value
    stays = value.dtype.kind in "iu" and not integers
    wide = value.dtype if stays else np.result_type(value, np.float64)
    return np.array(value, wide.newbyteorder("="), order="C")


def expected_type(name, arguments, options, wide):
    """The original's type for double precision, but float32 stays float32."""
    if name in DESIGNS or wide.kind in "iu" or options.get("dtype"):
        return wide
    data = arguments[DATA.get(name, 0)].dtype
    if name == "matmul":
        data = np.result_type(*arguments)
    elif name == "fftconvolve":
        pair = (np.ones(2, each.dtype.newbyteorder("=")) for each in arguments)
        data = scipy.signal.fftconvolve(*pair).dtype
    elif name == "welch":
        # SciPy gives the spectra of short integers in float32.
        data = np.result_type(data, np.float32)
    if data.char in "fF":
        return np.dtype(np.complex64 if wide.kind == "c" else np.float32)
    return wide


def compare(got, wanted, dtype, floor):
    assert isinstance(got, np.ndarray if wanted.ndim else np.generic)
    assert (got.shape, got.dtype) == (wanted.shape, dtype)
    if dtype.kind in "iu":
        assert np.array_equal(got, wanted)
        return
    peak = np.abs(np.nan_to_num(wanted)).max(initial=floor)
    bound = TOLERANCES[np.finfo(dtype).bits] * peak
    np.testing.assert_allclose(got, wanted, rtol=0, atol=bound)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def check_case(name, arguments, options):
    """Returns whether there were values to compare."""
    ours, original, _ = CALLS[name]
    arrays = [each for each in arguments if isinstance(each, np.ndarray)]
    before = [each.copy() for each in arrays]
    empty = any(each.size == 0 for each in arrays)
    try:
        wanted = original(
            *(widened(each, name not in NUMPY) for each in arguments),
            **{key: widened(each, True) for key, each in options.items()},
        )
    except REFUSALS:
        wanted = None
    # The originals fail on some empty arrays by accident, and these two give
    # results of no particular shape.
    if wanted is None or (empty and name in ("fftconvolve", "welch")):
        try:
            got = ours(*arguments, **options)
        except REFUSALS:
            return False
        assert empty, "the original refuses this"
        assert np.isnan(got[-1] if name == "welch" else as_tuple(got)[0]).all()
        return False

    got = ours(*arguments, **options)
    assert all(map(np.array_equal, arrays, before)), "an input was changed"
    assert isinstance(got, tuple) == isinstance(wanted, tuple)
    got, wanted = as_tuple(got), as_tuple(wanted)
    types = [expected_type(name, arguments, options, each.dtype) for each in wanted]
    if name == "welch":
        types[0] = wanted[0].dtype
    if name == "sosfilt":
        types[1:] = [each.dtype for each in wanted[1:]]
    if name == "eigh":
        # Vectors have any sign, or any basis where values repeat.
        assert got.eigenvectors.dtype == types[1]
        got, wanted = (
            (values, vectors * values[..., None, :] @ vectors.swapaxes(-1, -2))
            for values, vectors in (got, wanted)
        )
    # Where a few samples cancel, rounding is still relative to the samples.
    floor = 0 if name in DESIGNS else 1
    for each in zip(got, wanted, types, strict=True):
        compare(*each, floor)
    return not empty


def describe(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype.str}{list(value.shape)} strides {value.strides}"
    return repr(value)[:60]


@pytest.mark.parametrize("name", CALLS)
def test_drawn_arguments(name):
    compared, failures = 0, []
    for seed in range(CASES):
        arguments, options = CALLS[name][2](Draw([seed, *name.encode()]))
        try:
            with warnings.catch_warnings(action="ignore"):
                compared += check_case(name, arguments, options)
        except Exception as error:
            listed = [*map(describe, arguments)]
            listed += [f"{key}={describe(each)}" for key, each in options.items()]
            message = " ".join(f"{error!r}".split())[:200]
            failures.append(f"seed {seed}: {name}({', '.join(listed)}): {message}")
    if failures:
        pytest.fail("\n".join([f"{len(failures)} cases", *failures[:8]]), pytrace=False)
    assert compared > CASES // 4


@pytest.mark.parametrize("name", sorted(set(CALLS) - {"matmul", "moving_power"}))
def test_signature(name):
    """The original's parameters come first, in order. Ours are by keyword only."""
    ours, original = (
        list(inspect.signature(function).parameters.values())
        for function in CALLS[name][:2]
    )
    positional = [each.name for each in original if each.kind != each.KEYWORD_ONLY]
    assert [each.name for each in ours if each.kind != each.KEYWORD_ONLY] == positional
    defaults = {each.name: each.default for each in ours}
    assert ("device" in defaults) == (name not in DESIGNS)
    for each in original:
        # SciPy now spells out that Welch's window is periodic.
        default = "hann" if each.default == "hann_periodic" else each.default
        # NumPy marks this one as not given.
        default = False if each.name == "descending" else default
        assert defaults[each.name] == default, each.name


X = np.arange(64.0)
SOS = scipy.signal.butter(2, 0.2, output="sos")


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("sort", (X,), {"descending": True}),
        ("argsort", (X,), {"descending": True}),
        ("fft", (X,), {"plan": object()}),
        ("median", (X * 1j,), {}),
        ("quantile", (X, 0.5), {"method": "hazen"}),
        ("quantile", (X, 0.5), {"method": "inverted_cdf", "weights": X}),
        ("sort", (X,), {"order": "field"}),
        ("cov", (X,), {"aweights": X}),
        ("eigh", (np.eye(2) * 1j,), {}),
    ],
)
def test_unsupported_arguments_raise(name, arguments, options):
    with pytest.raises(NotImplementedError):
        CALLS[name][0](*arguments, **options)


@pytest.mark.parametrize("module", [dspk, dspk.signal, dspk.fft, dspk.linalg])
def test_public_calls_are_documented_and_typed(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.isfunction(member) and member.__module__.startswith("dspk"):
            assert member.__doc__, name
            parameters = {*inspect.signature(member).parameters, "return"}
            assert set(member.__annotations__) == parameters, name
