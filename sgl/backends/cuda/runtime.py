"""Every call to the CUDA runtime: kernel launches, graph capture and device queries.

Callers name these functions through the module, so that the tests' emulated GPU can replace them.
"""

import os
import threading
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch

from sgl.utils import get_resource_directory

BLOCK_SIZE = 256
WARP_SIZE = 32
_BLOCKS_PER_MULTIPROCESSOR = 32
_MIN_CAPTURE_BYTES = 2**30

_capture_lock = threading.Lock()  # threads share each device's capture stream


class KernelSource(NamedTuple):
    """A file in kernels/, and the compiler options that define its macros."""

    filename: str
    options: tuple[str, ...] = ()

    def read_text(self) -> str:
        return (get_resource_directory("kernels") / self.filename).read_text(encoding="utf-8")


@cache
def _compile_kernel(source: KernelSource, name: str, device_index: int) -> Any:
    import cupy

    return cupy.RawModule(code=source.read_text(), options=("--std=c++17", *source.options)).get_function(
        name
    )


def launch_kernel(source: KernelSource, name: str, block_count: int, arguments: list[Any]) -> None:
    """Launch kernel `name` on torch's current stream, with no copy and no synchronization.

    `arguments` are contiguous tensors, NumPy scalars, and None for a null pointer. The first is a tensor, and
    selects the device.
    """
    import cupy

    device = arguments[0].device
    with torch.cuda.device(device), cupy.cuda.Device(device.index):
        # Only recent torch streams implement the CUDA stream protocol.
        stream = SimpleNamespace(__cuda_stream__=lambda: (0, torch.cuda.current_stream().cuda_stream))
        with cupy.cuda.Stream.from_external(stream):
            kernel = _compile_kernel(source, name, device.index)
            kernel((block_count,), (BLOCK_SIZE,), tuple(map(convert_argument, arguments)))


def convert_argument(argument: Any) -> np.generic:
    """A kernel argument as the NumPy scalar that is passed by value. A tensor becomes its address."""
    if torch.is_tensor(argument):
        assert argument.is_contiguous()
        return np.uint64(argument.data_ptr())
    return np.uint64(0) if argument is None else argument


def count_blocks(thread_count: int, device: torch.device) -> int:
    """The grid of a kernel that loops over `thread_count` threads' work: at most a few waves of blocks."""
    return max(
        1, min(-(-thread_count // BLOCK_SIZE), get_multiprocessor_count(device) * _BLOCKS_PER_MULTIPROCESSOR)
    )


def get_multiprocessor_count(device: torch.device) -> int:
    return torch.cuda.get_device_properties(device).multi_processor_count


def get_free_bytes(device: torch.device | str) -> int:
    """The memory that torch can still allocate: the driver's free memory, and torch's unused cache."""
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


@cache
def _get_capture_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)  # one for each device, because cuBLAS keeps a workspace for each stream


def capture_graph(function: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Run `function` once, which also warms up its libraries, and return a function that replays its kernels.

    `function` must not synchronize, and must take whatever varies between calls from tensors that persist.
    """
    if os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING"):  # sanitizers set it, and capture needs the cache
        function()
        return function
    graph, stream = torch.cuda.CUDAGraph(), _get_capture_stream(device)
    with _capture_lock, torch.cuda.device(device):
        if torch.cuda.mem_get_info()[0] < _MIN_CAPTURE_BYTES:  # a capture cannot reclaim cached blocks
            torch.cuda.empty_cache()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function()
            # The torch.cuda.graph context manager would also synchronize and empty the allocator's cache.
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                function()
            finally:
                graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)
    return graph.replay
