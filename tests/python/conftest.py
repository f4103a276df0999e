"""The fixtures `device`, `check` and `rng`, and the dealing of tests to runs."""

import functools
import os
import tempfile
import zlib

import numpy as np
import pytest

pytest.register_assert_rewrite("checking")

# The user's timings must not steer the tests, nor the tests add to them.
_cache = tempfile.TemporaryDirectory(prefix="dspk-test-")
os.environ.setdefault("DSPK_CACHE_DIR", _cache.name)
os.environ.setdefault("DSPK_TUNE", "off")

# Nearly all of lavapipe's time goes to compiling shaders. Mesa's cache does not
# tell vector widths apart, so each has its own.
if _width := os.environ.get("LP_NATIVE_VECTOR_WIDTH"):
    _shaders = os.path.expanduser(f"~/.cache/dspk-test-shaders-{_width}")
    os.environ.update(MESA_SHADER_CACHE_DIR=_shaders, MESA_SHADER_CACHE_DISABLE="false")
os.environ.setdefault("GALLIVM_PERF", "nopt")

import checking
import dspk
import kernel_coverage
from dspk import _native
from dspk._devices import stream_of

CLASSES = ("cpu", "software", "hardware")


def pytest_addoption(parser):
    parser.addoption(
        "--devices",
        default=",".join(CLASSES),
        help="names of devices, or the classes cpu, software and hardware; "
        "tests that take no device run with cpu",
    )
    parser.addoption("--shard", default="1/1", help="run only part I/N of the files")
    parser.addoption(
        "--subgroups-only",
        action="store_true",
        help="run only the tests marked `subgroups`, unless DSPK_TEST_THOROUGH is set",
    )


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "subgroups: short, and run at every subgroup size of lavapipe"
    )
    config.addinivalue_line("markers", "quick: run by `tools/dev test --quick`")
    # Most recordings here are that short.
    config.addinivalue_line("filterwarnings", "ignore:.*too few were found to cluster")


def _class_of(info):
    return "cpu" if info.name == "cpu" else "software" if info.software else "hardware"


@functools.cache
def _devices(option):
    wanted = set(option.split(","))
    if wanted == {"cpu"}:
        return ["cpu"]
    found = dspk.devices()
    if missing := wanted - set(CLASSES) - {info.name for info in found}:
        raise pytest.UsageError(f"there is no device {missing.pop()}")
    return [info.name for info in found if wanted & {info.name, _class_of(info)}]


@functools.cache
def _variants(device):
    return _native.library_variants(stream_of(device))


def _shard(config):
    return [int(number) for number in config.getoption("shard").split("/")]


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        devices = _devices(metafunc.config.getoption("devices"))
        metafunc.parametrize("device", devices, indirect=True)


def pytest_collection_modifyitems(config, items):
    index, count = _shard(config)
    # A file's tests share kernels, which each process must compile anew.
    files = sorted({item.path for item in items})[index - 1 :: count]
    with_cpu = "cpu" in config.getoption("devices").split(",")
    few = config.getoption("subgroups_only") and not os.environ.get(
        "DSPK_TEST_THOROUGH"
    )
    items[:] = [
        item
        for item in items
        if item.path in files
        and (with_cpu or "device" in item.fixturenames)
        and (not few or item.get_closest_marker("subgroups"))
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except NotImplementedError as error:
        if "silently ends a thread's loops" in str(error):
            pytest.skip("this lavapipe is too old for loops that the data count")
        raise


def pytest_sessionfinish(session, exitstatus):
    config = session.config
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and (
        _shard(config) != [1, 1] or config.getoption("subgroups_only")
    ):
        session.exitstatus = pytest.ExitCode.OK
    if config.getoption("markexpr"):
        # A selection says nothing about which kernels the tests reach.
        return
    devices = {
        device: {"built": _variants(device), "launched": [*checking.launched[device]]}
        for device in _devices(config.getoption("devices"))
    }
    run = config.getoption("devices") + os.environ.get("DSPK_TEST_SUBGROUP_SIZE", "")
    kernel_coverage.save(run, _shard(config), devices)


@pytest.fixture
def device(request):
    """The name of each device present, in turn."""
    if not _variants(request.param):
        pytest.skip(f"the library was built without a target for {request.param}")
    return request.param


@pytest.fixture
def check(device):
    """checking.check on each device. `pytest -rP` shows the worst errors."""

    def run(*arguments, **options):
        error = checking.check(device, *arguments, **options)
        print(f"relative error {error:.2g}")
        return error

    return run


@pytest.fixture
def rng(request):
    """Random numbers that depend only on the test function's name."""
    return np.random.default_rng(zlib.crc32(request.node.originalname.encode()))
