"""The operators of dspk.Array, and its indexing by arrays."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from . import _native
from ._arrays import asarray
from ._computing import assign, compute
from ._dtypes import astype
from ._exchange import wrap
from ._indexing import compact, take
from ._native import Array
from ._shaping import matrix_transpose, moveaxis
from .linalg._matmul import matmul

# Of the array API standard.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

# By the name of the special method: the operation, and NumPy's function.
_COMPARISONS = {
    "eq": ("equal", np.equal),
    "ne": ("not_equal", np.not_equal),
    "lt": ("less", np.less),
    "le": ("less_equal", np.less_equal),
    "gt": ("greater", np.greater),
    "ge": ("greater_equal", np.greater_equal),
}
_ARITHMETIC = {
    "add": ("add", np.add),
    "sub": ("subtract", np.subtract),
    "mul": ("multiply", np.multiply),
    "truediv": ("divide", np.divide),
    "floordiv": ("floor_divide", np.floor_divide),
    "mod": ("remainder", np.remainder),
    "pow": ("pow", np.power),
    "and": ("bitwise_and", np.bitwise_and),
    "or": ("bitwise_or", np.bitwise_or),
    "xor": ("bitwise_xor", np.bitwise_xor),
    "lshift": ("bitwise_left_shift", np.left_shift),
    "rshift": ("bitwise_right_shift", np.right_shift),
}
_UNARY = {
    "neg": "negative",
    "pos": "positive",
    "abs": "abs",
    "invert": "bitwise_invert",
}
_OPERATIONS_OF_UFUNCS: dict[object, int] = {
    ufunc: _native.operations[name]
    for name, ufunc in (_COMPARISONS | _ARITHMETIC).values()
}

_try_computing = _native.try_computing


def _is_operand(other: object) -> bool:
    """Whether an operator takes it, or leaves the answer to it."""
    known = (int, float, complex, np.generic, list, tuple)
    return isinstance(other, known) or hasattr(other, "__dlpack__")


def _operator(code: int, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Array, other: Any) -> Any:
        operands = (other, self) if reflected else (self, other)
        result = _try_computing(code, *operands)
        if result is not None:
            return result
        return compute(code, operands) if _is_operand(other) else NotImplemented

    return method


def _update(code: int) -> Callable[..., Any]:
    def method(self: Array, other: Any) -> Any:
        if _native.try_computing_into(code, self, other, self):
            return self
        if not _is_operand(other):
            # Python would let `other` answer, and bind the name to that.
            raise TypeError(f"a {type(other).__name__} cannot change a dspk.Array")
        return compute(code, (self, other), self)

    return method


def _unary(code: int) -> Callable[..., Any]:
    return lambda self: _try_computing(code, self)


def _product(self: Array, other: Any) -> Any:
    return matmul(self, other) if _is_operand(other) else NotImplemented


def _reflected_product(self: Array, other: Any) -> Any:
    return matmul(other, self) if _is_operand(other) else NotImplemented


def _update_by_product(self: Array, other: Any) -> Array:
    product = matmul(self, other, device=self.device)
    if product.shape != self.shape:
        raise ValueError(f"@= gives the shape {product.shape}, not {self.shape}")
    compute(_native.operations["positive"], (product,), self)
    return self


def _is_foreign(operand: object) -> bool:
    is_array = isinstance(operand, np.generic) or hasattr(operand, "__dlpack__")
    return is_array and type(operand) is not Array


def _ufunc(
    self: Array, ufunc: np.ufunc, method: str, *inputs: Any, **named: Any
) -> Any:
    """NumPy's functions compute on the host, but for `numpy_array + x` and the like.

    NumPy and CuPy turn such an operator into a call of NumPy's function.
    """
    if method == "__call__" and not named and _is_foreign(inputs[0]):
        if ufunc is np.matmul:
            return matmul(*inputs)
        if ufunc in _OPERATIONS_OF_UFUNCS:
            return compute(_OPERATIONS_OF_UFUNCS[ufunc], inputs)
    written = (inputs[0],) if method == "at" else named.get("out", ())
    if any(type(each) is Array for each in written):
        raise TypeError(f"NumPy's {ufunc.__name__} cannot write to a dspk.Array")

    def on_host(value: Any) -> Any:
        return value.numpy() if type(value) is Array else value

    named = {name: on_host(value) for name, value in named.items()}
    return getattr(ufunc, method)(*map(on_host, inputs), **named)


def _namespace(self: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *API_VERSIONS):
        raise ValueError(f"dspk does not know version {api_version} of the standard")
    return sys.modules["dspk"]


def _to_device(self: Array, device: str, /, *, stream: None = None) -> Array:
    """The array on another device, or itself if it lies there."""
    if stream is not None:
        raise NotImplementedError("dspk's to_device supports only stream=None")
    return asarray(self, device=device)


def _split(array: Array, key: Any) -> tuple[Array, Array, int]:
    """A key's one array, the view that the rest of it takes, and the array's axis."""
    items = key if isinstance(key, tuple) else (key,)
    others = [
        place
        for place, item in enumerate(items)
        if not isinstance(item, slice) and item is not Ellipsis
    ]
    item = items[others[0]]
    if len(others) > 1 or not (isinstance(item, list) or hasattr(item, "__dlpack__")):
        raise IndexError(
            "a dspk.Array is indexed by integers, slices, None and ..., or else by "
            "one array of bool or of integers among slices"
        )
    index = wrap(np.zeros(0, int) if isinstance(item, list) and not item else item)[0]
    if index.dtype.kind not in "biu":
        raise IndexError(f"an array of {index.dtype} is no index")
    before, after = items[: others[0]], items[others[0] + 1 :]
    width = index.ndim if index.dtype == np.bool_ else 1
    view = array[(*before, *[slice(None)] * width, *after)]
    axis = view.ndim - width - len(after) if Ellipsis in before else len(before)
    if index.dtype == np.bool_ and index.shape != view.shape[axis : axis + width]:
        raise IndexError(f"a mask of shape {index.shape} does not fit {array.shape}")
    return index, view, axis


def _masked_first(view: Array, mask: Array, axis: int) -> Array:
    moved: Array = moveaxis(view, range(axis, axis + mask.ndim), range(mask.ndim))
    return moved


def _select(self: Array, key: Any) -> Any:
    index, view, axis = _split(self, key)
    if index.dtype == np.bool_:
        kept = compact(_masked_first(view, index, axis), index, device=self.device)
        return moveaxis(kept, 0, axis)
    try:
        return take(view, index, axis, device=self.device)
    except ValueError as error:
        raise IndexError(str(error)) from None


def _store(self: Array, key: Any, value: Any) -> None:
    target = self._view(key)
    if target is not None:
        return assign(target, value)
    mask, view, axis = _split(self, key)
    if mask.dtype != np.bool_:
        raise NotImplementedError(
            "dspk assigns through a mask, but not through integers"
        )
    if axis and (
        np.ndim(value) if isinstance(value, list | tuple) else getattr(value, "ndim", 0)
    ):
        values, rank = wrap(value)[0], view.ndim - mask.ndim + 1
        value = moveaxis(values[(None,) * (rank - values.ndim)], axis - rank, -rank)
    return assign(_masked_first(view, mask, axis), value, mask)


def _assignable(name: str) -> property:
    read = vars(Array)[name].fget
    return property(read, lambda self, value: assign(read(self), value))


def _refuse_deleting(self: Array, key: Any) -> None:
    raise ValueError("the elements of an array cannot be deleted")


_methods: dict[str, Any] = {
    "__array_namespace__": _namespace,
    "__array_ufunc__": _ufunc,
    "__delitem__": _refuse_deleting,
    "__imatmul__": _update_by_product,
    "__matmul__": _product,
    "__rmatmul__": _reflected_product,
    "__setitem__": _store,
    "_select": _select,
    "astype": astype,
    "imag": _assignable("imag"),
    "mT": property(matrix_transpose),
    "real": _assignable("real"),
    "to_device": _to_device,
}
for _name, (_operation, _) in (_COMPARISONS | _ARITHMETIC).items():
    _code = _native.operations[_operation]
    _methods[f"__{_name}__"] = _operator(_code)
    if _name in _ARITHMETIC:
        _methods[f"__r{_name}__"] = _operator(_code, reflected=True)
        _methods[f"__i{_name}__"] = _update(_code)
for _name, _operation in _UNARY.items():
    _methods[f"__{_name}__"] = _unary(_native.operations[_operation])
for _name, _method in _methods.items():
    setattr(Array, _name, _method)
