"""Arrays on either device: NumPy arrays on the CPU, which then needs no torch, and tensors on a GPU.

Code that serves both uses the operators that they share, and takes functions from `get_namespace`.
"""

import sys
from functools import cache
from typing import Any

import numpy as np

type Array = Any
"""A NumPy array on the CPU, or a tensor on a GPU."""

_HASH_ROUNDS = (30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1)


def is_on_gpu(values: Any) -> bool:
    return getattr(values, "is_cuda", False) is True


def get_device(values: Any) -> str:
    return str(values.device) if is_on_gpu(values) else "cpu"


def get_namespace(array: Array) -> Any:
    """The module `numpy` or `torch`."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def to_numpy(values: Any) -> np.ndarray:
    """`np.asarray` that also accepts a torch tensor on any device."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def to_device(values: Any, device: str) -> Array:
    """`values` as an array of `device`, "cpu" or "cuda:N". They are copied only from another device."""
    if device == "cpu":
        return to_numpy(values)
    import torch

    # torch rejects negative strides, and warns about read-only arrays.
    values = values if torch.is_tensor(values) else np.require(values, requirements=["C", "W"])
    return torch.as_tensor(values, device=device).detach()


@cache
def get_constant(values: tuple[Any, ...], dtype: str, device: str) -> Array:
    """`values` as an array of `device`, which is uploaded once. Do not write to it."""
    return to_device(np.array(values, dtype), device)


def cast_array(array: Array, dtype: str, copy: bool = False) -> Array:
    xp = get_namespace(array)
    return array.astype(dtype, copy=copy) if xp is np else array.to(getattr(xp, dtype), copy=copy)


def create_full(like: Array, shape: int | tuple[int, ...], value: float, dtype: str) -> Array:
    """An array on the device of `like`, filled with `value`."""
    xp, shape = get_namespace(like), shape if isinstance(shape, tuple) else (shape,)
    return xp.full(shape, value, dtype=getattr(xp, dtype), device=like.device)


def create_range(like: Array, stop: int, dtype: str = "int32") -> Array:
    """0 to `stop` - 1, on the device of `like`."""
    xp = get_namespace(like)
    return xp.arange(stop, dtype=getattr(xp, dtype), device=like.device)


def find_nonzero(mask: Array) -> Array:
    """The indices at which `mask` is true. On a GPU, their number is read back, which synchronizes."""
    return get_namespace(mask).where(mask)[0]


def count_by_key(keys: Array, key_count: int, weights: Array | None = None) -> Array:
    """`bincount` for keys below `key_count`, with no synchronization. A GPU adds in any order."""
    if isinstance(keys, np.ndarray):
        return np.bincount(keys, weights, key_count)
    weights = create_full(keys, len(keys), 1, "int64") if weights is None else weights
    return weights.new_zeros(key_count).index_add_(0, keys, weights)


def hash_integers(keys: Array) -> Array:
    """SplitMix64's finalizer on int64 `keys`. Saved models depend on these values."""
    for shift, multiplier in _HASH_ROUNDS:
        keys = (keys ^ ((keys >> shift) & ((1 << 64 - shift) - 1))) * multiplier
    return keys
