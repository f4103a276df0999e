"""The manual's examples run, and its links lead somewhere.

A page's examples run in order, in one folder and one Python namespace. Of its
shell lines, those that call a dspk program run; the others build, install or
test the project. `<!-- not run: WHY -->` above a block leaves it out.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import dspk
from commands import PROGRAM, write_spikeglx
from simulated_spikes import GRID, simulate

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMPILER = shutil.which(os.environ.get("DSPK_COMPILER") or "dspk-compile")

BLOCK = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w*)\n((?s:.*?))^```", re.MULTILINE)
PROGRAMS = {"dspk", "dspk-compile", "dspk-opt", "dspk-tune"}

# These start processes or sort spikes, which takes some seconds each.
THOROUGH_PAGES = {"dask", "spike-models", "spike-results", "spikeinterface", "spikes"}

# The examples run on the CPU, and search briefly. The library's FIR kernels
# are tested elsewhere, so here their general variants do.
REWRITES = [
    (r'"(cuda|vulkan)(:\d)?"', '"cpu"'),
    (r"--device (cuda|hip|vulkan)", "--device cpu"),
    (r"sm_90(?=\s+--search)", "host"),
    (r"--search \d+", "--search 2"),
    (r"--budget \d+", ""),
    (r"^dspk-tune .*\.mlir", r"\g<0> --candidates 2"),
    (r"^dspk-tune .*", r"\g<0> --budget 0.1"),
    (r"T=\d{5}", "T=600"),
    (r"\(60000, 385\)", "(600, 5)"),
    (r"16384 \+", "300 +"),
    (r"\.check\((?!.*device)(.+)\)\)", r'.check(\1, device="cpu"))'),
    (r"^dspk-compile(?!.*--device).*--check.*", r"\g<0> --device cpu"),
    (
        r"^dspk-compile \S*fir\.mlir(?!.*--search|.*--check).*",
        r"\g<0> --layout general",
    ),
]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks_of(page):
    """Each example's language and text."""
    found = BLOCK.findall(page.read_text())
    return [(language, text) for left_out, language, text in found if not left_out]


def rewritten(text):
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def run_program(name, *arguments):
    folders = os.pathsep.join(str(Path(each).parent) for each in (PROGRAM, COMPILER))
    program = shutil.which(name, path=folders) or shutil.which(name)
    if not program:
        pytest.skip(f"{name} was not built")
    environment = os.environ | {"DSPK_COMPILER": COMPILER}
    done = subprocess.run(
        [program, *arguments], env=environment, capture_output=True, check=False
    )
    assert done.returncode == 0, f"{name} {arguments}: {done.stderr.decode()}"


def run_shell(text):
    for line in text.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words and words[0] in PROGRAMS:
            run_program(*shlex.split(rewritten(shlex.join(words))))


def compile_kernel(text):
    Path("page.mlir").write_text(text)
    run_program("dspk-compile", "page.mlir", "--layout=general", "-o", "page.dspk")
    if "dspk.example" in text:
        run_program("dspk-compile", "page.mlir", "--check", "--device=none")


def read_document(text):
    Path("page.json").write_text(text)
    match json.loads(text).get("format"):
        case "dspk-pipeline":
            dspk.Pipeline.load("page.json")
        case "dspk-tuning-cache":
            run_shell("dspk cache import page.json")
        case "dspk-tuning-table":
            run_shell("dspk-compile fir.mlir --table page.json -o page.dspk")


def write_open_ephys(folder, counts):
    samples = folder / "continuous" / "ProbeA-AP" / "continuous.dat"
    samples.parent.mkdir(parents=True)
    counts.astype("<i2").tofile(samples)
    channel = {"channel_name": "CH", "bit_volts": 0.195, "units": "uV"}
    stream = {"folder_name": "ProbeA-AP/", "sample_rate": 30000}
    stream |= {"num_channels": counts.shape[1], "channels": [channel] * counts.shape[1]}
    (folder / "structure.oebin").write_text(json.dumps({"continuous": [stream]}))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Small versions of the files that the pages speak of."""
    if not COMPILER:
        pytest.skip("dspk-compile is neither in PATH nor in DSPK_COMPILER")
    folder = tmp_path_factory.mktemp("manual")
    rng = np.random.default_rng(0)
    counts = rng.integers(-200, 200, (66_000, 9))
    counts[:, :8] += 8 * simulate(GRID[:8], [(0, 5), (32, 55)], seconds=2.2).counts
    for name in ("run.ap.bin", "run_g0_t0.imec0.ap.bin"):
        write_spikeglx(folder / name, counts)
    wide = np.concatenate([GRID, np.add(GRID, (0, 160))])
    simulate(wide, seconds=2).write(folder / "take.dat")
    write_open_ephys(folder / "Record Node 101" / "recording1", counts)
    dspk.Recording(counts.astype(np.int16), 8000).save(folder / "speech.wav")
    np.save(folder / "x.npy", rng.standard_normal((500, 3), np.float32))
    np.save(folder / "h.npy", rng.standard_normal(61, np.float32))
    np.savetxt(folder / "points.csv", rng.standard_normal((100, 2)), delimiter=",")
    (folder / "kernels_src").symlink_to(ROOT / "kernels_src")
    for source in [ROOT / "kernels_src/signal/fir.mlir", *EXAMPLES.glob("*.mlir")]:
        shutil.copy(source, folder)

    general = folder / "general-compiler"
    general.write_text(f'#!/bin/sh\nexec "{COMPILER}" --layout general "$@"\n')
    general.chmod(0o755)
    subprocess.check_call([general, folder / "fir.mlir", "-o", folder / "fir.dspk"])
    return folder


def given_names(rng):
    """What the pages' Python takes for granted."""
    x = rng.standard_normal((40, 300), np.float32)
    counts = rng.integers(-200, 200, (3000, 8), np.int16)
    return {
        "__name__": "__main__",
        "np": np,
        "dspk": dspk,
        "show": print,
        **dict.fromkeys(["x", "y", "samples"], x),
        **dict.fromkeys(["h", "taps", "scores"], x[0, :9]),
        **dict.fromkeys(["points", "positions"], x[:, :2]),
        "windows": [x, 2 * x],
        "counts": counts,
        "blocks": np.split(counts, 3),
        "earlier": dspk.Recording(counts, 30000),
    }


@each_page
def test_examples_run(page, files, rng, tmp_path, monkeypatch):
    if page.stem in THOROUGH_PAGES and not os.environ.get("DSPK_TEST_THOROUGH"):
        pytest.skip("this page is slow, and DSPK_TEST_THOROUGH is not set")
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "page", symlinks=True))
    # For dspk.compile alone; the programs get the compiler itself.
    monkeypatch.setenv("DSPK_COMPILER", str(files / "general-compiler"))
    monkeypatch.setenv("DSPK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("DSPK_DEVICE", "cpu")
    names = given_names(rng)
    for number, (language, text) in enumerate(blocks_of(page)):
        if language == "python":
            # @dspk.kernel reads a function's text.
            script = Path(f"block{number}.py").resolve()
            script.write_text(rewritten(text))
            exec(compile(script.read_text(), script, "exec"), names)
        elif language == "sh":
            run_shell(text)
        elif language == "json":
            read_document(text)
        elif language == "mlir" and "dspk.kernel" in text and "..." not in text:
            compile_kernel(text)


def squeezed(code):
    return re.sub(r"#include.*|\s", "", code)


@each_page
def test_excerpts_are_from_the_examples(page):
    sources = [squeezed(path.read_text()) for path in EXAMPLES.glob("*.*")]
    for language, text in blocks_of(page):
        if language == "cpp" or (language, page.stem) == ("mlir", "dialect-tutorial"):
            assert any(squeezed(text) in source for source in sources), text


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@each_page
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    index = prose_of(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in index] == []
