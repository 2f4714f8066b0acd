"""torch's Adam update without its Optimizer class, whose first use imports torch's compiler for 2 s."""

from collections.abc import Iterable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.optim.adam import adam

_FUSED_ADAM = partial(adam, weight_decay=0, beta1=0.9, eps=1e-8, amsgrad=False, maximize=False, fused=True)


class Adam:
    """Adam with no weight decay. A GPU can capture a step."""

    def __init__(self, parameters: Sequence[Tensor], beta2: float = 0.99) -> None:
        self._parameters, self._adam = list(parameters), partial(_FUSED_ADAM, beta2=beta2)
        self._means, self._squares = ([torch.zeros_like(tensor) for tensor in parameters] for _ in range(2))
        self._steps = [tensor.new_zeros(()) for tensor in parameters]

    @torch.no_grad()
    def step(self, gradients: Iterable[Tensor], rate: Tensor) -> None:
        state: tuple = (
            [gradient.contiguous() for gradient in gradients],
            self._means,
            self._squares,
            [],
            self._steps,
        )
        self._adam(self._parameters, *state, lr=rate, capturable=rate.is_cuda)


def compute_rates(peak_rate: float, step_count: int, device: torch.device) -> Tensor:
    """Each step's learning rate: a linear warmup for 10% of the steps, then linear decay."""
    steps = torch.arange(1, step_count + 1, dtype=torch.float64, device=device)
    factors = torch.minimum(steps / (0.1 * step_count), (step_count + 1 - steps) / (0.9 * step_count))
    return (peak_rate * factors.clamp(max=1)).float()
