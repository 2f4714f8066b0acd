"""Deep belief networks: RBMs stacked and trained one layer at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import binary_cross_entropy_with_logits, pad, softplus

from sgl.backends import StepRunner
from sgl.nn.optimizer import Adam, compute_rates
from sgl.nn.rbm import RBM, Schedule
from sgl.nn.threads import limit_threads_for
from sgl.utils import iterate_chunks

_TUNING_BATCH_SIZE = 512
_BLOCK_STEPS, _STEPS_PER_REPORT = 4, 200
_MIN_RATE, _MAX_RATE = 0.003, 0.02  # for up to 4,500 rows, and for 200,000 or more: few rows overfit quickly
_WHITENING_EPSILON = 1e-3
_SAMPLE_SIZE = 20_000


class DBN(torch.nn.Module):
    """Layers of RBMs, then a linear head. `forward` maps [rows, inputs] to the log-odds of a positive sign.

    Args:
        layers: One-member RBMs, from the input upward.
        readout: The input of the head.
            "code": the pre-activations of the last layer's hidden units;
            "features": their probabilities;
            "joint": F(negative) - F(positive), where the last RBM also takes a one-hot label.
    """

    def __init__(self, layers: Sequence[RBM], readout: str) -> None:
        super().__init__()
        self.layers, self.readout = torch.nn.ModuleList(layers), readout
        head_width = 1 if readout == "joint" else layers[-1].weight.shape[2]
        self.head_weight = torch.nn.Parameter(layers[0].joint.new_ones(head_width))
        self.head_bias = torch.nn.Parameter(layers[0].joint.new_zeros(1))

    @classmethod
    def from_widths(cls, widths: Sequence[int], readout: str) -> "DBN":
        """An untrained network. `widths` starts with the number of inputs."""
        visible_widths = [*widths[:-2], widths[-2] + 2 * (readout == "joint")]
        return cls([RBM(*shape) for shape in zip(visible_widths, widths[1:], strict=True)], readout)

    def compute_readout(self, inputs: Tensor) -> Tensor:
        """[rows, head width]: the input of the head."""
        *lower_layers, top_layer = self._list_layers()
        for layer in lower_layers:
            inputs = layer(inputs)[0]
        if self.readout == "joint":
            return compute_label_log_odds(top_layer, inputs).T
        return (top_layer.compute_hidden_logits(inputs) if self.readout == "code" else top_layer(inputs))[0]

    def forward(self, inputs: Tensor) -> Tensor:
        return self.compute_readout(inputs) @ self.head_weight + self.head_bias

    def _list_layers(self) -> list[RBM]:
        return [layer for layer in self.layers if isinstance(layer, RBM)]

    @torch.enable_grad()
    def fine_tune(self, inputs: Tensor, positive: Tensor, updates: int, seed: int) -> None:
        """Maximize P(`positive` | `inputs`) over all layers of a joint network, in `updates` Adam steps.

        The discriminative inputs of a pretrained layer have far less variance than the rest, so each layer's
        weight delta is learned in whitened coordinates.
        """
        layers, sample, whitening = self._list_layers(), inputs[:_SAMPLE_SIZE], []
        with torch.no_grad():
            for layer in layers:
                sample = _append_labels(sample, positive[:_SAMPLE_SIZE]) if layer is layers[-1] else sample
                whitening.append(_compute_whitening_matrix(sample))
                sample = layer(sample)[0]
        deltas = [torch.zeros_like(layer.joint, requires_grad=True) for layer in layers]

        def compute_state() -> dict[str, Tensor]:
            return {
                f"layers.{depth}.joint": layer.joint.detach() + whitening[depth] @ deltas[depth]
                for depth, layer in enumerate(layers)
            }

        rate = float(np.clip(_MAX_RATE * (len(inputs) / 200_000) ** 0.5, _MIN_RATE, _MAX_RATE))
        optimizer, device = Adam(deltas, beta2=0.999), inputs.device
        rng = torch.Generator(device).manual_seed(int(seed))
        batches = torch.randint(len(inputs), (updates, _TUNING_BATCH_SIZE), generator=rng, device=device)
        rates, runner = compute_rates(rate, updates, device), StepRunner(_BLOCK_STEPS)

        def run_block(block_batches: Tensor, block_rates: Tensor) -> None:
            for rows, step_rate in zip(block_batches, block_rates, strict=True):
                logits = functional_call(
                    self, compute_state(), (inputs.index_select(0, rows),), tie_weights=False
                )
                loss = binary_cross_entropy_with_logits(logits, positive[rows])
                optimizer.step(torch.autograd.grad(loss, deltas), step_rate)

        with limit_threads_for(self, _TUNING_BATCH_SIZE):
            for steps in iterate_chunks(updates, _STEPS_PER_REPORT, "Fine-tuning"):
                runner.run_steps(run_block, batches[steps], rates[steps])
        self.load_state_dict(compute_state(), strict=False)


class Pretrainer:
    """Trains RBM layers on the sample `inputs`, and caches them so that networks can share layers.

    A layer is trained as a stack of `restarts` seeds. The one with the lowest reconstruction error is kept.
    """

    def __init__(self, inputs: Tensor, schedule: Schedule, restarts: int) -> None:
        self.inputs, self._schedule, self._restarts = inputs, schedule, restarts
        self._cache: dict[tuple[int, ...], RBM] = {}

    @torch.no_grad()
    def train_layers(self, widths: Sequence[int]) -> tuple[list[RBM], Tensor]:
        """Copies of the layers with hidden `widths`, and the last layer's activations on the sample."""
        layers, inputs = [], self.inputs
        for depth in range(1, len(widths) + 1):
            layers.append(self._train_best_member(inputs, tuple(widths[:depth])))
            inputs = layers[-1](inputs)[0]
        return layers, inputs

    @torch.no_grad()
    def train_joint_layers(self, widths: Sequence[int], positive: Tensor) -> list[RBM]:
        """Layers of hidden `widths`, of which the last also takes the sample's labels, `positive`."""
        layers, activations = self.train_layers(widths[:-1])
        return [*layers, self._train_best_member(_append_labels(activations, positive), (0, *widths))]

    @torch.no_grad()
    def train_code_layers(self, widths: Sequence[int], reference: Tensor) -> list[RBM]:
        """`widths`, then one unit: the restart most correlated with `reference`, flipped if negatively."""
        layers, activations = self.train_layers(widths)
        stack = self._train_stack(activations, (*widths, 1))
        codes = stack.compute_hidden_logits(activations)[..., 0]
        correlations = torch.corrcoef(torch.cat([reference[None], codes]))[0, 1:].nan_to_num()
        best_index = int(correlations.abs().argmax())
        code_layer = stack.copy_member(best_index)
        if correlations[best_index] < 0:
            code_layer.flip_hidden_units()
        return [*layers, code_layer]

    def _train_stack(self, inputs: Tensor, key: tuple[int, ...]) -> RBM:
        if key not in self._cache:
            # Seeds derive from the widths in `key`, so a layer does not depend on the order of requests.
            seed_sequence = np.random.SeedSequence([self._schedule.seed, len(key), *key])
            schedule_seed, *seeds = seed_sequence.generate_state(1 + self._restarts).tolist()
            stack = RBM(inputs.shape[1], key[-1], seeds).to(inputs.device)
            stack.warm_start(inputs)
            self._cache[key] = stack.fit(inputs, replace(self._schedule, seed=schedule_seed))
        return self._cache[key]

    def _train_best_member(self, inputs: Tensor, key: tuple[int, ...]) -> RBM:
        stack = self._train_stack(inputs, key)
        return stack.copy_member(int(stack.compute_reconstruction_error(inputs[:_SAMPLE_SIZE]).argmin()))


def compute_label_log_odds(rbm: RBM, inputs: Tensor) -> Tensor:
    """[members, rows]: log P(positive | inputs) - log P(negative | inputs), exactly, by free energy."""
    labels = rbm.joint[:, -3:-1, None]  # [members, label, 1, hidden units and the label's own bias]
    scores = softplus(rbm.compute_hidden_logits(inputs)[:, None] + labels[..., :-1]).sum(-1) + labels[..., -1]
    return scores[:, 0] - scores[:, 1]


def _append_labels(inputs: Tensor, positive: Tensor) -> Tensor:
    """`inputs`, then a one-hot label: positive, negative."""
    return torch.cat([inputs, positive[:, None], 1 - positive[:, None]], dim=1)


def _compute_whitening_matrix(inputs: Tensor) -> Tensor:
    rows = pad(inputs, (0, 1), value=1.0).double()
    variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
    return ((axes * (variances + _WHITENING_EPSILON).rsqrt()) @ axes.T).to(inputs.dtype)
