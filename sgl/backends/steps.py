"""The training loop of every network: eager on the CPU, and a replayed CUDA graph on a GPU."""

from collections.abc import Callable
from functools import partial

from torch import Tensor

from sgl.backends.cuda import runtime


class StepRunner:
    """Runs training steps in blocks of `block_size`, and keeps the graph that it captured between calls."""

    def __init__(self, block_size: int) -> None:
        self._block_size = block_size
        self._captured: tuple[list[Tensor], Callable[[], None]] | None = None

    def run_steps(self, run_block: Callable[..., None], *inputs: Tensor) -> None:
        """Take one step for each row of `inputs`.

        Args:
            run_block: Updates a network in place, given a block of rows of each input. It must be the same
                in every call. A GPU replays the kernels of its first block, so nothing else may vary: it must
                not read a tensor's value, draw random numbers or rebind a tensor.
            inputs: What varies between steps, such as batch indices and learning rates.
        """
        for start in range(0, len(inputs[0]), self._block_size):
            block = [tensor[start : start + self._block_size] for tensor in inputs]
            if not block[0].is_cuda or len(block[0]) < self._block_size:
                run_block(*block)
            elif self._captured is None:
                buffers = [tensor.clone() for tensor in block]
                self._captured = buffers, runtime.capture_graph(partial(run_block, *buffers), block[0].device)
            else:
                buffers, replay = self._captured
                for buffer, tensor in zip(buffers, block, strict=True):
                    buffer.copy_(tensor)
                replay()
