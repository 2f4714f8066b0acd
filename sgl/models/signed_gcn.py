"""PyG's SignedGCN under sgl's protocol."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from sgl.graph import Arrays, GraphIndex, GraphView, SignedGraph, assign_folds
from sgl.models.base import SignModel
from sgl.models.cache import FeatureExtractor
from sgl.nn import Messages, build_messages, embed_nodes, export_arrays, fork_seeded_rng, load_arrays
from sgl.nn.geometric import SignedGCN, validate_message_passing
from sgl.utils import (
    Array,
    SglError,
    get_namespace,
    to_device,
    track_progress,
    validate_integer,
    validate_number,
)


class SignedGCNPredictor(SignModel):
    """Each update is supervised by one fold of the edges, and passes messages along the others.

    A node's inputs are its four signed degrees, not the spectral vectors of PyG's example: those hold the
    supervision edges' signs, and mean nothing on another graph.

    Args:
        hidden: The width of the embeddings; even.
        layers: The number of convolutions.
        updates, learning_rate: The number of Adam steps, each over the whole graph, and their initial rate.
    """

    hidden: int = 32
    layers: int = 2
    updates: int = 150
    learning_rate: float = 0.02

    def _build_network(self) -> SignedGCN:
        validate_integer("hidden", self.hidden, minimum=2, maximum=4096)
        validate_integer("layers", self.layers, maximum=16)
        if self.hidden % 2:
            raise SglError(f"hidden={self.hidden} must be even: half is for each sign")
        validate_message_passing()
        return SignedGCN(4, self.hidden, self.layers).float()

    @torch.enable_grad()
    def _fit(self, graph: SignedGraph) -> None:
        validate_integer("updates", self.updates)
        validate_number("learning_rate", self.learning_rate, 0, math.inf)
        with fork_seeded_rng(self.seed):
            self.network_ = self._build_network().to(self.device_)
        splits = self._split_edges(graph)
        index, is_validation = splits.index, assign_folds(splits.index, self.seed) == 0
        views = [view for view, _ in splits]
        messages_by_key = dict(zip((view.start for view in views), build_messages(views), strict=True))
        batches, training, validation = (
            [(messages_by_key[key], selected.rows[rows]) for key, rows in selected.groups]
            for selected in (splits, splits.select_rows(~is_validation), splits.select_rows(is_validation))
        )
        training, validation = (training, validation) if training else (batches, [])
        optimizer = torch.optim.Adam(self.network_.parameters(), self.learning_rate, weight_decay=1e-5)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.updates)
        choices = np.random.default_rng(self.seed).integers(len(training), size=self.updates)
        for choice in track_progress(choices, "Training", self.updates):
            messages, rows = training[choice]
            label = torch.as_tensor(index.sign[rows] > 0, device=self.device_).float()
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(self._score_edges(index, messages, rows), label).backward()
            optimizer.step()
            schedule.step()
        if validation:
            with torch.no_grad():
                logits = torch.cat([self._score_edges(index, *split) for split in validation])
            self._set_validation(
                get_namespace(index.sign).concatenate([index.sign[rows] for _, rows in validation]), logits
            )

    def _score_edges(self, index: GraphIndex, messages: Messages, rows: Array) -> torch.Tensor:
        score_pairs = partial(_score_pairs, self._score_nodes(messages))
        return index.average_directions(score_pairs, index.source[rows], index.target[rows])

    def _score_nodes(self, messages: Messages) -> torch.Tensor:
        """[nodes, 2]: each node's term in the linear classifier's log-odds, as source and as target."""
        positive, negative, _ = self.network_.lin.weight  # the third class is no link
        bias = (self.network_.lin.bias[0] - self.network_.lin.bias[1]) / 2
        return embed_nodes(self.network_, messages) @ (positive - negative).view(2, -1).T + bias

    @torch.no_grad()
    def _build_extractor(self, view: GraphView) -> FeatureExtractor:
        return partial(_score_pairs, self._score_nodes(*build_messages([view])))

    def _compute_logits(self, inputs: Any) -> Array:
        return to_device(inputs, self.device_)

    def _get_weights(self) -> Arrays:
        return export_arrays(self.network_)

    def _set_weights(self, weights: Arrays) -> None:
        with torch.device("meta"):
            self.network_ = self._build_network()
        load_arrays(self.network_, weights)
        self.network_.to(self.device_)


def _score_pairs(node_scores: torch.Tensor, source: Array, target: Array) -> torch.Tensor:
    source, target = (torch.as_tensor(nodes, device=node_scores.device) for nodes in (source, target))
    return node_scores[:, 0].index_select(0, source) + node_scores[:, 1].index_select(0, target)
