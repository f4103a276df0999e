"""Running the `dspk` command, and finding the real recordings."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

import dspk

# The package lies in the build folder, or is installed with the command.
_built = Path(dspk.__file__).parents[2] / "bin" / "dspk"
PROGRAM = str(_built) if _built.exists() else "dspk"
COMPILER = shutil.which(os.environ.get("DSPK_COMPILER") or "dspk-compile")

SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")
needs_a_memory_cap = pytest.mark.skipif(
    SANITIZED, reason="ASan maps terabytes, and takes memory of its own"
)


def capped(mebibytes, seconds=60):
    """A preexec_fn that limits a program's memory and processor time."""

    def limit():
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (int(mebibytes * 2**20),) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return limit


def run(*arguments, status=0, **options):
    words = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def error_of(*arguments, **options):
    message = run(*arguments, status=1, **options).stderr
    assert "dspk: error: " in message
    return message


def info(*arguments):
    return json.loads(run("info", "--json", *arguments).stdout)


def sample(name):
    """A path in the folder of real recordings, without which the test skips."""
    if not os.environ.get("DSPK_TEST_DATA"):
        pytest.skip("DSPK_TEST_DATA does not name the folder of real recordings")
    return Path(os.environ["DSPK_TEST_DATA"], name)


def write_spikeglx(path, counts, subset=None, **changes):
    """A Neuropixels 1.0 recording whose last column is sync; returns its .bin.

    Even sites have a gain of 500, and odd ones of 250. None removes a key.
    """
    saved = counts.shape[1]
    rows = "".join(f"({i} {i // 200} 0 {250 * (2 - i % 2)} 125 1)" for i in range(384))
    keys = {
        "typeThis": "imec",
        "imDatPrb_type": 0,
        "imSampRate": 30000,
        "imAiRangeMax": 0.6,
        "nSavedChans": saved,
        "acqApLfSy": "384,384,1",
        "snsApLfSy": f"{saved - 1},0,1",
        "snsSaveChanSubset": subset or f"0:{saved - 2},768",
        "fileSizeBytes": counts.size * 2,
        "~imroTbl": "(0,384)" + rows,
    } | changes
    lines = [f"{key}={value}\r\n" for key, value in keys.items() if value is not None]
    path.with_suffix(".meta").write_text("".join(lines))
    counts.astype("<i2").tofile(path)
    return path
