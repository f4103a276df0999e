"""npy, WAV and raw files through `dspk info`, `dspk convert` and dspk.open."""

import os
import pickle
import resource
import signal
import struct
import subprocess
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import wavfile

import dspk
from commands import PROGRAM, error_of, info, run, sample

pytestmark = pytest.mark.quick


def converted(source, folder, *options):
    run("convert", source, folder / "out.npy", *options)
    return np.load(folder / "out.npy")


def full_scale(counts):
    counts = counts.reshape(len(counts), -1)
    if counts.dtype.kind == "f":
        return counts
    half = 2.0 ** (8 * counts.itemsize - 1)
    return counts / half - (counts.dtype.kind == "u")


@pytest.mark.parametrize("shape", [(), (0,), (7,), (0, 3), (3, 0), (61, 5), (5, 3, 4)])
def test_npy_keeps_shape_and_values(tmp_path, rng, shape):
    for dtype, order, version in [("<i2", "C", 1), (">f8", "F", 2), (">c8", "F", 3)]:
        array = np.array(rng.normal(0, 99, shape), dtype, order=order)
        with open(tmp_path / "in.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        result = converted(tmp_path / "in.npy", tmp_path)
        assert result.shape == shape
        assert result.dtype == array.dtype.newbyteorder("=")
        assert_array_equal(result, array)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [0, 1])
def test_any_range_of_any_layout(tmp_path, rng, monkeypatch, order, axis):
    monkeypatch.setattr("dspk._recording.PIECE_BYTES", 300)
    array = rng.integers(-999, 999, (301, 7)).astype(">i2")
    np.save(tmp_path / "in.npy", np.array(array.T if axis else array, order=order))
    recording = pickle.loads(pickle.dumps(dspk.open(tmp_path / "in.npy", axis=axis)))
    assert recording.shape == (301, 7)
    for key in np.s_[:, 5:5, 17:290, -1, 250:3:-7, (slice(3, 9), [6, 0]), (4, 2)]:
        assert_array_equal(recording[key], array[key])
    with pytest.raises(IndexError):
        recording.read(300, 302)


def test_npy_cut_short(tmp_path):
    array = np.arange(40.0).reshape(10, 4)
    np.save(tmp_path / "in.npy", array)
    os.truncate(tmp_path / "in.npy", 128 + 8 * 27)
    with pytest.warns(UserWarning, match="cut short"):
        assert_array_equal(dspk.open(tmp_path / "in.npy"), array[:6])


def test_raw(tmp_path, rng):
    array = rng.integers(0, 65536, (100, 3)).astype(np.uint16)
    path = tmp_path / "in.dat"
    path.write_bytes(b"head" + array.tobytes())
    layout = ["--channels", 3, "--dtype", "uint16", "--header-bytes", 4]
    assert_array_equal(converted(path, tmp_path, *layout), array)
    assert_array_equal(
        converted(path, tmp_path, *layout, "--axis", 1), array.reshape(3, 100).T
    )
    part = ["--rate", 10, "--start", 2, "--duration", 3, "--gain-uv", 0.5, "--scale"]
    assert_array_equal(converted(path, tmp_path, *layout, *part), array[20:50] / 2)
    assert "'channels' and 'dtype'" in error_of("info", path)
    assert "4 bytes into a sample" in run("info", path, *layout[:4]).stderr


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32", "float64"])
def test_wav_both_ways(tmp_path, rng, dtype):
    if dtype.startswith("float"):
        array = rng.uniform(-2, 2, (999, 3)).astype(dtype)
    else:
        array = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (999, 3), dtype)
    path = tmp_path / "in.wav"
    wavfile.write(path, 8000, array)
    assert info(path).items() >= {"rate": 8000, "dtype": dtype, "samples": 999}.items()
    assert_array_equal(converted(path, tmp_path), full_scale(array))
    assert_array_equal(converted(path, tmp_path, "--no-scale"), array)
    assert_array_equal(dspk.open(path)[500:700], array[500:700])

    run("convert", path, tmp_path / "out.wav")
    with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
        rate, copy = wavfile.read(tmp_path / "out.wav")
    assert (rate, copy.dtype) == (8000, dtype)
    assert_array_equal(copy, array)


def test_audio_fills_the_range_of_an_integer_type(tmp_path):
    wavfile.write(tmp_path / "in.wav", 8000, np.array([-1, -0.5, 0, 0.25, 1]))
    result = converted(tmp_path / "in.wav", tmp_path, "--out-dtype", "int16")
    assert_array_equal(result[:, 0], [-32768, -16384, 0, 8192, 32767])


def test_wav_with_an_odd_chunk_and_too_few_samples(tmp_path):
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 2, 8000, 32000, 4, 16)
    body = b"WAVE" + form + b"junk\3\0\0\0abc\0" + b"data" + struct.pack("<I", 400)
    counts = np.arange(21, dtype="<i2")
    path = tmp_path / "in.wav"
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body) + 400) + body + counts.data)
    with pytest.warns(UserWarning, match="cut short"):
        assert_array_equal(dspk.open(path), counts[:20].reshape(10, 2))


def wav_header(size, bits=16, kind=b"RIFF"):
    """For two channels, whose samples are said to fill `size` bytes."""
    order = ">" if kind == b"RIFX" else "<"
    rate = 8000, 2000 * bits, bits // 4
    form = struct.pack(order + "4sIHHIIHH", b"fmt ", 16, 1, 2, *rate, bits)
    total = size and (size + 36) % 2**32
    if kind == b"RF64":
        form = struct.pack("<4sIQQQI", b"ds64", 28, total, size, 0, 0) + form
        size = total = 2**32 - 1
    start = struct.pack(order + "4sI4s", kind, total, b"WAVE")
    return start + form + struct.pack(order + "4sI", b"data", size)


TAGS = b"LIST\x12\0\0\0INFOINAM\5\0\0\0take\0\0"
APE_FOOTER = struct.pack("<8s4I8x", b"APETAGEX", 1000, 52, 1, 0)


@pytest.mark.parametrize(
    ("kind", "bits", "claimed", "tags"),
    [
        (b"RIFF", 16, 0, b""),
        (b"RIFF", 16, 0, TAGS),
        (b"RIFF", 16, 400, b""),
        (b"RIFF", 24, 600, TAGS),
        (b"RIFX", 24, 0, b""),
        (b"RF64", 16, 0, b""),
        (b"RF64", 32, 800, b""),
    ],
)
def test_wav_whose_header_was_not_finished(tmp_path, rng, kind, bits, claimed, tags):
    counts = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (999, 2))
    order = "big" if kind == b"RIFX" else "little"
    body = b"".join(int(x).to_bytes(bits // 8, order, signed=True) for x in counts.flat)
    path = tmp_path / "in.wav"
    path.write_bytes(wav_header(claimed, bits, kind) + body + tags)
    with pytest.warns(UserWarning, match="holds 999 samples"):
        recording = dspk.open(path)
    assert_array_equal(recording, counts << 8 * (bits == 24))
    assert_array_equal(recording[500], counts[500] << 8 * (bits == 24))


@pytest.mark.parametrize(("claimed", "tags"), [(192000, TAGS), (2**32 - 1, b"")])
def test_wav_past_4_gib(tmp_path, claimed, tags):
    last = np.array([[1, -2], [3, -4]], "<i2")
    with open(tmp_path / "in.wav", "wb") as sparse:
        sparse.write(wav_header(claimed))
        sparse.seek(2**32 + 192000 - last.nbytes, os.SEEK_CUR)
        sparse.write(last.tobytes() + tags)
    with pytest.warns(UserWarning, match="which are all read"):
        recording = dspk.open(tmp_path / "in.wav")
    assert len(recording) == 2**30 + 48000
    assert_array_equal(recording[-2:], last)


@pytest.mark.parametrize(
    "end",
    [
        pytest.param(TAGS, id="tags"),
        pytest.param(TAGS[:-3], id="cut short"),
        pytest.param(b"mine\1\0\0\0a" + bytes(9), id="unknown"),
        pytest.param(b"TAG".ljust(128), id="ID3"),
        pytest.param(b"APETAGEX" + bytes(range(100)), id="APE"),
        pytest.param(bytes(range(20)) + APE_FOOTER, id="APE without a header"),
        pytest.param(bytes(300), id="padding"),
        pytest.param(bytes(200_000) + TAGS, id="long padding"),
    ],
)
def test_what_follows_the_samples_of_a_wav(tmp_path, end):
    counts = np.arange(20, dtype="<i2").reshape(10, 2)
    (tmp_path / "in.wav").write_bytes(wav_header(40) + counts.tobytes() + end)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(dspk.open(tmp_path / "in.wav"), counts)


def test_masked_arrays_are_refused():
    masked = np.ma.masked_greater(np.arange(6.0).reshape(3, 2), 4)

    class Variable:
        """As netCDF's, whose slices are masked."""

        shape, dtype = masked.shape, masked.dtype

        def __getitem__(self, rows):
            return masked[rows]

    assert_array_equal(dspk.Recording(Variable())[:2], [[0, 1], [2, 3]])
    for use in [
        lambda: dspk.Recording(masked),
        lambda: dspk.Recording(Variable()).read(),
        lambda: dspk.Recording(masked.data, gains=masked[2]),
        lambda: dspk.Recording(masked.data).read(out=masked),
    ]:
        with pytest.raises(TypeError, match="mask"):
            use()


@pytest.mark.parametrize("extension", ["csv", "tsv", "bin"])
def test_written_values_read_back_exactly(tmp_path, rng, extension):
    array = rng.normal(size=(700, 3)) * [1e-30, 1, 1e30]
    array[3] = np.nan, np.inf, -np.inf
    path = tmp_path / f"out.{extension}"
    dspk.Recording(array, names=["a,b", "c", "d"]).save(path)
    if extension == "bin":
        assert_array_equal(np.fromfile(path).reshape(-1, 3), array)
    else:
        delimiter = "," if extension == "csv" else "\t"
        assert_array_equal(np.loadtxt(path, delimiter=delimiter, skiprows=1), array)
        assert dspk.open(path).names == ["a,b", "c", "d"]
        assert_array_equal(dspk.open(path)[2:600], array[2:600])


def test_values_beyond_the_output_type(tmp_path):
    recording = dspk.Recording(np.array([1.5, -2.6, 4e4, -np.inf, np.nan]))
    path = tmp_path / "out.npy"
    with pytest.raises(ValueError, match="beyond the range of int16"):
        recording.save(path, dtype=np.int16)
    assert not path.exists()
    with pytest.warns(UserWarning, match="3 values"):
        recording.save(path, dtype=np.int16, clip=True)
    assert_array_equal(np.load(path)[:, 0], [2, -3, 32767, -32768, 0])


def test_values_beyond_float32(tmp_path):
    recording = dspk.Recording(np.array([1.5, 1e39, -1e300, np.inf, np.nan]))
    path = tmp_path / "out.npy"
    with pytest.raises(ValueError, match="2 values are beyond the range of float32"):
        recording.save(path, dtype=np.float32)
    assert not path.exists()
    with pytest.warns(UserWarning, match="2 values"):
        recording.save(path, dtype=np.float32, clip=True)
    most = np.finfo(np.float32).max
    assert_array_equal(np.load(path)[:, 0], [1.5, most, -most, np.inf, np.nan])

    np.save(path, [[1.0], [1e39]])
    single = ["--precision", "float32", "--device", "cpu"]
    for words in (
        ["process", path, "-o", tmp_path / "y.npy", "--multiply", 2],
        ["cluster", path, "--method", "kmeans", "--clusters", 1],
    ):
        assert "beyond the range of float32" in error_of(*words, *single)


def test_errors_name_the_cause(tmp_path):
    path = tmp_path / "in.npy"
    np.save(path, np.zeros((4, 2), np.float32))
    (tmp_path / "text.wav").write_text("not audio")
    for arguments, cause in [
        (["info", tmp_path / "absent.npy"], "No such file"),
        (["info", tmp_path], "no SpikeGLX or Open Ephys"),
        (["info", tmp_path / "text.wav"], "as audio"),
        (["info", path, "--channels", 2], "cannot be given"),
        (["info", path, "--rate", -1], "must be positive"),
        (["convert", path, tmp_path / "out.xyz"], "must end in .npy"),
        (["convert", path, tmp_path / "out.wav"], "needs a sampling rate"),
        (["convert", path, tmp_path / "out.npy", "--scale"], "does not give its gains"),
        (["convert", path, tmp_path / "absent" / "out.npy"], "No such file"),
    ]:
        assert cause in error_of(*arguments)
    assert sorted(os.listdir(tmp_path)) == ["in.npy", "text.wav"]


def test_the_input_is_never_overwritten(tmp_path):
    path = tmp_path / "in.npy"
    np.save(path, np.arange(5))
    (tmp_path / "soft.npy").symlink_to(path)
    (tmp_path / "hard.npy").hardlink_to(path)
    for output in ["in.npy", "soft.npy", "hard.npy"]:
        assert "would overwrite" in error_of("convert", path, output, cwd=tmp_path)
    mapped = np.load(path, mmap_mode="r")
    for data in [mapped, np.asarray(mapped)[1:], dspk.open(path)]:
        with pytest.raises(ValueError, match="would overwrite"):
            dspk.Recording(data).save(path)
    assert_array_equal(np.load(path), np.arange(5))


@pytest.mark.parametrize("name", ["out.npy", "out.wav", "out.csv"])
def test_a_full_disk_leaves_the_earlier_output(tmp_path, name):
    np.save(tmp_path / "in.npy", np.ones((50000, 2), np.float32))
    (tmp_path / name).write_text("earlier")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    arguments = ["convert", "in.npy", name, "--rate", 8000]
    assert "too large" in error_of(*arguments, cwd=tmp_path, preexec_fn=limit)
    assert (tmp_path / name).read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["in.npy", name]


def test_progress_and_then_an_interrupt(tmp_path):
    with open(tmp_path / "in.dat", "wb") as sparse:
        sparse.truncate(1 << 36)
    (tmp_path / "out.csv").write_text("earlier")
    words = ["convert", "in.dat", "out.csv", "--channels", "4", "--dtype", "int16"]
    with subprocess.Popen(
        [PROGRAM, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        report = process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert "interrupted" in process.stderr.read()
    assert "% done, about" in report
    assert process.returncode == -signal.SIGTERM
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["in.dat", "out.csv"]


def test_real_npy_files(tmp_path):
    paths = sorted(sample("").rglob("*.npy"))
    assert paths
    for path in paths:
        assert_array_equal(converted(path, tmp_path), np.load(path), strict=False)


def test_real_wav_files(tmp_path):
    paths = sorted(sample("wav").glob("*.wav"))
    assert paths
    for path in paths:
        if "ulaw" in path.name:
            # The G.711 table's entries for its nine bytes.
            rate, half = 8000, [20860, 29052, 20860]
            counts = np.array([0, *half, 0, *np.negative(half), 0], np.int16)
        else:
            with warnings.catch_warnings(action="ignore"):
                rate, counts = wavfile.read(path)
        assert info(path)["rate"] == rate
        assert ("cut short" in run("info", path).stderr) == ("early-eof" in path.name)
        assert_array_equal(converted(path, tmp_path), full_scale(counts), path.name)
