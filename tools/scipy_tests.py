"""Runs SciPy's installed tests of signal and fft with dspk's functions in place.

A test counts if it calls dspk, and passes even where the wording of an error or a
warning differs. SciPy's functions still call each other, so those that a test uses
as its reference stay independent. Other options go to pytest, and a file may be
named alone, as in `test_upfirdn.py::TestUpfirdn -k modes`.

As with scipy.test(), those marked slow run only with `-m ""`. They are nearly all one
test of oaconvolve at 10 000 pairs of lengths, which would hide every failure.

With --accel, all of them run under dspk.accel instead, which takes the calls where it
is `faster`, or `always` if it can. Wording then counts, and only listed tests may fail.
"""

import argparse
import dataclasses
import functools
import linecache
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
import scipy.fft
import scipy.signal

import dspk.accel
import dspk.fft
import dspk.signal
from dspk.accel._dispatch import Gate
from dspk.accel._settings import When

PACKAGES = {scipy.signal: dspk.signal, scipy.fft: dspk.fft}
# The share of the tests that must pass.
TARGET = 0.9
# Causes that show in many messages, by a pattern for the message or the test's name.
CAUSES = {
    "long doubles are refused": r"float128|complex256|longdouble",
    "object arrays are refused": r"\bobject\b(?! (has|is|of|cannot))|Decimal",
    "scipy.fft.set_backend does not apply": r"test_backend\.py",
}
# The tests that may fail under dspk.accel, since they demand SciPy's last digits.
EQUAL_BITS = (
    "test_basic.py::TestFFT::test_array_like",
    "test_basic.py::test_fft_with_order",
    "test_fir_filter_design.py::TestMinimumPhase::test_nyquist",
    "test_real_transforms.py::test_array_like",
    "test_spectral.py::TestCSD::test_short_data",
    "test_spectral.py::TestPeriodogram::test_window_external",
    "test_spectral.py::TestSTFT::test_roundtrip_float32",
    "test_spectral.py::TestSTFT::test_roundtrip_scaling",
    "test_spectral.py::TestWelch::test_short_data",
)

Function = Callable[..., Any]


@dataclasses.dataclass
class Outcome:
    """What became of one test."""

    name: str
    called: list[str] = dataclasses.field(default_factory=list)
    skipped: bool = False
    error: str | None = None
    place: str = ""

    def cause(self) -> str:
        for cause, pattern in CAUSES.items():
            if re.search(pattern, f"{self.name} {self.error}"):
                return cause
        error = (self.error or "").partition("\n")[0].strip()
        return re.sub(r"(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?", "#", error)[:110]


def shared_names() -> set[str]:
    return {
        name
        for theirs, ours in PACKAGES.items()
        for name in set(theirs.__all__) & set(ours.__all__)
    }


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def mentions(test: pytest.Function) -> set[str]:
    """The names that a test uses, directly or through the helpers of its file."""
    parameters = test.callspec.params.values() if hasattr(test, "callspec") else ()
    names = {getattr(value, "__name__", "") for value in parameters}
    names.update(re.findall(r"\w+", test.name))
    pending: list[Any] = [test.function, getattr(test.cls, "setup_method", None)]
    while pending:
        helper = pending.pop()
        if not getattr(helper, "__module__", "").count(".tests."):
            continue
        if isinstance(helper, type):
            pending += vars(helper).values()
        elif hasattr(helper, "__code__"):
            for name in set(names_in(helper.__code__)) - names:
                names.add(name)
                pending += [getattr(test.cls, name, None), helper.__globals__.get(name)]
    return names


class Recorder:
    """A pytest plugin that records each test's outcome."""

    def __init__(self, only: set[str]) -> None:
        self.only = only
        self.outcomes: list[Outcome] = []
        self.running: Outcome | None = None

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        if self.only:
            items[:] = [test for test in items if self.only & mentions(test)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self.running = Outcome(f"{item.path.name}::{item.nodeid.partition('::')[2]}")
        try:
            return (yield)
        finally:
            self.outcomes.append(self.running)
            self.running = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        assert self.running
        self.running.skipped |= report.skipped
        if report.failed and call.excinfo:
            source = ""
            for frame in call.excinfo.traceback:
                if Path(frame.path).name.startswith("test_"):
                    self.running.place = f"line {frame.lineno + 1}"
                    source = linecache.getline(str(frame.path), frame.lineno + 1)
            # A plain assertion has no message but its source.
            message = str(call.excinfo.value).strip() or source.strip()
            self.running.error = f"{call.excinfo.typename}: {message}"
        return report

    def counted(self) -> list[Outcome]:
        wanted = self.only or shared_names()
        return [o for o in self.outcomes if wanted & set(o.called) and not o.skipped]


class Substitution(Recorder):
    """Puts dspk's functions in the place of SciPy's."""

    def stand_in(self, name: str, theirs: Function, ours: Function) -> Function:
        @functools.wraps(theirs)
        def call(*arguments: Any, **options: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if not self.running or re.match(r"scipy\.(?!.*\btests\.)", caller):
                return theirs(*arguments, **options)
            if not self.running.error:
                self.running.called.append(name)
            return ours(*arguments, **options)

        return call

    def pytest_configure(self) -> None:
        # SciPy's marks look a function up in this table.
        from scipy._lib._array_api import xp_capabilities_table as capabilities

        for theirs, ours in PACKAGES.items():
            modules = [
                module
                for path, module in sys.modules.items()
                if f"{path}.".startswith(f"{theirs.__name__}.")
            ]
            for name in shared_names() & set(ours.__all__):
                for module in modules:
                    if callable(original := vars(module).get(name)):
                        call = self.stand_in(name, original, getattr(ours, name))
                        setattr(module, name, call)
                        if original in capabilities:
                            capabilities[call] = capabilities[original]

        def any_wording(expect: Function) -> Function:
            return lambda *given, match=None, **options: expect(*given, **options)

        for name in ("raises", "warns"):
            setattr(pytest, name, any_wording(getattr(pytest, name)))


class Acceleration(Recorder):
    """Installs dspk.accel. A test that fails without it too does not count."""

    def __init__(self, only: set[str], when: When) -> None:
        super().__init__(only)
        self.when = when

    def pytest_configure(self) -> None:
        attempt = Gate._attempt

        # A profile would add frames, which the tests of warnings see.
        def recorded(gate: Gate, arguments: dict[str, Any]) -> tuple[Any, str, str]:
            result = attempt(gate, arguments)
            if self.running and result[0] is not NotImplemented:
                self.running.called.append(gate.route.function)
            return result

        Gate._attempt = recorded  # type: ignore[assignment,method-assign]
        dspk.accel.install(when=self.when)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except (Exception, pytest.fail.Exception):
            dspk.accel.uninstall()
            try:
                item.runtest()
            except (Exception, pytest.fail.Exception):
                pytest.skip("it fails without dspk.accel too")
            finally:
                dspk.accel.install(when=self.when)
            raise

    def counted(self) -> list[Outcome]:
        for outcome in self.outcomes:
            if outcome.error and not outcome.called:
                outcome.called.append("nothing")
        return [o for o in self.outcomes if o.called and not o.skipped]


def report(outcomes: list[Outcome], details: bool) -> float:
    """Prints the failures, and returns the share of the tests that pass."""
    failures = [outcome for outcome in outcomes if outcome.error]
    causes = defaultdict(list)
    for failure in failures:
        causes[failure.cause()].append(failure)

    print("\nFailures by cause, with the function that each test called last:")
    for cause, tests in sorted(causes.items(), key=lambda entry: -len(entry[1])):
        functions = Counter(test.called[-1] for test in tests).most_common()
        listing = ", ".join(f"{name} {count}" for name, count in functions)
        print(f"{len(tests):5}  {cause}  [{listing}]")
        for test in tests if details else ():
            message = " ".join((test.error or "").split())[:200]
            print(f"         {test.name}, {test.place}: {message}")

    print("\nFailures by function, of the tests that called it last:")
    totals = Counter(outcome.called[-1] for outcome in outcomes)
    for name, count in Counter(test.called[-1] for test in failures).most_common():
        print(f"{count:5} of {totals[name]:4}  {name}")

    passed = len(outcomes) - len(failures)
    share = passed / max(len(outcomes), 1)
    print(f"\n{passed} of the {len(outcomes)} tests that reach dspk pass: {share:.1%}")
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", metavar="NAME,...", help="the functions to test")
    parser.add_argument("--details", action="store_true", help="name each failure")
    parser.add_argument("--accel", choices=("faster", "always"), help="test dspk.accel")
    options, rest = parser.parse_known_args()
    only = set(options.only.split(",")) if options.only else set()
    if unknown := only - shared_names():
        parser.error(f"dspk and SciPy do not share {', '.join(sorted(unknown))}")

    root = Path(scipy.__file__).parent
    files = [
        file
        for package in PACKAGES
        for file in sorted(Path(package.__file__).parent.glob("tests/test_*.py"))
    ]
    paths = {file.name: str(file.parent) for file in files}
    named = [word for word in rest if word.partition("::")[0] in paths]
    tests = [f"{paths[word.partition('::')[0]]}/{word}" for word in named]
    if not tests:
        names = only or ([r"\w+"] if options.accel else shared_names())
        wanted = re.compile(rf"\b({'|'.join(names)})\b")
        tests = [str(file) for file in files if wanted.search(file.read_text())]

    plugin = Acceleration(only, options.accel) if options.accel else Substitution(only)
    # Tracebacks with source, and rewritten assertions, would double the time.
    quick = ["--tb=native", "--assert=plain", "--no-summary", "-pno:cacheprovider"]
    settings = ["-q", "-mnot slow", "-c/dev/null", f"--rootdir={root}", *quick]
    others = [word for word in rest if word not in named]
    status = pytest.main([*settings, *others, *tests], [plugin])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return status
    share = report(plugin.counted(), options.details)
    if not options.accel:
        return share < TARGET
    failed = {o.name.partition("[")[0] for o in plugin.counted() if o.error}
    for name in sorted(failed - set(EQUAL_BITS)):
        print(f"{name} fails only under dspk.accel, and is not listed")
    return not failed <= set(EQUAL_BITS)


if __name__ == "__main__":
    sys.exit(main())
