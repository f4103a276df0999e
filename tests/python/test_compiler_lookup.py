"""Which compiler dspk runs. check-install tries the real wheel."""

import sys
import types

import pytest

import dspk
from dspk import _compiler

pytestmark = pytest.mark.quick


@pytest.fixture
def places(tmp_path, monkeypatch):
    """Both tools in each of three folders, which print where they lie."""
    for place in ("named", "wheel", "path"):
        (tmp_path / place).mkdir()
        for tool in ("dspk-compile", "dspk-tune"):
            (tmp_path / place / tool).write_text(f"#!/bin/sh\necho {place}\n")
            (tmp_path / place / tool).chmod(0o755)
    wheel = types.SimpleNamespace(
        __version__=dspk.__version__, path=lambda tool: tmp_path / "wheel" / tool
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSPK_COMPILER", "named/dspk-compile")
    monkeypatch.setitem(sys.modules, "dspk_compiler", wheel)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    return tmp_path


@pytest.mark.parametrize("tool", ["dspk-compile", "dspk-tune"])
def test_the_variable_comes_before_the_wheel_and_the_path(places, monkeypatch, tool):
    assert _compiler.run(tool, [], cwd="/").stdout == "named\n"
    monkeypatch.delenv("DSPK_COMPILER")
    assert _compiler.run(tool, []).stdout == "wheel\n"
    monkeypatch.setitem(sys.modules, "dspk_compiler", None)
    assert _compiler.run(tool, []).stdout == "path\n"
    (places / "path" / tool).unlink()
    with pytest.raises(FileNotFoundError, match=r"pip install 'dspk\[compiler\]'"):
        _compiler.run(tool, [])


def test_a_wheel_of_another_version_is_refused(places, monkeypatch):
    monkeypatch.delenv("DSPK_COMPILER")
    sys.modules["dspk_compiler"].__version__ = "0.0.1"
    with pytest.raises(RuntimeError, match=f"0.0.1.*=={dspk.__version__}"):
        _compiler.find("dspk-compile")


def test_a_new_compiler_has_a_new_identity(places):
    before = _compiler.identity()
    assert _compiler.identity() == before
    (places / "named/dspk-compile").write_text("#!/bin/sh\necho upgraded\n")
    assert _compiler.identity() != before
