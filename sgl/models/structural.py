"""The default model. torch loads on first use, because the command line imports this module for defaults."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any

import numpy as np

from sgl import features, nn
from sgl.graph import Arrays, GraphView, SignedGraph, Split, Splits, split_by_fold
from sgl.models.base import SignModel
from sgl.models.estimator import validate_both_signs
from sgl.models.routing import map_on_device
from sgl.utils import (
    Array,
    cast_array,
    count_by_key,
    find_nonzero,
    get_namespace,
    to_device,
    validate_integer,
    validate_number,
    validate_widths,
)

_SMALL_GRAPH_ROWS, _MAX_PARTITIONS = 100_000, 3


class SignPredictor(SignModel):
    """An ensemble of small networks on a pair's degree, bias, neighbor, triad, path and temporal features.

    One set of defaults serves every graph: the training length and the regularization follow from its size.

    Args:
        hidden: The widths of each network's hidden layers.
        members: Networks in the ensemble. Each holds out its own folds, for early stopping, calibration and
            predictions for known pairs.
        updates: Training steps. The default is one for each 50 edges, from 50 to 1,000.
        learning_rate: The peak rate of AdamW.
    """

    _has_members = True

    hidden: Sequence[int] = (64, 32)
    members: int = 3
    updates: int | None = None
    learning_rate: float = 0.01

    def _build_extractor(self, view: GraphView) -> Any:
        return features.StructuralFeatures(view, self.timed_, self.future_scale_)

    def _limit_threads(self) -> AbstractContextManager[None]:
        return nn.limit_threads(1)  # folds and chunks run concurrently instead

    def _list_blocks(self) -> list[features.FeatureBlock]:
        return features.list_structural_blocks(self.timed_, bool(self.future_scale_))

    def _fit(self, graph: SignedGraph) -> None:
        import torch

        validate_number("learning_rate", self.learning_rate, 0, math.inf)
        validate_integer("updates", 1 if self.updates is None else self.updates, maximum=10**6)
        validate_integer("members", self.members, minimum=2, maximum=10)
        index, is_forecast = graph.get_index(self.device_), self.split == "time"
        direction_count, signed_count = 1 if graph.directed else 2, int((index.sign != 0).sum())
        self.timed_ = index.time is not None and not is_forecast
        self.future_scale_ = signed_count * direction_count if is_forecast else 0
        columns = [column for block in self._list_blocks() for column in block.columns]
        with nn.fork_seeded_rng(self.seed):
            self.network_ = nn.Ensemble(len(columns), validate_widths("hidden", self.hidden), self.members)
        self.network_.skip[[columns.index("u_out_bias"), columns.index("v_in_bias")]] = 1
        self.network_.to(self.device_).requires_grad_(False)

        partitions = self._list_partitions(graph)
        edges = get_namespace(index.sign).concatenate([splits.list_directed_rows() for splits in partitions])
        validate_both_signs(index.sign[edges], "to learn from")
        inputs = self._compute_training_features(partitions, (len(edges), len(columns)))
        members = torch.as_tensor(self._assign_members(partitions[0])[edges], device=self.device_)
        # Edges of one step are correlated, so two rows count as one.
        row_count = len(partitions[0].rows)
        effective_size = row_count / (2 if is_forecast else 1)
        weights = torch.linspace(-2, 0, len(edges), device=self.device_).exp() if is_forecast else 1.0
        positive = torch.as_tensor(index.sign[edges] > 0, device=self.device_).float()
        training_set = nn.TrainingSet(inputs, positive, members, effective_size, weights)
        scored_rows = row_count * direction_count
        logits = nn.train_ensemble(
            self.network_, training_set, self.seed, self.updates, self.learning_rate, scored_rows
        )

        edges = edges[:scored_rows]
        totals = count_by_key(edges, graph.num_edges, to_device(logits, self.device_)) / direction_count
        is_scored = count_by_key(edges, graph.num_edges) > 0
        rows = find_nonzero(is_scored)
        self._set_validation(index.sign[rows], totals[rows])
        if not is_forecast and row_count == signed_count:
            known_logits = get_namespace(totals).where(is_scored, totals, np.nan)
            self._caches.get_cache(graph).known_logits = cast_array(known_logits, "float32")

    def _list_partitions(self, graph: SignedGraph) -> list[Splits]:
        """A small graph is partitioned into folds repeatedly, so that each edge has several views."""
        first = self._split_edges(graph, min_folds=max(3, self.members))
        count = min(_MAX_PARTITIONS, _SMALL_GRAPH_ROWS // graph.num_edges) if self.split == "random" else 1
        return [
            first,
            *(split_by_fold(first.index, (self.seed + n * 2**30) % 2**32) for n in range(1, count)),
        ]

    def _compute_training_features(self, partitions: list[Splits], shape: tuple[int, int]) -> Any:
        """The inputs of the `list_directed_rows` of each partition."""
        import torch

        index = partitions[0].index
        xp, direction_count = get_namespace(index.sign), 1 if index.directed else 2
        # NumPy requests huge pages and torch does not.
        inputs = torch.as_tensor(
            xp.empty(shape, dtype=xp.float32, device=index.sign.device), device=self.device_
        )

        def fill_split(item: tuple[Split, Any]) -> None:
            (view, rows), out = item
            extract = self._build_extractor(view)
            directions = index.list_directions(index.source[rows], index.target[rows])
            for pairs, block in zip(directions, out.split(len(rows)), strict=True):
                extract(*pairs, out=block)

        features.prepare_index(index, self.timed_ or bool(self.future_scale_))
        node_cost = 5 if index.time is None else 15  # the memory of a node's statistics, in edges
        size = index.num_edges * direction_count + index.num_nodes * node_cost
        lengths = [
            (rows.stop - rows.start) * direction_count for splits in partitions for _, rows in splits.groups
        ]
        items = zip(chain.from_iterable(partitions), inputs.split(lengths), strict=True)
        list(map_on_device(fill_split, items, size, self.device_))
        return inputs

    def _compute_logits(self, inputs: Any, member: int | None = None) -> Array:
        import torch

        return to_device(
            self.network_.score(torch.as_tensor(inputs, device=self.device_), member), self.device_
        )

    def _assign_holdouts(self) -> Array:
        return self._assign_members(self._split_edges(self.graph_))

    def _assign_members(self, splits: Splits) -> Array:
        """For each edge, the member that holds it out, or -1. A member holds out whole folds or steps."""
        if self.split == "random":
            return splits.keys % self.network_.members
        by_step = np.full(splits.groups[-1][0] + 2, -1, np.int8)  # the last serves the edges of no step
        by_step[[key for key, _ in splits.groups]] = np.arange(len(splits.groups)) % self.network_.members
        return to_device(by_step, self.device_)[splits.keys.clip(max=len(by_step) - 1)]

    def _get_explanation_schema(self) -> tuple[list[features.FeatureBlock], np.ndarray]:
        return self._list_blocks(), self.network_.mean.cpu().numpy()

    def _get_weights(self) -> Arrays:
        settings = {"timed": np.array([self.timed_]), "future_scale": np.array([self.future_scale_])}
        return nn.export_arrays(self.network_) | settings

    def _set_weights(self, weights: Arrays) -> None:
        self.timed_, self.future_scale_ = bool(weights.pop("timed")[0]), int(weights.pop("future_scale")[0])
        # The file's own arrays give the sizes, so that its settings cannot request more memory than it holds.
        layers = [weights[f"weights.{depth}"] for depth in range(len(self.hidden) + 1)]
        hidden = validate_widths("hidden", [layer.shape[2] for layer in layers[:-1]])
        with nn.fork_seeded_rng(0):
            self.network_ = nn.Ensemble(len(weights["mean"]), hidden, len(layers[0]))
        nn.load_arrays(self.network_, weights)
        self.network_.to(self.device_).requires_grad_(False)
