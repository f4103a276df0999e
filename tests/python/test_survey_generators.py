"""Every public call has a generator in the survey, whose tiny cases come out right."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2] / "bench"))

import dspk
from survey.answer import Answer
from survey.case import draw_case
from survey.draw import LEAST_ELEMENTS, CaseId
from survey.families import GENERATORS

CASES = 4

# The public calls that compute nothing on data, by the reason.
WITHOUT_DATA = {
    "makes or holds arrays": """
        Array asarray empty empty_like full full_like ones ones_like zeros
        zeros_like""",
    "gives a view": """
        broadcast_arrays broadcast_to expand_dims flip imag matrix_transpose moveaxis
        permute_dims real reshape squeeze""",
    "concerns types": """
        can_cast complex64 complex128 finfo float32 float64 iinfo int8 int16 int32
        int64 isdtype result_type uint8 uint16 uint32 uint64""",
    "concerns devices and settings": """
        DeviceInfo Event devices set_thread_limit set_tuning_mode synchronize
        thread_limit trim_memory tuning_mode""",
    "handles an author's own kernels": """
        In InOut Kernel Out Pack compile kernel load parallel scratch""",
    "reads files": "Probe Recording open read_probe",
    "designs a filter or a window, on the host": """
        signal.bessel signal.butter signal.cheby1 signal.firwin signal.get_window
        signal.iirnotch signal.savgol_coeffs""",
    "takes only a filter's coefficients": """
        signal.lfilter_zi signal.settling_length signal.sosfilt_zi""",
    "takes only sizes": """
        fft.fftfreq fft.next_fast_len fft.prev_fast_len fft.rfftfreq
        signal.correlation_lags""",
    "takes only the channels' positions": "linalg.nearest_channels",
}


def public_calls():
    """Exceptions, and the tuples that hold results, are no calls."""
    for module in (dspk, dspk.signal, dspk.fft, dspk.linalg, dspk.cluster):
        for name in module.__all__:
            member = getattr(module, name)
            is_record = inspect.isclass(member) and issubclass(
                member, Exception | tuple
            )
            if callable(member) and not is_record:
                yield f"{module.__name__}.{name}".removeprefix("dspk.")


def test_every_public_call_has_a_generator():
    calls = {*public_calls(), "abs", "all", "any", "pow", "round"}
    exempt = {name for names in WITHOUT_DATA.values() for name in names.split()}
    assert not exempt & GENERATORS.keys()
    assert calls - GENERATORS.keys() == exempt


@pytest.mark.filterwarnings("ignore::dspk.cluster.ConvergenceWarning")
@pytest.mark.parametrize("call", GENERATORS)
def test_tiny_cases_agree_with_the_reference(call):
    for index in range(CASES):
        name = CaseId(call, 0, index, 2 * LEAST_ELEMENTS)
        case = draw_case(name)
        inputs = [operand.view_on("cpu", operand.store()) for operand in case.inputs]
        answer = Answer(case, inputs)
        results = answer.fetch(case.call(*inputs), np.asarray)
        assert answer.error(results) <= answer.tolerance(results), (
            f"{name}: {case.text}"
        )
