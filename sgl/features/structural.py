"""The structural predictor's feature blocks. docs/methods.md gives the formulas.

Node statistics include every signed edge of the view, so the view must not hold the signs of the queried
pairs. Edges of unknown sign affect only the counts and the reverse edge.
"""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from sgl.backends import DEGREE_NAMES, MAX_WEIGHT, PathLists, sum_neighbors, sum_paths, sum_residuals
from sgl.features import blocks
from sgl.features.blocks import FeatureBlock
from sgl.features.counts import count_on_device
from sgl.features.ratings import Ratings
from sgl.features.temporal import ActivityFeatures, RecencyFeatures
from sgl.graph import GraphIndex, GraphView
from sgl.utils import Array, SglError, get_constant, run_parallel

_NEWTON_ITERATIONS = 2
_RIDGE_PENALTY = 1.0
_MAX_NEWTON_STEP = 1.5
_WEIGHT_UNIT = 2 * MAX_WEIGHT  # an x has a rater, so its weight 1/sqrt(raters + 3) is at most a half
_REVERSE_INDICATORS = (1, 0, 0, 0), (1, 1, 0, 0), (1, 0, 1, 0), (1, 0, 0, 0)

_NODE_COLUMNS = ["bias", "negative_fraction", "log_pos", "log_neg"]
_RECIPROCITY_COLUMNS = [f"{sign}_returned_{reverse}" for sign in ("pos", "neg") for reverse in ("pos", "neg")]
_NEIGHBOR_STATISTICS = "log_out", "log_in", "out_negative_fraction", "in_negative_fraction"
_NEIGHBOR_COLUMNS = [f"{sign}_neighbor_{name}" for sign in ("pos", "neg") for name in _NEIGHBOR_STATISTICS]
_PATHS = [f"path_{signs}" for signs in ("pp", "np", "pn", "nn")]  # the signs of u -> x and of w -> x
_PATH_COLUMNS = [f"{p}_{sign}" for p in _PATHS for sign in ("pos", "neg")] + [f"{p}_residual" for p in _PATHS]
_PATH_TEXT = "how the source's ratings ({}) line up with those of the target's raters ({})"
_TEMPORAL_TEXT = "when the source gave its ratings ({}) and the target received its own ({})"


class StructuralFeatures:
    """Computes one view's node statistics once. A call returns the features of pairs of node indices.

    Args:
        timed: Add `ActivityFeatures`. They are NaN if the graph has no times.
        future_scale: If not 0, forecast the next edges, with ages measured as fractions of this many edges.
    """

    def __init__(self, view: GraphView, timed: bool = False, future_scale: int = 0) -> None:
        has_times = view.index.time is not None
        if future_scale and not has_times:
            raise SglError("split=time needs a time for each edge, and this graph has none (see columns=)")
        self.view, self.blocks = view, list_structural_blocks(timed, bool(future_scale))
        self.ratings = ratings = Ratings(view, timed or bool(future_scale))
        # A key is a reverse edge's code. The columns count every edge, then each sign of reverse.
        indicators = ratings.to_tensor(get_constant(_REVERSE_INDICATORS, "float32", ratings.device))
        counts = [
            ratings.sum_by_key(side, ratings.gather_rows(ratings.codes, side.reverse_rows), indicators)
            .view(-1, 8)
            .T.contiguous()
            for side in ratings.sides
        ]
        # From here on each statistic is a row, because operations on short rows of nodes are slow.
        degrees = [side_counts[0::4] for side_counts in counts]
        totals = [degree[0] + degree[1] for degree in degrees]
        prior = (degrees[0][1].sum() + 1) / (ratings.rating_count + 2)  # the fraction of negative edges
        fractions = [(degrees[i][1] + prior) / (totals[i] + 1) - prior for i in (0, 1)]
        intercept = (1 - prior).logit()
        biases = _fit_additive_model(ratings, intercept)
        in_residuals = _evaluate_additive_model(ratings, 1, biases, intercept)[0]
        self.path_lists = _build_path_lists(ratings, totals, in_residuals)
        self.recency = RecencyFeatures(ratings, future_scale) if future_scale else None
        self.activity = None
        if timed and has_times:
            out_residuals = _evaluate_additive_model(ratings, 0, biases, intercept)[0]
            self.activity = ActivityFeatures(ratings, [out_residuals, in_residuals])

        neighbor_statistics = torch.stack([totals[0].log1p(), totals[1].log1p(), *fractions], dim=1)
        self.node_tables = {}
        for index, (direction, side) in enumerate(zip(("out", "in"), ratings.sides, strict=True)):
            degree = degrees[index][:, None]
            rows = [biases[index][None], fractions[index][None], degrees[index].log1p()]
            if self.recency:
                rows.append(self.recency.node_tables[index].T)
            else:
                sums = sum_neighbors(side.starts, side.entries, neighbor_statistics)
                rows.append((counts[index].view(2, 4, -1)[:, 1:3] / (degree + 1)).flatten(0, 1))
                rows.append((sums.view(-1, 8).T.contiguous().view(2, 4, -1) / (degree + 0.5)).flatten(0, 1))
            self.node_tables[direction] = torch.cat(rows).T.contiguous()
        ratings.sides = []  # no longer needed

    def __call__(self, source: Array, target: Array, out: Tensor | None = None) -> Tensor:
        batch = _PairBatch(self, source, target)
        return torch.cat([block.compute(batch) for block in self.blocks if block.compute], dim=1, out=out)


def prepare_index(index: GraphIndex, by_time: bool) -> None:
    """Build what views of `index` share, which concurrent folds would otherwise each build."""
    builders = [lambda: index.get_lists(by_time), lambda: index.adjacency.rows]

    def run_builders(worker: int, worker_count: int) -> None:
        for build in builders[worker::worker_count]:
            build()

    run_parallel(run_builders, index.num_edges // 8 if index.device == "cpu" else 0)


class _PairBatch:
    """The argument of each block's `compute`: the pairs, and the intermediate results that blocks share."""

    def __init__(self, features: StructuralFeatures, source: Array, target: Array) -> None:
        self._features, self._pairs, ratings = features, (source, target), features.ratings
        self._u, self._v = map(ratings.to_tensor, self._pairs)
        self._reverse_rows = ratings.to_tensor(ratings.index.find_reverse_edges(source, target))
        codes = ratings.gather_rows(ratings.codes, self._reverse_rows)
        self.reverse = torch.stack([codes == 1, codes == 2, codes == 3], dim=1).float()

    def get_node_features(self, name: str, width: int) -> Tensor:
        endpoint, direction = name.split("_")
        nodes = self._u if endpoint == "u" else self._v
        return self._features.node_tables[direction].index_select(0, nodes)[:, :width]

    def compute_triad_features(self) -> Tensor:
        counts = self._features.ratings.to_tensor(count_on_device(self._features.view, *self._pairs))
        return counts.log1p_()[:, len(DEGREE_NAMES) :]

    def compute_path_features(self) -> Tensor:
        sums = sum_paths(self._features.path_lists, self._u, self._v)
        residuals = sums[..., 2] / (sums[..., 0] + sums[..., 1] + 0.1)
        return torch.cat([(20 * sums[..., :2]).log1p().flatten(1), residuals], dim=1)

    def compute_temporal_features(self) -> Tensor:
        if self._features.recency:
            return self._features.recency(self.reverse[:, :2], self._reverse_rows)
        if self._features.activity:
            return self._features.activity(self._u, self._v)
        return self.reverse.new_full((len(self._u), len(ActivityFeatures.COLUMNS)), torch.nan)


def list_structural_blocks(timed: bool, is_forecast: bool) -> list[FeatureBlock]:
    """The blocks in input order. Checkpoints store weights in this order."""

    def build_node_block(name: str, columns: list[str]) -> FeatureBlock:
        compute = partial(_PairBatch.get_node_features, name=name, width=len(columns))
        explain = partial(blocks.explain_degrees, name)
        return FeatureBlock(name, [f"{name}_{column}" for column in columns], explain, compute)

    node_columns = [*_NODE_COLUMNS, *(RecencyFeatures.NODE_COLUMNS if is_forecast else _RECIPROCITY_COLUMNS)]
    neighbor_columns = [] if is_forecast else _NEIGHBOR_COLUMNS
    reverse_columns = "reverse_pos", "reverse_neg", "reverse_unknown"
    explain_paths, explain_times = (partial(blocks.explain_activity, t) for t in (_PATH_TEXT, _TEMPORAL_TEXT))
    temporal_columns = RecencyFeatures.COLUMNS if is_forecast else ActivityFeatures.COLUMNS
    temporal = FeatureBlock("temporal", temporal_columns, explain_times, _PairBatch.compute_temporal_features)
    return [
        *(build_node_block(name, node_columns + neighbor_columns) for name in ("u_out", "v_in")),
        *(build_node_block(name, node_columns) for name in ("u_in", "v_out")),
        replace(blocks.TRIAD_BLOCK, compute=_PairBatch.compute_triad_features),
        FeatureBlock("reverse", reverse_columns, blocks.explain_reverse_edge, lambda batch: batch.reverse),
        FeatureBlock("paths", _PATH_COLUMNS, explain_paths, _PairBatch.compute_path_features),
        *([temporal] if timed or is_forecast else []),
    ]


def _fit_additive_model(ratings: Ratings, intercept: Tensor) -> list[Tensor]:
    """Fit logit P(positive) = intercept + both endpoints' biases. Returns each side's biases."""
    biases = [intercept.new_zeros(ratings.node_count) for _ in ratings.sides]
    for index in (1, 0) * _NEWTON_ITERATIONS:
        gradient, curvature = _evaluate_additive_model(ratings, index, biases, intercept)[1]
        step = (gradient - _RIDGE_PENALTY * biases[index]) / (curvature + _RIDGE_PENALTY)
        biases[index] = biases[index] + step.clamp(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
    return biases


def _evaluate_additive_model(
    ratings: Ratings, index: int, biases: list[Tensor], intercept: Tensor
) -> tuple[Tensor, Tensor]:
    side = ratings.sides[index]
    return sum_residuals(side.starts, side.entries, biases[index] + intercept, biases[1 - index])


def _build_path_lists(ratings: Ratings, degrees: list[Tensor], in_residuals: Tensor) -> PathLists:
    """A path's weight decreases with the degrees of x and of w, so that hubs do not dominate."""
    outgoing, incoming = ratings.sides
    w_weights, x_weights = ((degree + 3).rsqrt() for degree in degrees)
    x_weights = (x_weights * _WEIGHT_UNIT).round().clamp(1, MAX_WEIGHT).int()
    return PathLists(*outgoing[:2], *incoming[:2], x_weights, w_weights / _WEIGHT_UNIT, in_residuals)
