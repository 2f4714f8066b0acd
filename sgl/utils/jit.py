"""Numba kernels, which release the GIL.

Numba's cache misses changes to a callee in another file, so a kernel calls only kernels of its own module.
Large arrays are allocated outside the kernels: NumPy requests huge pages and Numba does not, and each
allocation adds to the compilation time.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and cache the result on disk if possible."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # raised when no cache directory is writable
        compiled.enable_caching()
    return cast(Function, compiled)
