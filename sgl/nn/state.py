"""Conversion between modules and NumPy arrays, and seeded initialization."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch


def export_arrays(module: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in module.state_dict().items()}


def load_arrays(module: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Assign float32 `arrays` to `module`, which may be on the meta device to avoid allocating its shapes."""
    floats = {name: array.astype(np.float32, casting="equiv") for name, array in arrays.items()}
    module.load_state_dict({name: torch.tensor(array) for name, array in floats.items()}, assign=True)


@contextmanager
def fork_seeded_rng(seed: int) -> Iterator[None]:
    """Within the block, create tensors on the CPU from `seed`. The caller's RNG state is restored after."""
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(int(seed))
        yield
