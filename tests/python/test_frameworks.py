"""PyTorch's and CuPy's arrays: no copies, and work in the order of their streams."""

import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk
from capsules import READ_ONLY, Producer

X = np.arange(6 * 1000, dtype=np.float32).reshape(6, 1000)

# Each keeps a stream busy for many times a call's own time, so that a call out
# of order reads its input before that is written.
DELAY_CYCLES = 200_000_000
SPIN = """
extern "C" __global__ void spin(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}
"""


class Torch:
    def __init__(self, device):
        self.module = torch = pytest.importorskip("torch")
        if device != "cpu" and not torch.cuda.is_available():
            pytest.skip("PyTorch sees no GPU")
        self.device, self.kind = device, torch.Tensor

    def upload(self, array):
        return self.module.tensor(array, device=self.device)

    def download(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()

    def new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream(self.device))

    def delay(self):
        self.module.cuda._sleep(DELAY_CYCLES)

    def is_busy(self):
        return not self.module.cuda.current_stream().query()


class Cupy:
    def __init__(self, device):
        if device == "cpu":
            pytest.skip("CuPy has no arrays on the CPU")
        self.module = cupy = pytest.importorskip("cupy")
        self.device, self.kind = device, cupy.ndarray
        self.spin = cupy.RawKernel(SPIN, "spin")

    def upload(self, array):
        return self.module.array(array)

    def download(self, array):
        return array.get()

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def delay(self):
        self.spin((1,), (1,), (np.int64(DELAY_CYCLES),))

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done


@pytest.fixture(params=[Torch, Cupy])
def library(request, device):
    if device not in ("cpu", "cuda:0"):
        pytest.skip("this needs the CPU or the first CUDA GPU")
    return request.param(device)


@pytest.fixture
def gpu_library(library):
    """With every kernel of these tests loaded, since loading one waits."""
    if library.device == "cpu":
        pytest.skip("this needs a CUDA GPU")
    library.delay()
    x = library.upload(X)
    x += 1
    library.download(dspk.signal.fir(x, library.upload(np.float32([2]))) + 1)
    return library


def test_arrays_pass_without_a_copy(library):
    x = library.upload(X)[1:, 3::2].T
    array = dspk.asarray(x)
    assert (array._address, array.device) == (library.address(x), library.device)
    assert array.strides == X[1:, 3::2].T.strides
    assert library.address(library.module.from_dlpack(array)) == library.address(x)


def test_a_call_copies_neither_input_nor_result(library, monkeypatch):
    addresses, fir = [], dspk._native.fir

    def spy(stream, x, *rest):
        y = fir(stream, x, *rest)
        addresses.extend([x._address, y._address])
        return y

    monkeypatch.setattr(dspk._native, "fir", spy)
    x = library.upload(X)
    y = dspk.signal.fir(x, [2.0])
    assert isinstance(y, library.kind)
    assert addresses == [library.address(x), library.address(y)]
    assert_array_equal(library.download(y), 2 * X, strict=True)


def test_results_return_to_where_the_input_was(library):
    x = library.upload(X)
    for y in (
        dspk.signal.fir(x, [2], device="cpu"),
        dspk.signal.fir(x, [2], device="auto"),
    ):
        assert y.device == x.device
        assert_array_equal(library.download(y), 2 * X)


def test_types_are_converted(library):
    y = dspk.signal.fir(
        library.upload(X.astype(np.int32)), library.upload(np.float32([2]))
    )
    assert_array_equal(library.download(y), 2.0 * X.astype(float), strict=True)


def test_a_call_is_queued_on_the_callers_stream(gpu_library):
    library = gpu_library
    for _ in range(3):
        with library.new_stream():
            x, taps = library.upload(X), library.upload(np.float32([2]))
            # Fills both libraries' pools, since an allocation may wait.
            library.download(dspk.signal.fir(x, taps) + 1)
            library.delay()
            x += 1
            y = dspk.signal.fir(x, taps) + 1
            assert library.is_busy(), "the call waited for the GPU"
            assert_array_equal(library.download(y), 2 * X + 3)


def test_dspk_arrays_are_ordered_with_other_streams(gpu_library):
    library = gpu_library
    with library.new_stream():
        taps = library.upload(np.float32([1]))
        x = dspk.asarray(X, device=library.device)
        library.delay()
        taps += 1
        y = dspk.signal.fir(x, dspk.asarray(taps))
    with library.new_stream():
        assert_array_equal(library.download(library.module.from_dlpack(y)), 2 * X)


def test_any_producer_is_asked_to_order_its_work(gpu_library):
    library = gpu_library
    with library.new_stream():
        x = library.upload(X)
        library.delay()
        x += 1
        assert_array_equal(dspk.signal.fir(Producer(x), [2]), 2 * X + 2)


def test_what_only_one_library_has(library):
    x = library.upload(X)
    if isinstance(library, Cupy):
        y = dspk.signal.fir(x[::-1, ::-3], [2])
        assert_array_equal(y.get(), 2 * X[::-1, ::-3])
        return
    z = library.upload(1j * X)
    assert_array_equal(dspk.asarray(z.conj()), -1j * X)
    with pytest.raises(ValueError, match="detach"):
        dspk.signal.fir(x.requires_grad_(), [2])
    with pytest.raises(TypeError, match="16-bit"):
        dspk.signal.fir(x.detach().bfloat16(), [2])


def test_a_read_only_array_is_no_output(library):
    out = library.upload(np.zeros_like(X))
    with pytest.raises(ValueError, match="read-only"):
        dspk.take(library.upload(X), range(6), 0, out=Producer(out, flags=READ_ONLY))
    assert not library.download(out).any()
    dspk.take(library.upload(X), range(6), 0, out=Producer(out))
    dspk.synchronize(library.device)
    assert_array_equal(library.download(out), X)


def test_a_consumer_gets_the_copy_that_it_asks_for(library):
    array = dspk.asarray(X.copy(), device=library.device)
    for copy in (False, True):
        result = library.module.from_dlpack(array, copy=copy)
        assert (library.address(result) != array._address) == copy
        assert_array_equal(library.download(result), X)


def test_comparing_with_their_arrays_is_elementwise(library):
    x = library.upload(X)
    same = dspk.asarray(x) == library.upload(X.clip(max=100))
    assert_array_equal(same, X <= 100, strict=True)


def test_operators_take_their_arrays(library):
    x = library.upload(X)
    array = dspk.asarray(x, copy=True)
    array += x
    same = array == 2 * x
    assert (type(same), same.device) == (dspk.Array, array.device)
    assert dspk.all(same)
    assert_array_equal(library.download(dspk.subtract(x, array)), -X)
    dspk.multiply(array, 2, out=x)
    assert_array_equal(library.download(x), 4 * X)
    assert_array_equal(library.download(x - array), 2 * X)


@pytest.mark.parametrize("copy", [None, True])
@pytest.mark.parametrize("known", [False, True])
def test_a_consumers_stream_waits_for_the_result(gpu_library, known, copy):
    library = gpu_library
    consumer = library.new_stream()
    with consumer:
        if known:
            dspk.asarray(library.upload(X))
    with library.new_stream():
        x = library.upload(X)
        library.delay()
        x += 1
        y = dspk.signal.fir(dspk.asarray(x), [2])
    with consumer:
        result = library.module.from_dlpack(y, copy=copy)
        assert_array_equal(library.download(result), 2 * X + 2)


def test_lent_memory_is_not_reused_under_its_reader(gpu_library):
    library = gpu_library
    # The pool then holds no other block of this size.
    dspk.trim_memory(library.device)
    dspk.zeros(1, X.dtype, library.device)
    with library.new_stream():
        dspk.asarray(library.upload(X))
        lent = library.module.from_dlpack(dspk.asarray(X, device=library.device))
        # Fills the library's pool, since an allocation may wait.
        library.download(lent + 1)
        library.delay()
        total = lent + 1
        del lent
        dspk.zeros(X.shape, X.dtype, library.device)
        assert_array_equal(library.download(total), X + 1)


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture
def cupy(gpu_library):
    if not isinstance(gpu_library, Cupy):
        pytest.skip("PyTorch has no default stream for each thread")
    return gpu_library


def test_a_result_leaves_a_threads_default_stream(cupy):
    x, taps = cupy.upload(X), dspk.asarray(np.float32([2]), device=cupy.device)

    def produce():
        with cupy.module.cuda.Stream.ptds:
            cupy.delay()
            operator.iadd(x, 1)
            return dspk.signal.fir(dspk.asarray(x), taps)

    # The thread lives on, since its end might wait for its stream.
    with ThreadPoolExecutor(1) as pool:
        y = pool.submit(produce).result()
        assert_array_equal(y, 2 * X + 2)
    assert_array_equal(in_thread(y.numpy), 2 * X + 2)


def test_a_threads_default_stream_waits_as_a_consumer(cupy):
    with cupy.new_stream():
        x = cupy.upload(X)
        cupy.delay()
        x += 1
        y = dspk.signal.fir(dspk.asarray(x), [2])

    def consume():
        with cupy.module.cuda.Stream.ptds:
            return cupy.download(cupy.module.from_dlpack(y) + 1)

    assert_array_equal(in_thread(consume), 2 * X + 3)


@dspk.kernel
def blend(
    x: dspk.In["R", "T"], total: dspk.InOut["R", "T"], y: dspk.Out["R", "T"],
    large: dspk.Out["R", "T"], gain: float = 2.0,
):  # fmt: skip
    for r, t in dspk.parallel(*x.shape):
        y[r, t] = gain * x[r, t]
        large[r, t] = x[r, t] > 100
        total[r, t] += x[r, t]


def test_a_python_kernel_takes_and_returns_their_arrays(library):
    x, total = library.upload(X), library.upload(np.ones_like(X.T)).T
    y, large = blend(x, total)
    assert type(y) is type(large) is library.kind
    assert_array_equal(library.download(y), 2 * X, strict=True)
    assert_array_equal(library.download(large), X > 100, strict=True)
    assert blend(x, total, y, gain=3, device="cpu")[0] is y
    assert_array_equal(library.download(y), 3 * X)
    assert_array_equal(library.download(total), 1 + 2 * X)


def test_a_python_kernel_is_queued_on_the_callers_stream(gpu_library):
    library = gpu_library
    for _ in range(3):
        with library.new_stream():
            x, total = library.upload(X), library.upload(X)
            # Compiles it, and fills both libraries' pools.
            library.download(blend(x, total)[0] + 1)
            library.delay()
            x += 1
            y = blend(x, total)[0] + 1
            assert library.is_busy(), "the call waited for the GPU"
            assert_array_equal(library.download(y), 2 * X + 3)
            assert_array_equal(library.download(total), 3 * X + 1)


def test_odd_arrays_pass_through_a_python_kernel(library):
    for host in (X[:0], X[:1, :1]):
        y = blend(library.upload(host), library.upload(host))[0]
        y = blend(y, library.upload(host))[0]
        assert_array_equal(library.download(y), 4 * host, strict=True)
    with pytest.raises(TypeError, match="16"):
        blend(library.upload(X.astype(np.float16)), library.upload(X))
