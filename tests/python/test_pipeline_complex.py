"""Pipelines on complex samples, against SciPy in complex128."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, signal
from scipy.io import wavfile

import dspk
from checking import relative_error
from commands import error_of, run
from dspk import Pipeline, Recording
from pipeline_reference import Counting, resampled, run_live

RATE = 30000
START = Pipeline()
BAND = signal.butter(5, [300, 6000], "bandpass", fs=RATE, output="sos")
TAPS = np.array([0.1, -0.3, 0.9, 0.5, 0.2, -0.4])
TURNING = TAPS * np.exp(0.7j * np.arange(6))
WEIGHTS = np.arange(8).reshape(2, 4) - 2.5
STEERING = WEIGHTS * np.exp(1j * np.arange(4))
DELAYS = [0, 0.25, 0.5, -1.5]


def by_parts(function):
    return lambda z: function(z.real) + 1j * function(z.imag)


def mean_of(x, window):
    return ndimage.uniform_filter(x, (window, 1), mode="nearest")


def less_average(z):
    odd, even = z[:, 1::2], z[:, ::2]
    return z - np.tile(np.c_[even.mean(axis=1), odd.mean(axis=1)], 2)


def whitening(z):
    values, vectors = np.linalg.eigh(np.cov(z.T))
    return vectors / np.sqrt(values) @ vectors.conj().T


CASES = {
    "none": (START, lambda z: z),
    "zero phase": (START.bandpass(300, 6000), lambda z: signal.sosfiltfilt(BAND, z, 0)),
    "causal": (START.sos(BAND, phase="causal"), lambda z: signal.sosfilt(BAND, z, 0)),
    "fir": (START.fir(TAPS, causal=True), lambda z: signal.lfilter(TAPS, 1, z, 0)),
    "complex taps": (
        START.fir(TURNING, ends="zero"),
        lambda z: signal.convolve(z, TURNING[:, None], "same"),
    ),
    "complex taps on reals": (
        START.to_real("real").fir(TURNING, causal=True),
        lambda z: signal.lfilter(TURNING, 1, z.real, 0),
    ),
    "align": (START.align(DELAYS), by_parts(lambda x: START.align(DELAYS)(x)[:])),
    "reference": (START.reference("average", groups=[7, -1, 7, -1]), less_average),
    "whiten": (START.whiten(), lambda z: z @ whitening(z).T),
    "matrix": (START.matrix(WEIGHTS), lambda z: z @ WEIGHTS.T),
    "complex weights": (START.matrix(STEERING), lambda z: z @ STEERING.T),
    "complex weights on reals": (
        START.to_real("imaginary").matrix(STEERING),
        lambda z: z.imag @ STEERING.T,
    ),
    "resample": (START.resample(up=2, down=3), by_parts(lambda x: resampled(x, 2, 3))),
    "mean": (START.moving("mean", 10).scale(-2), lambda z: -2 * mean_of(z, 10)),
    "rms": (START.moving("rms", 9), lambda z: np.sqrt(mean_of(abs(z) ** 2, 9))),
    "envelope": (
        START.bandpass(300, 6000).to_real().moving("max", 3),
        lambda z: ndimage.maximum_filter(abs(signal.sosfiltfilt(BAND, z, 0)), (3, 1)),
    ),
    "power": (START.to_real("power"), lambda z: abs(z) ** 2),
    "both": (START.to_real("both"), lambda z: z.view(float)),
    "there and back": (
        START.to_real("both").to_complex(3).sos(BAND),
        lambda z: signal.sosfiltfilt(BAND, z, 0),
    ),
}


def noise(rng, *shape):
    return rng.normal(0, 40, shape) + 1j * rng.normal(0, 25, shape)


def mixed(rng, samples, channels):
    mixing = np.eye(channels) + noise(rng, channels, channels) / 200
    return noise(rng, samples, channels) @ mixing + (90 - 50j)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("c8", 1e-5), ("c16", 1e-11)])
def test_each_stage_by_window_by_range_and_live(rng, device, name, dtype, tolerance):
    if device != "cpu" and dtype == "c16":
        pytest.skip("the stages differ only in their kernels' type")
    pipeline, reference = CASES[name]
    stored, gains = mixed(rng, 3001, 5).astype(dtype), rng.uniform(0.5, 2, 5)
    recording = Recording(stored, RATE, gains=gains, offsets=7, sync_channels=[2])
    expected = reference(np.delete(stored * gains + 7, 2, axis=1).copy())
    for options in [{}, {"window": 61}, {"memory": 9000}]:
        result = pipeline(recording, device=device, **options)
        assert result.dtype == (
            dtype if np.iscomplexobj(expected) else stored.real.dtype
        )
        assert relative_error(result[:], expected) < tolerance
    assert relative_error(result[900:1300], expected[900:1300]) < tolerance
    live = run_live(pipeline.fit(recording), recording, [1, 0, 700, 61], device)
    assert relative_error(live, expected) < tolerance


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(("part", "exponent"), [("magnitude", 1), ("power", 2)])
def test_every_variant_of_magnitudes(check, device, rng, dtype, part, exponent):
    z = noise(rng, 61, 7)
    x = (z if dtype[0] == "c" else z.real).astype(dtype)
    check(
        lambda block: START.to_real(part).live(Recording(x), device=device).push(block),
        abs(x.astype(complex)) ** exponent,
        x,
        tolerance=8 * np.finfo(dtype).eps,
        dtype=x.real.dtype,
    )


def test_magnitudes_whose_squares_do_not_fit():
    z = np.array([3e30 + 4e30j, 3e-30 - 4e-30j], np.complex64)
    np.testing.assert_allclose(START.to_real()(z)[:, 0], [5e30, 5e-30], rtol=1e-6)


@pytest.mark.parametrize(
    "pipeline",
    [
        START.scale(0.3).reference("average").to_real("power"),
        START.to_real("both")
        .to_complex()
        .scale(0.3)
        .reference("average")
        .to_real("power"),
    ],
)
@pytest.mark.parametrize("hum", [0, 1e7])
def test_float64_is_taken_only_under_a_hum(rng, pipeline, hum):
    tone = hum * np.exp(0.1j * np.arange(2000))[:, None]
    z = (noise(rng, 2000, 4) + tone).astype(np.complex64)
    wide, source = z.astype(complex), Counting(z)
    expected = abs(0.3 * (wide - wide.mean(axis=1, keepdims=True))) ** 2
    assert relative_error(pipeline(source)[:], expected) < 1e-5
    assert (source.rows >= 2 * len(z)) == (hum > 0)


def test_a_faint_part_of_a_loud_signal(rng):
    z = (1e6 * rng.normal(size=(2000, 1)) + 1j * rng.normal(size=(2000, 1))) * (
        0.6 + 0.8j
    )
    z = z.astype(np.complex64)
    result = START.matrix([[0.6 - 0.8j]]).to_real("imaginary")(z)
    assert relative_error(result[:], (z.astype(complex) * (0.6 - 0.8j)).imag) < 1e-5


def test_local_whitening_with_a_dead_channel(rng):
    z = mixed(rng, 4000, 5).astype(np.complex64)
    z[:, 4] = 3 + 2j
    heights = np.array([0, 10, 21, 33, 999])
    recording = Recording(z, positions=np.c_[np.zeros(5), heights])
    stage = START.scale(1).whiten(3).fit(recording).stages[1]
    expected = np.zeros((5, 5), complex)
    for channel, height in enumerate(heights[:4]):
        near = np.argsort(abs(heights - height))[:3]
        expected[channel, near] = whitening(z[:, near].astype(complex))[0]
    weights = np.array(stage["weights"]) + 1j * np.array(stage["imaginary"])
    assert relative_error(weights, expected) < 1e-5


def test_a_gap_in_one_part_is_a_gap_in_both(device):
    z = np.array([[1, 1 + 1j], [2, np.nan], [3, complex(0, np.inf)], [4, 4 + 7j]], "c8")
    with pytest.raises(ValueError, match="sample 1 of channel 1 of the input is NaN"):
        START(z, device=device)[:]
    with pytest.raises(ValueError, match="channel 1 of the input has a gap"):
        START.bridge(1)(z, device=device)[:]
    for window in [None, 1]:
        result = START.bridge()(z, device=device, window=window)[:, 1]
        np.testing.assert_allclose(result, [1 + 1j, 2 + 3j, 3 + 5j, 4 + 7j], rtol=1e-6)


def test_pairs_keep_their_description():
    pairs = Recording(np.zeros((9, 4)), names=[*"abcd"], delays=[0, 0, 0.5, 0.5])
    joined = START.to_complex()(pairs)
    assert (joined.names, joined.delays.tolist()) == (["a", "c"], [0, 0.5])
    assert START.to_real("both")(joined).names == ["a I", "a Q", "c I", "c Q"]


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        (START.reference(), "stage 1 (reference): complex samples have no order"),
        (START.reference("lower_median"), "use the 'average'"),
        (START.moving("median", 3), "stage 1 (moving): complex samples have no order"),
        (START.moving("max", 3), "take their magnitude first"),
        (START.to_complex(), "complex already"),
        (START.to_real().to_complex(), "pairs of I and Q, but its input has 3"),
        (START.to_real().to_real("imaginary"), "its input is real"),
        (Pipeline([{"stage": "fir", "taps": [1, 2], "imaginary": [1]}]), "for 2 taps"),
        (
            Pipeline([{"stage": "matrix", "weights": [[1] * 3], "imaginary": [[1]]}]),
            "a row has 1 weights",
        ),
    ],
)
def test_stages_without_a_meaning(pipeline, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        pipeline(np.zeros((99, 3), np.complex64))


def test_other_settings_are_real():
    for make in [lambda: START.scale(1j), lambda: START.sos(BAND * 1j)]:
        with pytest.raises(TypeError, match="may be complex"):
            make()


def test_the_frozen_file_with_complex_stages(rng):
    path = Path(__file__).parent / "data" / "pipeline-v1-complex.json"
    pipeline = Pipeline.load(path)
    assert pipeline.to_json() == path.read_text()
    x = rng.normal(size=(50, 4))
    z = signal.lfilter([1 + 0.5j, 2 - 1j], 1, (x - 127.5).view(complex), 0)
    assert relative_error(pipeline(x)[:, 0], abs(z @ [1, 1j]) ** 2) < 1e-11


def test_saving_with_a_factor(tmp_path, rng):
    z = noise(rng, 99, 2)
    Recording(z, gains=2, offsets=1).save(tmp_path / "z.npy", scale=True, multiply=3)
    assert relative_error(np.load(tmp_path / "z.npy"), 3 * (2 * z + 1)) < 1e-15


def process(folder, source, output, *options):
    run("process", folder / source, "-o", folder / output, "--device", "cpu", *options)
    return dspk.open(folder / output)


def test_the_command_on_complex_files(tmp_path, rng):
    z = noise(rng, 3000, 4).astype(np.complex64)
    np.save(tmp_path / "in.npy", np.asfortranarray(z))
    z.tofile(tmp_path / "in.cf32")
    np.save(tmp_path / "taps.npy", TURNING)
    np.save(tmp_path / "weights.npy", STEERING)
    words = ["--rate", RATE, "--causal", "--fir", tmp_path / "taps.npy"]
    words += ["--matrix", tmp_path / "weights.npy", "--plot", tmp_path / "plot.svg"]
    expected = signal.lfilter(TURNING, 1, z, 0) @ STEERING.T
    raw = ["--channels", 4, "--dtype", "complex64"]
    for result in [
        process(tmp_path, "in.npy", "out.npy", *words),
        process(tmp_path, "in.cf32", "out.raw", *words, *raw),
    ]:
        assert (result.dtype, result.rate) == (np.complex64, RATE)
        assert relative_error(result[:], expected) < 1e-5
    for name in ["out.wav", "out.csv"]:
        arguments = tmp_path / "in.npy", "-o", tmp_path / name, "--rate", RATE
        assert "complex" in error_of("process", *arguments)


def test_the_command_on_pairs_of_integers(tmp_path, rng):
    pairs = rng.integers(0, 256, (3000, 2), np.uint8)
    pairs.tofile(tmp_path / "in.cu8")
    words = ["--channels", 2, "--dtype", "uint8", "--to-complex-about", 127.5]
    words += ["--multiply", 4, "--to-real", "power"]
    power = process(tmp_path, "in.cu8", "power.npy", *words)
    expected = abs((pairs - 127.5).view(complex)) ** 2
    assert relative_error(power[:] * power.gains, expected) < 1e-6

    stereo = rng.integers(-9999, 9999, (3000, 2), np.int16)
    wavfile.write(tmp_path / "in.wav", RATE, stereo)
    words = ["--to-complex", "--bandpass", "300,6000"]
    expected = signal.sosfiltfilt(BAND, stereo / 32768, 0).copy()
    result = process(tmp_path, "in.wav", "out.npy", *words)
    assert relative_error(result[:], expected.view(complex)) < 1e-5
    result = process(tmp_path, "in.wav", "out.wav", *words, "--to-real", "both")
    assert relative_error(result[:], expected) < 1e-5
