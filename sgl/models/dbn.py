"""The deep belief network paper's three methods, on the 26 counts."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import torch

from sgl.backends import FEATURE_NAMES
from sgl.features import compute_net_positivity, scale_counts
from sgl.graph import Arrays, SignedGraph, require, sample_balanced_rows
from sgl.models.counting import CountModel
from sgl.models.regression import fit_monotonic_calibration, fit_standardized_logistic
from sgl.nn import DBN, Pretrainer, Schedule, export_arrays, limit_threads, load_arrays
from sgl.utils import (
    Array,
    cast_array,
    create_range,
    find_nonzero,
    get_device,
    get_namespace,
    to_device,
    validate_choice,
    validate_integer,
    validate_number,
    validate_widths,
)

SharedLayers = dict[Any, Pretrainer]
"""Pass one dict, initially empty, to several fits: a layer that they have in common is then trained once."""

_PRETRAINING_ROWS = 50_000
_PRETRAINING_SAMPLES = 160_000  # rows times epochs
_MAX_REPEAT_FRACTION = 0.0005
_MAX_EPOCHS = 100
_HEAD_ROWS = 200_000
_MIN_SCORE_STD = 0.01  # a few nearly identical rows must not make the head steep
_TUNING_UPDATES = 50, 4000  # one for each ten rows, within these bounds


class _DBNModel(CountModel):
    """RBMs pretrained on a balanced sample, and a head fitted to rows in the graph's real class proportions.

    Args:
        widths: The widths of the hidden layers, from the bottom.
        epochs: Passes for each layer. By default, enough for 160,000 rows, and at most 100.
        batch_size, learning_rate: Those of pretraining.
        k, persistent: The Gibbs steps of contrastive divergence, and whether its chains persist.
        restarts: Seeds tried for each layer, as one stack.
    """

    readout: ClassVar[str]

    widths: Sequence[int] = (26, 26)
    epochs: int | None = None
    batch_size: int = 64
    learning_rate: float = 0.02
    k: int = 1
    persistent: bool = False
    restarts: int = 4

    balance = True

    def fit(self, graph: SignedGraph, shared: SharedLayers | None = None) -> Self:
        """`SignModel.fit` that reuses the layers in `shared`, and adds those that it trains."""
        with self.share_layers(shared):
            return super().fit(graph)

    @contextmanager
    def share_layers(self, shared: SharedLayers | None) -> Iterator[None]:
        """Within the block, take layers from `shared` and add new ones to it."""
        self._shared: SharedLayers | None = shared
        try:
            yield
        finally:
            del self._shared

    def _limit_threads(self) -> AbstractContextManager[None]:
        return limit_threads(1)

    def _get_hidden_widths(self) -> list[int]:
        return validate_widths("widths", self.widths)

    def _train_network(self, pretrainer: Pretrainer, inputs: torch.Tensor, positive: torch.Tensor) -> DBN:
        return DBN(pretrainer.train_layers(self._get_hidden_widths())[0], self.readout)

    def _fit_head(self, readouts: Array, sign: Array) -> tuple[np.ndarray, np.ndarray]:
        return fit_monotonic_calibration(readouts[:, 0], sign, _MIN_SCORE_STD)

    def _fit_counts(self, counts: Array, sign: Array) -> None:
        validate_choice("balance", self.balance, (True, False))
        rng, xp = np.random.default_rng(self.seed), get_namespace(sign)
        one_of_each_sign = xp.stack([sign.argmin(), sign.argmax()])  # however rare a class is

        def shuffle_rows(rows: Array) -> Array:
            return rows[to_device(rng.permutation(len(rows)), self.device_)]

        sample = _limit_repeated_rows(counts, self.seed)
        if self.balance:
            sample = xp.unique(xp.concatenate([sample, one_of_each_sign]))
            sample = sample[sample_balanced_rows(sign[sample], self.seed)]
        sample = shuffle_rows(sample)
        inputs = self._scale_inputs(counts[sample])
        positive = torch.as_tensor(sign[sample] > 0, device=self.device_).float()
        pretrainer = self._get_pretrainer(inputs[:_PRETRAINING_ROWS])
        self.network_ = self._train_network(pretrainer, inputs, positive).requires_grad_(False)
        rows = xp.unique(
            xp.concatenate(
                [shuffle_rows(create_range(sign, len(sign), "int64"))[:_HEAD_ROWS], one_of_each_sign]
            )
        )
        readouts = to_device(self.network_.compute_readout(self._scale_inputs(counts[rows])), self.device_)
        weight, bias = self._fit_head(readouts, sign[rows])
        self.network_.head_weight.copy_(torch.as_tensor(weight))
        self.network_.head_bias.copy_(torch.as_tensor(bias))

    def _get_pretrainer(self, inputs: torch.Tensor) -> Pretrainer:
        validate_integer("restarts", self.restarts, maximum=256)
        validate_number("learning_rate", self.learning_rate, 0, math.inf)
        validate_choice("persistent", self.persistent, (True, False))
        default_epochs = min(math.ceil(_PRETRAINING_SAMPLES / len(inputs)), _MAX_EPOCHS)
        epochs = default_epochs if self.epochs is None else self.epochs
        schedule = Schedule(
            epochs, self.batch_size, self.learning_rate, k=self.k, persistent=self.persistent, seed=self.seed
        )
        pretrainer = Pretrainer(inputs, schedule, self.restarts)
        shared = getattr(self, "_shared", None)
        if shared is None:
            return pretrainer
        digest = hashlib.sha256(inputs.cpu().numpy().tobytes()).digest()
        return shared.setdefault((digest, schedule, self.restarts, self.balance, self.device_), pretrainer)

    def _scale_inputs(self, counts: Any) -> torch.Tensor:
        counts = counts if torch.is_tensor(counts) else np.require(counts, np.float32, ["C", "W"])
        return scale_counts(torch.as_tensor(counts, dtype=torch.float32, device=self.device_))

    def compute_representation(self, counts: Any) -> np.ndarray:
        """The last layer's output for rows of counts: its code, its features, or its label log-odds."""
        return self.network_.compute_readout(self._scale_inputs(counts)).cpu().numpy()

    def _compute_logits(self, inputs: Any) -> Array:
        # In float64, a head with a very small slope still keeps the order of the codes.
        weight, bias = (tensor.double() for tensor in (self.network_.head_weight, self.network_.head_bias))
        readouts = self.network_.compute_readout(self._scale_inputs(inputs))
        return to_device(readouts.double() @ weight + bias, self.device_)

    def _get_weights(self) -> Arrays:
        return export_arrays(self.network_) | super()._get_weights()

    def _set_weights(self, weights: Arrays) -> None:
        super()._set_weights(weights)
        widths = self._get_hidden_widths()
        stored = [weights[f"layers.{depth}.joint"].shape[2] - 1 for depth in range(len(widths))]
        require(stored == widths, "its widths are not those of its weights")  # before any allocation
        with torch.device("meta"):
            self.network_ = DBN.from_widths([len(FEATURE_NAMES), *widths], self.readout)
        load_arrays(self.network_, weights)
        self.network_.to(self.device_).requires_grad_(False)


class DBNUnsupervisedPredictor(_DBNModel):
    """A one-unit code on top of `widths`, oriented to correlate with the positive fractions of its inputs.

    Args:
        balance: Use the labels to pretrain on as many negative rows as positive ones.
        calibrate: Use the labels to convert the code to a probability, which never changes its ranking.
            Without this, P(positive) is the unit's own probability.
    """

    readout = "code"

    widths: Sequence[int] = (26,)
    balance: bool = True
    calibrate: bool = True

    def _get_hidden_widths(self) -> list[int]:
        return [*super()._get_hidden_widths(), 1]

    def _train_network(self, pretrainer: Pretrainer, inputs: torch.Tensor, positive: torch.Tensor) -> DBN:
        reference = compute_net_positivity(pretrainer.inputs)
        return DBN(pretrainer.train_code_layers(self._get_hidden_widths()[:-1], reference), self.readout)

    def _fit_head(self, readouts: Array, sign: Array) -> tuple[np.ndarray, np.ndarray]:
        validate_choice("calibrate", self.calibrate, (True, False))
        return super()._fit_head(readouts, sign) if self.calibrate else (np.ones(1), np.zeros(1))


class DBNFeaturesPredictor(_DBNModel):
    """Logistic regression on the last layer's representation."""

    readout = "features"

    def _fit_head(self, readouts: Array, sign: Array) -> tuple[np.ndarray, np.ndarray]:
        return fit_standardized_logistic(readouts, sign, C=10)


class DBNPredictor(_DBNModel):
    """The last of `widths` is an RBM of representation and label together, read by free energy.

    Args:
        fine_tune: Afterwards, train all the layers to discriminate. The paper does not.
    """

    readout = "joint"

    widths: Sequence[int] = (26, 26, 52)
    fine_tune: bool = True

    def _train_network(self, pretrainer: Pretrainer, inputs: torch.Tensor, positive: torch.Tensor) -> DBN:
        validate_choice("fine_tune", self.fine_tune, (True, False))
        layers = pretrainer.train_joint_layers(self._get_hidden_widths(), positive[: len(pretrainer.inputs)])
        network = DBN(layers, self.readout)
        if self.fine_tune:
            network.fine_tune(inputs, positive, int(np.clip(len(inputs) // 10, *_TUNING_UPDATES)), self.seed)
        return network


def _limit_repeated_rows(counts: Array, seed: int) -> Array:
    """Row indices in which each distinct row of `counts` occurs a bounded number of times. Reads no label.

    A hub's one-time raters all have the same counts. If they fill the sample, an RBM models hub membership.
    """
    rng, xp, device = np.random.default_rng(seed), get_namespace(counts), get_device(counts)
    multipliers = to_device((rng.random(counts.shape[1]) * 2**53).astype(np.int64), device)
    blocks = (
        cast_array(counts[start : start + _HEAD_ROWS], "int64") for start in range(0, len(counts), _HEAD_ROWS)
    )
    hashes = xp.concatenate([(block * multipliers).sum(1) for block in blocks])
    distinct, codes, repeat_counts = xp.unique(hashes, return_inverse=True, return_counts=True)
    max_repeats = max(2, _MAX_REPEAT_FRACTION * len(distinct))
    return find_nonzero(to_device(rng.random(len(counts)), device) * repeat_counts[codes] < max_repeats)
