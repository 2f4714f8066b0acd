"""A CUDA device on any machine: tensors that report "cuda:0", and keep their data in host memory.

As on a GPU, an operation that mixes devices fails, and a captured graph replays the recorded operations on
the recorded buffers. Unlike a GPU, it counts transfers and synchronizations.
"""

from collections import Counter
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import (
    TorchDispatchMode,
    _disable_current_modes,
    return_and_correct_aliasing,
)
from torch.utils._pytree import tree_leaves, tree_map

from sgl.utils import get_constant
from tests.backends import emulator

DEVICE = torch.device("cuda:0")
_DISPATCH_DEVICE = torch.device("meta")  # what torch's C++ code sees: autograd on "cuda" would need a driver
_RUNTIME = "sgl.backends.cuda.runtime"
_INDEXING_OPERATIONS = {"index", "index_put", "index_put_", "_index_put_impl_"}
# On a GPU these read a result's size, a value or an error flag back from the device.
_SYNCHRONIZING_OPERATIONS = {
    *(
        "_local_scalar_dense",
        "nonzero",
        "masked_select",
        "bincount",
        "equal",
        "allclose",
        "isin",
        "is_nonzero",
    ),
    *("_unique2", "unique_consecutive", "unique_dim", "_linalg_check_errors", "_linalg_eigh"),
}


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cuda, is_meta = DEVICE, True, False

    def __new__(cls, host):
        layout = {"strides": host.stride(), "storage_offset": host.storage_offset(), "dtype": host.dtype}
        with torch.inference_mode(False):
            tensor = torch.Tensor._make_wrapper_subclass(cls, host.shape, device=_DISPATCH_DEVICE, **layout)
        tensor.host = host
        return tensor

    def __repr__(self):
        return f"DeviceTensor({self.host})"

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        raise RuntimeError("a device tensor was used outside `emulate_gpu`, or on another thread")


def _unwrap(value):
    return value.host if isinstance(value, DeviceTensor) else value


def _is_host_array(value):
    return torch.is_tensor(value) and not isinstance(value, DeviceTensor) and value.ndim > 0


def _is_cuda(device):
    return isinstance(device, str | torch.device) and str(device).startswith(("cuda", "meta"))


class EmulatedGpu(TorchDispatchMode):
    """`events` counts "uploads", "downloads", "synchronizations" and "operations", and each one's bytes."""

    def __init__(self):
        super().__init__()
        self.events, self._recording = Counter(), None

    def record_event(self, name, tensor=None):
        assert self._recording is None, f"{name} are not permitted during graph capture"
        self.events[name] += 1
        if tensor is not None:
            self.events[f"bytes of {name}"] += tensor.numel() * tensor.element_size()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.overloadpacket.__name__
        leaves = tree_leaves((arguments, options))
        reads_device = any(isinstance(leaf, DeviceTensor) for leaf in leaves)
        if not reads_device and not _is_cuda(options.get("device")):
            return function(*arguments, **options)
        if function._can_decompose():  # autograd decomposes these, except in inference mode
            with self:
                return function.decompose(*arguments, **options)
        is_on_device = _is_cuda(options["device"]) if options.get("device") else reads_device
        self._count_events(name, arguments, leaves, is_on_device)
        host_arguments, host_options = tree_map(_unwrap, (arguments, options))
        if options.get("device"):
            host_options["device"] = "cpu"
        if self._recording is not None and function._schema.is_mutable:
            self._save_mutable_arguments(function._schema, host_arguments, host_options)
        result = function(*host_arguments, **host_options)
        if not function.is_view:
            self._record_operation(partial(function, *host_arguments, **host_options), result)
        if function._schema.is_mutable and torch.Tag.inplace_view not in function.tags:
            originals = {id(_unwrap(leaf)): leaf for leaf in leaves}
            return tree_map(lambda value: originals.get(id(value), value), result)
        if not is_on_device:
            return result
        result = tree_map(lambda value: DeviceTensor(value) if torch.is_tensor(value) else value, result)
        return (
            return_and_correct_aliasing(function, arguments, options, result) if name[-1] == "_" else result
        )

    def _count_events(self, name, arguments, leaves, is_on_device):
        if name in ("_to_copy", "copy_"):
            source = arguments[name == "copy_"]
            is_to_device = is_on_device if name == "_to_copy" else isinstance(arguments[0], DeviceTensor)
            if is_to_device != isinstance(source, DeviceTensor):
                self.record_event("uploads" if is_to_device else "downloads", source)
        elif name in _INDEXING_OPERATIONS and isinstance(arguments[0], DeviceTensor):
            indices, values = [index for index in arguments[1] if index is not None], arguments[2:3]
            has_mask = any(index.dtype == torch.bool for index in indices)
            is_fill = has_mask and len(indices) == 1 and values and values[0].device.type == "cpu"
            assert not any(map(_is_host_array, values)), f"{name} mixes devices"
            for tensor in [*indices, *([] if is_fill else values)]:
                if not isinstance(tensor, DeviceTensor):
                    self.record_event("uploads", tensor)
            if has_mask and not is_fill:
                self.record_event("synchronizations")
        elif not name.endswith("_like"):
            assert not any(map(_is_host_array, leaves)), f"{name} mixes devices"
            if name in _SYNCHRONIZING_OPERATIONS or (name == "repeat_interleave" and len(leaves) == 1):
                self.record_event("synchronizations")

    def _save_mutable_arguments(self, schema, arguments, options):
        for index, argument in enumerate(schema.arguments):
            if argument.alias_info and argument.alias_info.is_write:
                value = arguments[index] if index < len(arguments) else options[argument.name]
                self._overwritten += [(tensor, tensor.clone()) for tensor in tree_leaves(value)]

    def _record_operation(self, operation, result):
        self.events["operations"] += 1
        if self._recording is not None:
            self._recording.append((operation, result))

    def launch(self, source, name, block_count, arguments):
        assert all(isinstance(item, DeviceTensor) for item in arguments if torch.is_tensor(item))
        with _disable_current_modes():
            operation = partial(emulator.launch, source, name, block_count, list(map(_unwrap, arguments)))
            self._record_operation(operation, operation())

    def capture_graph(self, function, device):
        """As with CUDA, one call is a warm-up, and the recorded one leaves existing tensors unchanged."""
        function()
        self._recording, self._overwritten = (operations := []), []
        try:
            function()
        finally:
            self._recording = None
        with _disable_current_modes(), torch.inference_mode():
            for tensor, value in reversed(self._overwritten):
                tensor.copy_(value)

        def replay():
            self.events["replays"] += 1
            with _disable_current_modes(), torch.inference_mode():
                for operation, buffers in operations:
                    for buffer, value in zip(tree_leaves(buffers), tree_leaves(operation()), strict=True):
                        if torch.is_tensor(buffer) and buffer is not value:
                            buffer.copy_(value)

        return replay


class _HostConstructors(TorchFunctionMode):
    """Reroutes the calls that would copy host data to the device without going through the dispatcher."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function is torch.device:
            return function(*arguments)
        arguments = [_DISPATCH_DEVICE if _is_cuda(value) else value for value in arguments]
        options = {
            key: _DISPATCH_DEVICE if _is_cuda(value) else value for key, value in (options or {}).items()
        }
        if function is torch.Tensor.cuda:
            return arguments[0].to(_DISPATCH_DEVICE)
        if function is torch.Tensor.new_tensor and arguments[0].is_cuda:
            return torch.tensor(arguments[1], dtype=options.get("dtype", arguments[0].dtype)).to(
                _DISPATCH_DEVICE
            )
        is_constructor = function in (torch.tensor, torch.as_tensor, torch.asarray)
        if is_constructor and _is_cuda(options.get("device")) and not torch.is_tensor(arguments[0]):
            return function(*arguments, **options | {"device": "cpu"}).to(_DISPATCH_DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and arguments[0].is_cuda:
            tensor, key, *values = arguments
            convert = lambda item: torch.as_tensor(item) if isinstance(item, np.ndarray | list) else item  # noqa: E731
            arguments = tensor, tuple(map(convert, key)) if isinstance(key, tuple) else convert(key), *values
        return function(*arguments, **options)


@contextmanager
def emulate_gpu(free_bytes=2**34):
    """Within the block, "cuda" is the `EmulatedGpu` that this yields."""
    gpu, generator_class = EmulatedGpu(), torch.Generator

    class HostGenerator(generator_class):
        def __new__(cls, device="cpu"):
            return generator_class()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.cuda.current_device", lambda: 0)
        patch.setattr("torch.Generator", HostGenerator)
        patch.setattr("sgl.backends.probe.diagnose_device", lambda device: None)
        patch.setattr(f"{_RUNTIME}.launch_kernel", gpu.launch)
        patch.setattr(f"{_RUNTIME}.capture_graph", gpu.capture_graph)
        patch.setattr(f"{_RUNTIME}.get_free_bytes", lambda device: free_bytes)
        patch.setattr(f"{_RUNTIME}.get_multiprocessor_count", lambda device: 1)
        patch.setattr(f"{_RUNTIME}._BLOCKS_PER_MULTIPROCESSOR", 3)  # so that the kernels' grids loop
        get_constant.cache_clear()
        with _HostConstructors(), gpu:
            try:
                yield gpu
            finally:
                get_constant.cache_clear()


@contextmanager
def use_backend(name):
    """Yields the resolved device of "cpu", "emulated" or "cuda". Emulation serves only this thread."""
    with emulate_gpu() if name == "emulated" else nullcontext():
        yield "cpu" if name == "cpu" else "cuda:0"
