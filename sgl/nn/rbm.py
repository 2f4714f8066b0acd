"""Restricted Boltzmann machines, batched over samples and over models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, pad

from sgl.backends import StepRunner
from sgl.nn.threads import limit_threads_for
from sgl.utils import SglError, iterate_chunks, validate_integer

_SATURATING_WEIGHT = 1e4  # between the two bias units, so that no other input can turn either off
_INITIAL_STD = 0.1
_WARM_START_SCALE = 2.0
_BLOCK_STEPS = 16  # batches that are gathered at once, and steps in one captured graph
_MAX_SHUFFLED_ROWS = 2**22  # over the epochs whose order is drawn at once
_NOISE_OFFSET_COUNT = 2**15
_ALIGNMENT = 8
_MEMBERS_PER_THREAD = 8
_VALIDATION_ROWS = 4096
_MAX_WEIGHT = 1e3


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of `RBM.fit`.

    Args:
        epochs: The number of passes over the data.
        batch_size: The number of rows in each update.
        rate: The learning rate. Like `momentum` and `weight_decay`, one number or one for each member.
        momentum: The fraction of the previous update that is kept, in [0, 1).
        weight_decay: The L2 penalty on the weights. Biases have none.
        k: The number of Gibbs steps in each update.
        persistent: Keep the chains between updates (PCD), instead of restarting them at the data.
        seed: Seeds the row order and the noise offsets, which the members share.
    """

    epochs: int = 10
    batch_size: int = 64
    rate: float | Sequence[float] = 0.05
    momentum: float | Sequence[float] = 0.9
    weight_decay: float | Sequence[float] = 1e-4
    k: int = 1
    persistent: bool = False
    seed: int = 0


class RBM(torch.nn.Module):
    """A stack of Bernoulli RBMs of one shape. Inputs are probabilities, in [0, 1].

    Methods take [rows, units] or [members, rows, units], and return a leading axis of members. Each layer has
    an extra bias unit that is always on, so `joint` holds weights and biases and one product updates all.

    Args:
        visible: The number of visible units.
        hidden: The number of hidden units.
        seeds: One seed for each member, for its initial weights and its sampling noise.

    Raises:
        SglError: `visible` or `hidden` is not an integer from 1 to 65,536, or `seeds` is empty.
    """

    def __init__(self, visible: int, hidden: int, seeds: Sequence[int] = (0,)) -> None:
        super().__init__()
        validate_integer("visible", visible, maximum=2**16)
        validate_integer("hidden", hidden, maximum=2**16)
        validate_integer("members", len(seeds))
        self.seeds = [int(seed) for seed in seeds]
        rngs = map(_create_rng, self.seeds)
        draws = [torch.randn(visible, hidden, generator=r, dtype=torch.float32, device="cpu") for r in rngs]
        joint = pad(torch.stack(draws) * _INITIAL_STD, (0, 1, 0, 1))
        joint[:, -1, -1] = _SATURATING_WEIGHT
        self.joint = torch.nn.Parameter(joint)

    @property
    def weight(self) -> Tensor:
        return self.joint[:, :-1, :-1]

    @property
    def visible_bias(self) -> Tensor:
        return self.joint[:, :-1, -1]

    @property
    def hidden_bias(self) -> Tensor:
        return self.joint[:, -1, :-1]

    def compute_hidden_logits(self, visible: Tensor) -> Tensor:
        """The hidden units' pre-activations. Trailing units that `visible` omits count as zero."""
        weight = self.joint[:, : visible.shape[-1], :-1]
        return torch.baddbmm(self.joint[:, -1:, :-1], visible.expand(len(weight), -1, -1), weight)

    def forward(self, visible: Tensor) -> Tensor:
        """P(h = 1 | v)."""
        return self.compute_hidden_logits(visible).sigmoid()

    def reconstruct(self, hidden: Tensor) -> Tensor:
        """P(v = 1 | h)."""
        return (hidden @ self.weight.mT + self.visible_bias[:, None]).sigmoid()

    def compute_reconstruction_error(self, visible: Tensor) -> Tensor:
        """Each member's mean squared error."""
        return (self.reconstruct(self(visible)) - visible).square().mean((1, 2))

    @torch.no_grad()
    def warm_start(self, data: Tensor) -> None:
        """Move untrained weights toward the principal directions of `data`.

        Contrastive divergence does too, but slowly when the inputs have low variance, as in upper layers.
        """
        mean = data.mean(0)
        scatter = (data - mean).T @ (data - mean)
        projection = scatter / scatter.norm().clamp(min=1e-12) @ self.weight
        self.weight.add_(projection, alpha=_WARM_START_SCALE / _INITIAL_STD / math.sqrt(self.weight.shape[2]))
        self.hidden_bias.copy_(-mean @ self.weight)
        self.visible_bias.copy_(mean.logit(1e-3) - self.weight.sum(2) / 2)

    @torch.no_grad()
    def flip_hidden_units(self) -> None:
        """Replace every hidden unit h by 1 - h. The distribution of v is unchanged."""
        self.visible_bias.add_(self.weight.sum(2))
        self.joint[:, :, :-1] *= -1

    def copy_member(self, index: int) -> "RBM":
        """A copy of member `index`, as a stack of one."""
        member = RBM(self.weight.shape[1], self.weight.shape[2], [self.seeds[index]])
        member.joint = torch.nn.Parameter(self.joint.detach()[index : index + 1].clone())
        return member

    @torch.no_grad()
    def fit(self, data: Tensor, schedule: Schedule | None = None) -> "RBM":
        """Train every member by contrastive divergence, starting from its current weights.

        Args:
            data: [rows, visible], with values in [0, 1].
            schedule: The hyperparameters; `Schedule()` by default.

        Returns:
            This RBM.

        Raises:
            SglError: `data` or `schedule` is invalid, or a member diverged or saturated.
        """
        schedule = schedule or Schedule()
        for name in ("epochs", "batch_size", "k"):
            validate_integer(name, getattr(schedule, name))
        if data.ndim != 2 or len(data) == 0 or data.shape[1] != self.weight.shape[1]:
            raise SglError(f"expected rows of {self.weight.shape[1]} inputs, not shape {tuple(data.shape)}")
        data = data.to(self.joint)
        min_value, max_value = data.aminmax()
        if not (min_value >= 0 and max_value <= 1):
            raise SglError("an RBM's inputs must lie in [0, 1]")
        if not self.visible_bias.any():  # untrained: the hidden units should not have to learn the means
            self.visible_bias.copy_(data.mean(0).logit(1e-3))
        batch_size = min(schedule.batch_size, len(data))
        trainer, rng = Trainer(self, schedule, data, batch_size), np.random.default_rng([schedule.seed, 1])
        chunk_size = max(1, _MAX_SHUFFLED_ROWS // len(data))
        with limit_threads_for(self, batch_size, minimum=len(self.seeds) // _MEMBERS_PER_THREAD):
            for chunk in iterate_chunks(schedule.epochs, chunk_size, "Training an RBM"):
                orders = [
                    rng.permutation(len(data))[len(data) % batch_size :]
                    for _ in range(schedule.epochs)[chunk]
                ]
                trainer.run_updates(torch.as_tensor(np.reshape(orders, (-1, batch_size)), device=data.device))
        self._validate_fit(data[:: 1 + len(data) // _VALIDATION_ROWS])
        return self

    def _validate_fit(self, data: Tensor) -> None:
        shape = "x".join(map(str, self.weight.shape[1:]))
        if not self.weight.abs().max() < _MAX_WEIGHT:
            raise SglError(f"the {shape} RBM diverged: lower its learning rate")
        lowest, highest = self(data).aminmax(dim=1)
        is_saturated = ((highest < 1e-3) | (lowest > 1 - 1e-3)).all(1)
        is_constant = (highest - lowest).amax(1) < 1e-6
        if (data != data[0]).any() and (is_saturated | is_constant).any():
            raise SglError(
                f"the {shape} RBM is saturated: every row has the same hidden activations; "
                "lower its learning rate or its weight decay"
            )


class Trainer:
    """The CD-k update on preallocated buffers. It reads no value back, so it never synchronizes a GPU.

    Drawing new noise would take a quarter of a small RBM's time. Instead each member has a shuffled
    pool of evenly spaced uniform numbers, and each draw is a window on it at a random offset.

    Visible units are sampled only for binary `data`. Probabilities vary less than samples would, so a chain
    that sampled them would drive every weight to zero.
    """

    def __init__(self, rbm: RBM, schedule: Schedule, data: Tensor, batch_size: int) -> None:
        self._rbm_joint, self._schedule, self._binary = rbm.joint.detach(), schedule, not data.frac().any()
        members, visible, hidden = self._rbm_joint.shape
        # Matrix products are faster on aligned sizes. The padding units are always off.
        padding = 0, -hidden % _ALIGNMENT, 0, -visible % _ALIGNMENT
        self._joint = joint = pad(self._rbm_joint, padding).clone()
        joint[:, visible - 1, hidden:] = joint[:, visible:, hidden - 1] = -_SATURATING_WEIGHT

        def read_hyperparameter(name: str, upper_bound: float) -> Tensor:
            values = torch.as_tensor(getattr(schedule, name), dtype=joint.dtype).reshape(-1, 1, 1)
            if len(values) not in (1, members) or not (values.min() >= 0 and values.max() < upper_bound):
                raise SglError(f"{name} must be one number or {members}, each in [0, {upper_bound:g})")
            return values.to(joint.device)

        self._rate = read_hyperparameter("rate", math.inf) / batch_size
        self._momentum = read_hyperparameter("momentum", 1)
        weight_mask = pad(pad(torch.ones_like(rbm.weight), (0, 1, 0, 1)), padding)
        self._decay = read_hyperparameter("weight_decay", math.inf) * weight_mask * batch_size
        self._velocity = torch.zeros_like(joint)
        self._chain_visible = joint.new_zeros(members, batch_size, joint.shape[1])
        hidden_buffers = joint.new_zeros(3, members, batch_size, joint.shape[2])
        self._data_hidden, self._chain_hidden, self._hidden_sample = hidden_buffers
        self._chain_hidden[..., hidden - 1] = 1

        pool_size = _NOISE_OFFSET_COUNT + batch_size * max(joint.shape[1:])
        ranks = [torch.randperm(pool_size, generator=_create_rng(s + 1), device="cpu") for s in rbm.seeds]
        uniform = ((torch.stack(ranks).to(joint) + 1) / (pool_size + 1)).clamp(max=1 - 1e-6)
        self._hidden_noise = _view_windows(uniform, self._hidden_sample)
        self._visible_noise = _view_windows(uniform.logit(), self._chain_visible)  # compared with logits
        self._rng, self._runner = np.random.default_rng(schedule.seed), StepRunner(_BLOCK_STEPS)
        self._data = pad(
            pad(data, (0, 1), value=1.0), (0, joint.shape[1] - visible)
        )  # bias and padding units

    @torch.inference_mode()  # avoids autograd's overhead on each small operation
    def run_updates(self, batches: Tensor) -> None:
        """Update the RBM once for each of `batches` [steps, batch size], which hold row indices of `data`."""
        offsets = self._rng.integers(_NOISE_OFFSET_COUNT, size=(len(batches), self._schedule.k, 2))
        self._runner.run_steps(self._run_block, batches, torch.as_tensor(offsets, device=batches.device))
        self._rbm_joint.copy_(self._joint[:, : self._rbm_joint.shape[1], : self._rbm_joint.shape[2]])

    def _run_block(self, batches: Tensor, offsets: Tensor) -> None:
        joint, velocity, chain = self._joint, self._velocity, self._chain_visible
        joint_transposed, chain_transposed = joint.mT, chain.mT
        data = embedding(batches, self._data)[:, None].expand(-1, len(joint), -1, -1)
        hidden_noise = iter(self._hidden_noise.index_select(0, offsets[..., 0].flatten()))
        if self._binary:
            visible_noise = iter(self._visible_noise.index_select(0, offsets[..., 1].flatten()))
        for visible, visible_transposed in zip(data, data.mT, strict=True):
            torch.bmm(visible, joint, out=self._data_hidden).sigmoid_()
            hidden = self._chain_hidden if self._schedule.persistent else self._data_hidden
            for _ in range(self._schedule.k):
                torch.gt(hidden, next(hidden_noise), out=self._hidden_sample)
                torch.bmm(self._hidden_sample, joint_transposed, out=chain)
                if self._binary:
                    chain.gt_(next(visible_noise))
                else:
                    chain.sigmoid_()
                hidden = torch.bmm(chain, joint, out=self._chain_hidden).sigmoid_()
            velocity.mul_(self._momentum).addcmul_(joint, self._decay, value=-1)
            velocity.baddbmm_(visible_transposed, self._data_hidden)
            velocity.baddbmm_(chain_transposed, hidden, alpha=-1)
            joint.addcmul_(velocity, self._rate)


def _view_windows(pool: Tensor, like: Tensor) -> Tensor:
    """[offset, *like.shape]: a view of each member's `pool`, starting at each offset."""
    return pool.as_strided((_NOISE_OFFSET_COUNT, *like.shape), (1, pool.stride(0), like.shape[2], 1))


def _create_rng(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(int(seed))
