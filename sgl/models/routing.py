"""Cross-validated scoring: neither the features nor the weights that score a pair depend on its own sign."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sgl.backends import get_chunk_size
from sgl.graph import GraphIndex, GraphView, Pairs, SignedGraph, assign_folds, assign_signed_folds
from sgl.graph.splits import FOLD_COUNT
from sgl.models.cache import FeatureExtractor, GraphCache
from sgl.models.holdouts import get_holdout
from sgl.utils import (
    Array,
    cast_array,
    count_by_key,
    create_full,
    find_nonzero,
    get_namespace,
    group_by_key,
    iterate_chunks,
    list_groups,
    map_in_order,
    to_device,
)

if TYPE_CHECKING:
    from sgl.models.base import SignModel

LogitFunction = Callable[[Any], Any]

_GPU_PAIR_BYTES = 4096
_MAX_CONCURRENT_EDGES = 30_000_000  # over all threads, at about 100 bytes each
_MAX_EDGES_CACHED_BY_FOLD = 2_000_000
_ROUTES_PER_FOLD = 129  # any int8 member, or none


class PairRouter:
    """Selects the view and the weights for each pair, given a fitted model and one graph.

    Arrays are those of the model's device.
    """

    def __init__(self, model: "SignModel", graph: SignedGraph, graph_cache: GraphCache) -> None:
        self.model, self.graph, self._cache = model, graph, graph_cache
        self.device, self.index = model.device_, graph.get_index(model.device_)
        self._xp = get_namespace(self.index.sign)

    def score_pairs(self, pairs: Pairs) -> Array:
        """The log-odds that each pair is positive."""
        source, target = self.graph.locate_pairs(pairs, self.device)
        known, edges = _find_signed_edges(self.index, source, target)
        logits = create_full(source, len(pairs), np.nan, "float64")
        if len(known):
            logits[known] = cast_array(self._score_edges(edges), "float64")
        if len(known) < len(pairs):
            self._fill_logits(pairs, source, target, logits, find_nonzero(self._xp.isnan(logits)), None)
        return logits

    def find_folds(self, source: Array, target: Array) -> Array:
        """The fold to hide for each pair, or -1 if the graph does not hold its sign."""
        folds = create_full(source, len(source), -1, "int8")
        known, edges = _find_signed_edges(self.index, source, target)
        if len(known):
            folds[known] = self._get_folds()[edges]
        return folds

    def iterate_routes(
        self, pairs: Pairs, rows: Array, folds: Array | None, cache_folds: bool = False
    ) -> Iterator[tuple[Array, FeatureExtractor, LogitFunction]]:
        """Yield groups of `rows` of `pairs`, each with an extractor that hides its fold, and its weights."""
        labels = cast_array(self._find_holdouts(pairs)[rows], "int32") + 1
        if folds is not None:
            labels += (cast_array(folds[rows], "int32") + 1) * _ROUTES_PER_FOLD
        offsets, rows = group_by_key(labels, rows, (FOLD_COUNT + 1) * _ROUTES_PER_FOLD)
        cache_folds &= self.index.num_edges <= _MAX_EDGES_CACHED_BY_FOLD
        extractors = self._cache.extractors
        for label, group in list_groups(offsets):
            fold, index = (None if value == 0 else value - 1 for value in divmod(label, _ROUTES_PER_FOLD))
            model: Any = self.model
            compute_logits = model._compute_logits
            if index is not None and model._has_members:
                index, compute_logits = None, partial(compute_logits, member=index)
            elif index is not None:
                holdout = get_holdout(model, index)
                model, compute_logits = holdout.model or model, holdout.compute_logits
            if (fold, index) not in extractors:
                if fold is not None and not cache_folds:  # this also frees the previous fold's extractor
                    extractors = dict(self._cache.extractors)
                view = (
                    GraphView(self.index) if fold is None else GraphView(self.index, self._get_folds(), fold)
                )
                extractors[fold, index] = model._build_extractor(view)
            yield rows[group], extractors[fold, index], compute_logits

    def iterate_chunks(self, row_count: int, label: str) -> Iterable[slice]:
        return iterate_chunks(
            row_count, get_chunk_size(self.device, _GPU_PAIR_BYTES, self.model._cpu_chunk_size), label
        )

    def _find_holdouts(self, pairs: Pairs) -> Array:
        """The member or holdout model that did not train on each pair; -1 if the pair is no training edge."""
        graph = self.model.graph_
        trained, edges = _find_signed_edges(
            graph.get_index(self.device), *graph.locate_pairs(pairs, self.device)
        )
        holdouts = create_full(edges, len(pairs), -1, "int8")
        if len(trained):
            cache = self.model._caches.get_cache(graph)
            if cache.holdouts is None:
                cache.holdouts = to_device(self.model._assign_holdouts(), self.device)
            holdouts[trained] = cache.holdouts[edges]
        return holdouts

    def _get_folds(self) -> Array:
        if self._cache.folds is None:
            training_graph, seed = self.model.graph_, self.model.seed
            folds = assign_signed_folds(self.index, seed)
            if self.graph.nodes is not training_graph.nodes:  # a training edge keeps its fold
                training_index = training_graph.get_index(self.device)
                edges = training_index.find_edges(*training_graph.locate_pairs(self.graph.edges, self.device))
                folds = self._xp.where(
                    (edges >= 0) & (folds >= 0), assign_folds(training_index, seed)[edges], folds
                )
            self._cache.folds = folds
        return self._cache.folds

    def _score_edges(self, edges: Array) -> Array:
        """Score signed `edges`. A view costs a pass over the graph, so whole folds are scored and cached."""
        index, cache = self.index, self._cache
        if cache.known_logits is None:
            cache.known_logits = create_full(edges, index.num_edges, np.nan, "float32")
        if len(missing := edges[self._xp.isnan(cache.known_logits[edges])]):
            folds = self._get_folds()
            is_requested = (
                count_by_key(cast_array(folds[missing], "int32"), FOLD_COUNT + 1) > 0
            )  # last: fold -1
            rows = find_nonzero(is_requested[cast_array(folds, "int32")])
            pairs = Pairs(self.graph.nodes, index.source, index.target)
            self._fill_logits(pairs, index.source, index.target, cache.known_logits, rows, folds)
        return cache.known_logits[edges]

    def _fill_logits(
        self, pairs: Pairs, source: Array, target: Array, out: Array, rows: Array, folds: Array
    ) -> None:
        def score_chunk(
            extract: FeatureExtractor, compute_logits: LogitFunction, group: Array, chunk: slice
        ) -> None:
            endpoints = source[group[chunk]], target[group[chunk]]
            logits = self.index.average_directions(lambda u, v: compute_logits(extract(u, v)), *endpoints)
            out[group[chunk]] = self._xp.asarray(to_device(logits, self.device), dtype=out.dtype)

        rows = rows[self._xp.argsort(source[rows])]  # pairs of one source share work, so they share a chunk
        for group, extract, compute_logits in self.iterate_routes(pairs, rows, folds):
            chunks = self.iterate_chunks(len(group), "Predicting")
            list(
                map_on_device(
                    partial(score_chunk, extract, compute_logits, group),
                    chunks,
                    self.model._cpu_chunk_size,
                    self.device,
                )
            )


def map_on_device(function: Callable, items: Iterable, size: int, device: str) -> Iterator[Any]:
    """Map concurrently over items that each hold `size` edges in memory, or sequentially on a GPU."""
    return map_in_order(function, items, _MAX_CONCURRENT_EDGES // max(size, 1) if device == "cpu" else 1)


def _find_signed_edges(index: GraphIndex, source: Array, target: Array) -> tuple[Array, Array]:
    """The pairs whose sign the graph holds, and their edges."""
    edges = index.find_edges(source, target)
    rows = find_nonzero((edges >= 0) & (index.sign[edges] != 0) if index.num_edges else edges >= 0)
    return rows, edges[rows]
