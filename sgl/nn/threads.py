"""Temporary limits on torch's thread count."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

_MULTIPLICATIONS_PER_THREAD = 8_000_000


@contextmanager
def limit_threads(max_threads: int) -> Iterator[None]:
    """Cap torch's threads within the block. Rounding depends on their count, so 1 is reproducible."""
    previous_count = torch.get_num_threads()
    if previous_count <= max_threads:  # as in pool threads, which must not set new threads' initial count
        yield
        return
    torch.set_num_threads(max_threads)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)


def limit_threads_for(
    module: torch.nn.Module, batch_size: int, minimum: int = 1
) -> AbstractContextManager[None]:
    """Cap torch's threads in proportion to the cost of a pass of `batch_size` rows through `module`.

    Threads synchronize after every operation. For small operations that gains nothing, and on a loaded
    machine it costs several times the computation.
    """
    multiplications = batch_size * sum(parameter.numel() for parameter in module.parameters())
    return limit_threads(max(minimum, 1 + multiplications // _MULTIPLICATIONS_PER_THREAD))
