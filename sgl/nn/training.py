"""Training an `Ensemble` so that each member has held-out rows. On a GPU, no step reads a value back."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from sgl.backends import StepRunner
from sgl.nn.backpropagation import PerceptronStack
from sgl.nn.ensemble import Ensemble
from sgl.nn.optimizer import Adam, compute_rates
from sgl.nn.threads import limit_threads
from sgl.utils import (
    create_range,
    get_device,
    group_by_key,
    map_in_order,
    solve_logistic,
    to_device,
    track_progress,
)

_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 256, 512
_MIN_UPDATES, _MAX_UPDATES, _ROWS_PER_UPDATE = 50, 1000, 50
_BLOCK_STEPS = 4  # batches that are gathered at once, and steps in one captured graph
_MIN_THREAD_MULTIPLICATIONS = 2_500_000  # in one member's forward pass, to outweigh per-call overhead
_CHECKPOINT_COUNT = 5
_VALIDATION_ROWS = 15_000  # for each member
_SCALING_ROWS = 100_000
_MIN_STD = 0.02
_NOISE_BATCHES = 16
_CALIBRATION_PENALTY = 20.0
_FREQUENCY_UNIT = 2**20


@dataclass(frozen=True)
class TrainingSet:
    inputs: Tensor  # training standardizes these in place
    positive: Tensor  # each row's label, from 0.0 to 1.0
    holdout_member: Tensor  # the member that must not train on each row
    effective_size: float  # the equivalent number of independent rows; fewer means stronger regularization
    sampling_weight: Tensor | float = 1.0  # each row's relative sampling frequency


@torch.no_grad()
def train_ensemble(
    network: Ensemble,
    rows: TrainingSet,
    seed: int,
    updates: int | None = None,
    rate: float = 0.01,
    scored_rows: int = 0,
) -> Tensor:
    """Fit the scaling, the members and the calibration of `network`, whose `skip` must be set already.

    Takes `updates` steps at peak learning rate `rate`. It keeps the checkpoint, the untrained one included,
    with the lowest loss on held-out rows.

    Returns:
        The log-odds of the first `scored_rows` rows, each from the member that did not train on it.
    """
    inputs, positive = rows.inputs, rows.positive
    prior = ((positive.sum() + 1) / (len(positive) + 2)).logit()
    sample = inputs[:: 1 + len(inputs) // _SCALING_ROWS]
    network.mean.copy_(sample.mean(0))
    network.spread.copy_((sample - network.mean).square_().mean(0).sqrt().clamp(min=_MIN_STD))
    network.biases[-1].fill_(prior)
    linear_scores = network.standardize_in_place(inputs)
    held_rows = [
        indices[:: 1 + len(indices) // _VALIDATION_ROWS] for indices in _group_by_member(network, rows)
    ]
    held_inputs, held_order = [inputs.index_select(0, indices) for indices in held_rows], torch.cat(held_rows)
    held_positive, parameters = positive[held_order], [*network.weights, *network.biases]

    def create_checkpoint() -> list[Tensor]:
        """The held-out loss, the held-out logits, and a copy of each parameter."""
        residuals = [network.score_residuals(block, member) for member, block in enumerate(held_inputs)]
        logits = torch.cat(residuals) + linear_scores[held_order]
        return [
            binary_cross_entropy_with_logits(logits, held_positive),
            logits,
            *(p.clone() for p in parameters),
        ]

    updates = updates or int(min(_MAX_UPDATES, max(_MIN_UPDATES, rows.effective_size / _ROWS_PER_UPDATE)))
    trainer, best = _Trainer(network, rows, linear_scores, updates, rate, seed), create_checkpoint()
    stops = sorted({math.ceil(updates * index / _CHECKPOINT_COUNT) for index in range(_CHECKPOINT_COUNT + 1)})
    for start, stop in track_progress(pairwise(stops), "Training", len(stops) - 1):
        trainer.run_steps(slice(start, stop))
        checkpoint = create_checkpoint()
        best = [
            torch.where(checkpoint[0] < best[0], new, old) for new, old in zip(checkpoint, best, strict=True)
        ]
    for parameter, value in zip(parameters, best[2:], strict=True):
        parameter.copy_(value)
    network.calibration.copy_(_fit_calibration(best[1], held_positive, rows.effective_size / len(positive)))

    logits = linear_scores[:scored_rows]
    for member, indices in enumerate(_group_by_member(network, rows, scored_rows)):
        logits[indices] += network.score_residuals(inputs, member, indices)
    return network.calibration[0] * logits + network.calibration[1]


class _MemberGroup(NamedTuple):
    members: slice
    stack: PerceptronStack
    optimizer: Adam
    runner: StepRunner


class _Trainer:
    """Draws every step's batch, noise and learning rate in advance, and runs any range of the steps."""

    def __init__(
        self,
        network: Ensemble,
        rows: TrainingSet,
        linear_scores: Tensor,
        updates: int,
        rate: float,
        seed: int,
    ) -> None:
        self._inputs, device = rows.inputs, rows.inputs.device
        rng = torch.Generator(device).manual_seed(int(seed))
        probabilities = (network.biases[-1].flatten()[0] + linear_scores).sigmoid()
        batches, weights = _sample_batches(rows, probabilities, network.members, updates, rng)
        self._targets = torch.stack([linear_scores, rows.positive, weights / batches[0].numel()], dim=1)
        # Input noise is drawn once and read at random offsets: new noise would cost as much as a layer.
        batch_size, noise_std = batches.shape[2], min(1.0, 40 / math.sqrt(rows.effective_size))
        noise_shape = _NOISE_BATCHES * batch_size, rows.inputs.shape[1]
        self._noise = torch.randn(noise_shape, generator=rng, dtype=torch.float32, device=device) * noise_std
        offsets = torch.randint(len(self._noise) - batch_size, (updates, 1), generator=rng, device=device)
        self._schedule = batches, offsets, compute_rates(rate, updates, device)
        self._batch_rows = torch.arange(batch_size, device=device)
        self._weight_decay = min(20, 2e4 / rows.effective_size)
        self._parameters = [*network.weights, *network.biases]
        # The groups do not depend on the number of threads, so neither does the rounding.
        multiplications = batch_size * sum(weight[0].numel() for weight in network.weights)
        is_split = device.type == "cpu" and multiplications >= _MIN_THREAD_MULTIPLICATIONS
        self._groups = []
        for members in [slice(n, n + 1) for n in range(network.members)] if is_split else [slice(None)]:
            stack = PerceptronStack(
                *([tensor[members] for tensor in tensors] for tensors in (network.weights, network.biases))
            )
            self._groups.append(
                _MemberGroup(members, stack, Adam([stack.parameters.flat]), StepRunner(_BLOCK_STEPS))
            )

    def run_steps(self, steps: slice) -> None:
        """Update the network. Members are independent, so each group of them can run on a thread."""
        batches, offsets, rates = (tensor[steps] for tensor in self._schedule)

        def train_group(group: _MemberGroup) -> None:
            with torch.inference_mode():
                group.runner.run_steps(
                    partial(self._run_block, group), batches[:, group.members], offsets, rates
                )
            for parameter, value in zip(self._parameters, group.stack.parameters.views, strict=True):
                parameter.detach()[group.members] = value

        with limit_threads(1):
            list(map_in_order(train_group, self._groups, oversubscription=2))

    def _run_block(self, group: _MemberGroup, batches: Tensor, offsets: Tensor, rates: Tensor) -> None:
        stack, embed = group.stack, torch.nn.functional.embedding
        inputs = embed(batches, self._inputs).add_(embed(offsets + self._batch_rows, self._noise)[:, None])
        targets = embed(batches, self._targets).split(1, dim=3)
        for batch, offset, label, weight, rate in zip(inputs, *targets, rates, strict=True):
            stack.compute_gradients(batch, offset, label, weight)
            stack.flat_weights.addcmul_(stack.flat_weights, rate, value=-self._weight_decay)  # as in AdamW
            group.optimizer.step([stack.gradients.flat], rate)


def _group_by_member(network: Ensemble, rows: TrainingSet, row_count: int | None = None) -> list[Tensor]:
    """For each member, its held-out rows among the first `row_count`."""
    members = to_device(rows.holdout_member[:row_count], get_device(rows.inputs))
    offsets, grouped = group_by_key(members, create_range(members, len(members), "int64"), network.members)
    return [
        torch.as_tensor(grouped[start:stop], device=rows.inputs.device)
        for start, stop in pairwise(offsets.tolist())
    ]


def _sample_batches(
    rows: TrainingSet, linear_probability: Tensor, member_count: int, updates: int, rng: torch.Generator
) -> tuple[Tensor, Tensor]:
    """The row indices of each batch [updates, members, batch size], and each row's weight in the loss.

    With many rows, those where `linear_probability` has a large error are oversampled and down-weighted.
    """
    exponent, device = 0.6 * rows.effective_size / (rows.effective_size + 40_000), rows.inputs.device
    importance = ((rows.positive - linear_probability).abs() + 0.01) ** exponent
    frequencies = (
        importance * rows.sampling_weight * _FREQUENCY_UNIT
    ).long()  # integer sums are reproducible
    growth = max(1, rows.effective_size / _ROWS_PER_UPDATE / _MAX_UPDATES)  # fewer, larger steps cost less
    batch_size = min(8 * round(_MIN_BATCH_SIZE * growth / 8), _MAX_BATCH_SIZE, len(frequencies))
    draw_count, draws = updates * batch_size, []
    for member in range(member_count):  # systematic sampling, shuffled: each row gets its expected count
        is_allowed = rows.holdout_member != member
        cumulative = (frequencies * (is_allowed | ~is_allowed.any())).cumsum(0).double()
        stops = (cumulative / cumulative[-1] * draw_count).round().long()
        indices = stops.new_zeros(draw_count + 1).index_add_(0, stops, torch.ones_like(stops))[:-1].cumsum(0)
        draws.append(
            indices.index_select(0, torch.randperm(draw_count, generator=rng, device=device)).view(
                updates, -1
            )
        )
    batches = torch.stack(draws, dim=1)
    return batches, 1 / importance / (1 / importance).index_select(0, batches.flatten()).mean()


def _fit_calibration(logits: Tensor, positive: Tensor, row_weight: float) -> Tensor:
    """Platt's slope and intercept, with an identity prior so that a few rows cannot reverse the ranking."""
    device = get_device(logits)
    scores, labels = (to_device(tensor, device) for tensor in (logits[:, None], positive))
    solution = solve_logistic(scores, labels, (1, 0), [_CALIBRATION_PENALTY / row_weight] * 2)
    slope, intercept = torch.as_tensor(solution, device=device)
    return torch.stack([slope.clamp(min=0.01), intercept])
