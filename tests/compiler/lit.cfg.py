"""The compiler's lit tests: lit --param bin=BUILD/bin tests/compiler."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
if "bin" not in lit_config.params:
    lit_config.fatal("pass --param bin=FOLDER, where dspk-compile and dspk-opt are")
programs = Path(lit_config.params["bin"]).resolve()
llvm = lit_config.params.get("llvm", "/usr/lib/llvm-22/bin")
output = lit_config.params.get("output") or tempfile.mkdtemp(prefix="dspk-lit-")

config.name = "dspk"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = output

config.environment.update(
    PATH=os.pathsep.join([str(programs), llvm, os.environ["PATH"]]),
    DSPK_CACHE_DIR=os.path.join(output, "tuning-cache"),
    DSPK_VARIANT_CACHE="",
    DSPK_TUNE="off",
)

numpy = str(here / "support" / "with-numpy")
config.substitutions += [
    ("%numpy", numpy),
    ("%python", sys.executable),
    ("%capped", str(here / "support" / "capped")),
    ("%inputs", str(here / "Inputs")),
    ("%root", str(here.parents[1])),
    ("%verify", "dspk-opt --split-input-file --verify-diagnostics=only-expected"),
]
if subprocess.run([numpy, "-c", ""], capture_output=True).returncode == 0:
    config.available_features.add("numpy")
