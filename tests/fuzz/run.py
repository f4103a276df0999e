"""Runs each fuzzer for a while. `tools/dev fuzz` builds them and starts this.

BUILD/fuzz/PARSER holds the inputs that have reached new code, from which a later
run goes on, and any that failed.
"""

import argparse
import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Longer inputs reach little more, and slow every run.
MAX_BYTES = 8192
PACK_BYTES = 32768


def files(folder, pattern):
    paths = (path for path in sorted(folder.rglob(pattern)) if path.is_file())
    return [path.read_bytes() for path in paths if path.stat().st_size <= PACK_BYTES]


def kernels():
    """The kernels of the library, the manual and the tests, without comments."""
    texts = files(ROOT / "kernels_src", "*.mlir")
    texts += files(ROOT / "docs", "*.mlir")
    texts += files(ROOT / "tests" / "compiler", "*.mlir")
    bare = b"\n".join(re.sub(rb" *//.*", b"", text) for text in texts)
    # Up to the end of a kernel, so that it comes with the functions before it.
    return re.findall(rb"(?ms)^dspk\..*?^}", bare)


def schedules():
    texts = files(ROOT / "tests" / "compiler", "*.test")
    texts += files(ROOT / "tests" / "compiler", "*.mlir")
    return re.findall(rb"--schedule[ =]'([^']*)'", b"\n".join(texts))


def stages(written):
    """The frozen pipeline, and each of its stages alone."""
    whole = files(ROOT / "tests" / "python", "pipeline-*.json")
    form = b'{"format":"dspk-pipeline","version":1,"stages":[%s]}'
    return whole + [form % x for x in re.findall(rb'{"stage".*}', b"\n".join(whole))]


# The program that holds each parser, and its seeds. `written` is the folder of
# the files that the tests of formats write.
PARSERS = {
    "pack": ("runtime", lambda written: files(ROOT / "tests", "*.dspk")),
    "cache": ("runtime", lambda written: files(ROOT / "tests", "tuning-cache-*.json")),
    "account": ("runtime", lambda written: files(ROOT / "tests", "tuning-account-*")),
    "npy": ("files", lambda written: files(written, "*.npy")),
    "csv": ("files", lambda written: files(written, "*.[ct]sv")),
    "spikeglx": ("files", lambda written: files(written, "*.meta")),
    "openephys": ("files", lambda written: files(written, "*.oebin")),
    "wav": ("files", lambda written: files(written, "*.wav")),
    "companion": ("files", lambda written: files(ROOT / "tests", "*.dspk.json")),
    "probe-json": ("files", lambda written: files(written, "*.json")),
    "probe-prb": ("files", lambda written: files(written, "*.prb")),
    "probe-mat": ("files", lambda written: files(written, "*.mat")),
    "pipeline": ("pipeline", stages),
    "kernel": ("compiler", lambda written: kernels()),
    "schedule": ("compiler", lambda written: schedules()),
    "table": ("compiler", lambda written: files(ROOT / "tests", "table-*.json")),
}


def fuzz(name, build, seconds):
    """Returns whether nothing was found."""
    program, find_seeds = PARSERS[name]
    folder = build / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = find_seeds(build / "fuzz" / "written")
    assert seeds, f"there are no seeds for {name}"
    for seed in seeds:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

    with tempfile.TemporaryDirectory() as scratch, open(folder / "log", "w") as log:
        command = [build / "bin" / f"dspk-fuzz-{program}", f"--parser={name}"]
        options = {
            "max_total_time": seconds,
            "max_len": PACK_BYTES if name == "pack" else MAX_BYTES,
            "timeout": 60,
            "malloc_limit_mb": 512,
            "print_final_stats": 1,
            "artifact_prefix": f"{folder}/",
        }
        words = [f"-{key}={value}" for key, value in options.items()]
        words += [f"--scratch={scratch}", corpus]
        status = subprocess.run(command + words, stderr=log, check=False).returncode

    report = (folder / "log").read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", report) or ["no"]
    verdict = f"FAILED, see {folder / 'log'}" if status else "clean"
    print(f"{name}: {runs[-1]} runs, {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--seconds", type=int, default=120, help="for each parser")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(PARSERS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PARSERS):
        parser.error(f"there is no parser {unknown.pop()}")
    names = options.names or PARSERS
    clean = [fuzz(name, options.build, options.seconds) for name in names]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
