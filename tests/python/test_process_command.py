"""`dspk process`, from files to files."""

import os
import resource
import signal as signals
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import ndimage, signal
from scipy.io import wavfile

import dspk
from checking import relative_error
from commands import PROGRAM, error_of, needs_a_memory_cap, run, sample, write_spikeglx
from pipeline_reference import resampled

pytestmark = pytest.mark.quick

BAND = signal.butter(5, [300, 6000], "bandpass", fs=30000, output="sos")
RAW = ["--channels", 385, "--dtype", "int16", "--rate", 30000, "--device", "cpu"]


@pytest.fixture
def probe(tmp_path, rng):
    """A SpikeGLX file of 8 channels and sync, and its signal in microvolts."""
    counts = rng.normal(-100, 30, (6000, 9)).astype(np.int16)
    counts[:, 8] = 64 * (np.arange(6000) // 500 % 2)
    path = write_spikeglx(tmp_path / "run.ap.bin", counts)
    return path, counts[:, :8] * np.tile([2.34375, 4.6875], 4)


def processed(source, folder, *options):
    run("process", source, "-o", folder / "out.npy", "--device", "cpu", *options)
    return np.load(folder / "out.npy")


def test_stages_run_in_the_order_given(tmp_path, probe):
    path, x = probe
    np.savetxt(tmp_path / "taps.csv", [0.5, 0.25, 0.125])
    words = ["--moving", "max,3", "--lowpass", 4000, "--fir", tmp_path / "taps.csv"]
    words += ["--moving", "min,5", "--resample", 2500, "--order", 2, "--causal"]
    result = processed(path, tmp_path, *words, "--select", "5,0-1", "--window", 500)
    x = ndimage.maximum_filter(x[:, [5, 0, 1]], (3, 1), mode="nearest")
    x = signal.sosfilt(signal.butter(2, 4000, fs=30000, output="sos"), x, 0)
    x = signal.lfilter([0.5, 0.25, 0.125], 1, x, 0)
    x = ndimage.minimum_filter(x, (5, 1), mode="nearest")
    assert result.dtype == np.float32
    assert relative_error(result, resampled(x, 1, 12)) < 1e-5


def test_a_part_as_integers_and_a_saved_pipeline(tmp_path, probe):
    path, x = probe
    saved = tmp_path / "steps.json"
    words = ["--bandpass", "300,6000", "--multiply", 10, "--save-pipeline", saved]
    expected = 10 * signal.sosfiltfilt(BAND, x, 0)
    assert relative_error(processed(path, tmp_path, *words), expected) < 1e-5
    assert dspk.Pipeline.load(saved) == dspk.Pipeline().bandpass(300, 6000).scale(10)

    words = ["--pipeline", saved, "--start", 0.1, "--duration", 0.05]
    result = processed(path, tmp_path, *words, "--out-dtype", "int16")
    assert result.dtype == np.int16
    assert np.abs(result - expected[3000:4500]).max() < 0.51


def test_a_factor_may_follow_a_pipeline_file(tmp_path, probe):
    path, x = probe
    dspk.Pipeline().scale(2).save(tmp_path / "steps.json")
    words = ["--pipeline", tmp_path / "steps.json", "--multiply", 4]
    np.testing.assert_array_equal(processed(path, tmp_path, *words), 8 * x)


def test_a_filtered_constant_is_not_ruined_by_rounding(tmp_path, rng):
    x = np.c_[rng.normal(0, 99, 9000), np.full(9000, 1234)].astype(np.int16)
    np.save(tmp_path / "in.npy", x)
    words = ["--rate", 30000, "--gain-uv", 0.195, "--out-dtype", "int16"]
    result = processed(tmp_path / "in.npy", tmp_path, *words, "--bandpass", "300,6000")
    assert not result[:, 1].any()


def test_audio(tmp_path, rng):
    counts = rng.integers(-9999, 9999, 4410, np.int16)
    wavfile.write(tmp_path / "in.wav", 44100, counts)
    words = ["-o", "out.wav", "--resample", 16000, "--out-dtype", "int16"]
    run("process", "in.wav", *words, "--device", "cpu", cwd=tmp_path)
    rate, result = wavfile.read(tmp_path / "out.wav")
    assert rate == 16000
    assert np.abs(result - resampled(counts * 1.0, 160, 441)).max() < 0.51


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--bandpass", "300"], "takes LOW,HIGH"),
        (["--bandpass", "300,16000"], "stage 1 (filter)"),
        (["--reference", "mode"], "average, median or lower-median"),
        (["--resample", 100, "--order", 3], "--order needs"),
        (["--select", "0-9"], "from 0 to 8"),
        (["--pipeline", "a.json", "--whiten"], "not both"),
        (["--pipeline", "run.ap.meta"], "not a valid pipeline"),
        (["--plot", "a.gif"], ".svg or .png"),
        (["--plot", "run.ap.bin"], "would overwrite"),
        (["--save-pipeline", "run.ap.meta"], "would overwrite"),
        (["--save-pipeline", "out.npy"], "would overwrite"),
        (["--window", 0], "at least 1 sample"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(tmp_path, probe, words, cause):
    words = ["process", "run.ap.bin", "-o", "out.npy", "--device", "cpu", *words]
    assert cause in error_of(*words, cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["run.ap.bin", "run.ap.meta"]


def write_sparse(path, samples):
    with open(path, "wb") as file:
        file.truncate(samples * 385 * 2)
    return path


def test_a_full_disk_leaves_the_earlier_output(tmp_path):
    write_sparse(tmp_path / "in.dat", 30000)
    (tmp_path / "out.npy").write_text("earlier")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, 10**7))

    words = ["process", "in.dat", *RAW, "-o", "out.npy", "--save-pipeline", "p.json"]
    assert "too large" in error_of(*words, cwd=tmp_path, preexec_fn=limit)
    assert (tmp_path / "out.npy").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["in.dat", "out.npy"]


def test_an_interrupt_leaves_the_earlier_output(tmp_path):
    write_sparse(tmp_path / "in.dat", 10**8)
    (tmp_path / "out.npy").write_text("earlier")
    words = ["process", "in.dat", *RAW, "-o", "out.npy", "--select", 0]
    with subprocess.Popen(
        [PROGRAM, *map(str, words), "--resample", "300"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs ignore it.
        preexec_fn=lambda: signals.signal(signals.SIGINT, signals.SIG_DFL),
    ) as process:
        report = process.stderr.readline()
        process.send_signal(signals.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert "% done, about" in report
    assert process.returncode == -signals.SIGINT
    assert (tmp_path / "out.npy").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["in.dat", "out.npy"]


def peak_megabytes(*words):
    """Through a small parent, since a child starts with its parent's peak."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    command = [sys.executable, "-c", code, PROGRAM, *map(str, words), "--quiet"]
    return int(subprocess.check_output(command))


@pytest.fixture
def file_in_memory():
    """Reading its holes costs far less than on a disk, where they fill the cache."""
    if not hasattr(os, "memfd_create"):
        pytest.skip("this Python was built without memfd_create, as conda's is")
    with open(os.memfd_create("recording")) as file:
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


@needs_a_memory_cap
def test_more_than_2_to_the_32_values_in_flat_memory(tmp_path, rng, file_in_memory):
    """The file is sparse, but for a burst across value 2**32."""
    edge = 2**32 // 385 // 300 * 300
    path = write_sparse(file_in_memory, edge + 30000)
    x = np.zeros((30000, 385), np.int16)
    x[14000:16000] = rng.integers(-999, 999, (2000, 385))
    with open(path, "r+b") as file:
        file.seek((edge - 15000) * 385 * 2)
        file.write(x.tobytes())

    words = ["process", path, *RAW, "-o", tmp_path / "out.npy", "--select", "0,384"]
    words += ["--bandpass", "300,6000", "--resample", 3000]
    short = peak_megabytes(*words, "--duration", 2)
    assert peak_megabytes(*words) < short + 20
    result = np.load(tmp_path / "out.npy")
    expected = np.zeros(((edge + 30000) // 10, 2))
    filtered = signal.sosfiltfilt(BAND, x[:, [0, 384]] * 1.0, 0)
    expected[-4500:-1500] = resampled(filtered, 1, 10)
    assert relative_error(result, expected) < 1e-5


@needs_a_memory_cap
def test_385_channels_take_under_a_gigabyte(tmp_path):
    path = write_sparse(tmp_path / "in.dat", 45000)
    words = ["process", path, *RAW, "-o", tmp_path / "out.npy", "--duration", 1]
    words += ["--bandpass", "300,6000", "--reference", "median", "--whiten"]
    assert peak_megabytes(*words, "--resample", 2500) < 300


def read_png(path):
    """The pixels of an RGB image whose rows are not filtered."""
    png = path.read_bytes()
    assert png.startswith(b"\x89PNG\r\n\x1a\n")
    width, height = struct.unpack(">II", png[16:24])
    packed, start = b"", 8
    while start < len(png):
        length, name = struct.unpack_from(">I4s", png, start)
        if name == b"IDAT":
            packed += png[start + 8 : start + 8 + length]
        start += 12 + length
    rows = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    assert not rows[:, 0].any()
    return rows[:, 1:].reshape(height, width, 3)


def test_plots(tmp_path):
    time = np.arange(20000)[:, None] / 1000
    np.save(tmp_path / "in.npy", 9 * np.sin(2 * np.pi * 10 * time) + np.sin(2e3 * time))
    for name in ["plot.svg", "plot.png"]:
        words = ["--rate", 1000, "--highpass", 100, "--plot", tmp_path / name]
        processed(tmp_path / "in.npy", tmp_path, *words)

    # A trace and then a spectrum for each side, whose peak moves from 10 to 318 Hz.
    root = ElementTree.parse(tmp_path / "plot.svg").getroot()
    lines = [each.get("points", "").replace(",", " ").split() for each in root]
    curves = [np.array(line, float).reshape(-1, 2) for line in lines if len(line) > 99]
    assert len(curves) == 4
    decades = np.log10(2048)
    for curve, frequency in [(curves[1], 10), (curves[3], 1000 / np.pi)]:
        x = curve[:, 0]
        place = (x[-1] - x[np.argmin(curve[:, 1])]) / (x[-1] - x[0])
        assert 500 / 10 ** (place * decades) == pytest.approx(frequency, rel=0.03)

    pixels = read_png(tmp_path / "plot.png")
    x, y = np.concatenate(curves).round().astype(int).T
    assert (pixels[y, x, 0] < 220).all()
    for label in root.findall("{*}text"):
        x, y = (round(float(label.get(name))) for name in "xy")
        assert pixels[y - 9 : y, x - 8 : x + 8].min() < 128, label.text


def test_the_real_neuropixels_recording(tmp_path):
    """One of its channels is constant."""
    folder = sample("ephys/oe_neuropixels")
    words = ["--bandpass", "300,6000", "--reference", "median"]
    x = signal.sosfiltfilt(BAND, dspk.open(folder)[:, :384] * 0.195, 0)
    x -= np.median(x, axis=1, keepdims=True)
    assert relative_error(processed(folder, tmp_path, *words), x) < 1e-5
    white = processed(folder, tmp_path, *words[:2], "--whiten")
    assert np.isfinite(white).all()
    assert np.linalg.eigvalsh(np.cov(white.T)).max() < 1.05


def test_the_real_stereotrodes(tmp_path):
    folder = sample("ephys/oe_stereotrodes")
    sos = signal.butter(3, [300, 6000], "bandpass", fs=40000, output="sos")
    expected = signal.sosfiltfilt(sos, dspk.open(folder)[:] * 0.05, 0)
    result = processed(folder, tmp_path, "--bandpass", "300,6000", "--order", 3)
    assert relative_error(result, expected) < 1e-5


def test_the_neuropixels_example(tmp_path, probe):
    path, x = probe
    example = Path(__file__).parents[2] / "docs" / "examples" / "neuropixels.py"
    command = [sys.executable, example, path, tmp_path, "--device", "cpu"]
    subprocess.run(command, check=True, capture_output=True)
    spikes = np.load(tmp_path / "spikes.npy")
    assert relative_error(np.cov(spikes.T), np.eye(8)) < 1e-3
    lfp = np.load(tmp_path / "lfp.npy")
    assert relative_error(lfp, resampled(x, 1, 12)) < 1e-5
    again = processed(path, tmp_path, "--pipeline", tmp_path / "spikes.json")
    assert relative_error(again, spikes) < 1e-5


def test_counts_keep_their_values_in_an_integer_wav(tmp_path):
    np.save(tmp_path / "in.npy", np.full((4000, 2), 100, np.int16))
    options = ["--rate", 8000, "--lowpass", 1000, "--out-dtype", "int16"]
    run("process", tmp_path / "in.npy", "-o", tmp_path / "out.wav", *options)
    assert (wavfile.read(tmp_path / "out.wav")[1] == 100).all()
