"""Positive links and scored interactions over one set of nodes. Negative signs are discarded here."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sgl.graph import Pairs, SignedGraph
from sgl.graph.ids import index_nodes
from sgl.io import resolve_content_authors
from sgl.negative.polarity import PolarityScorer, tokenize_texts
from sgl.utils import PathLike, SglError, quote_value, to_numpy, validate_number

Scorer = Callable[[list[str]], Sequence[float]]
"""Maps texts to polarities in [-1, 1]."""


class Forum:
    """The validated inputs of a finder. A comment is one interaction: a text, an opinion or both.

    Attributes:
        links: The positive edges, or the unsigned edges of a graph that has no positive sign.
        interaction_graph: One directed edge for each interaction pair. `linked` marks those that are links.
        pair_indices: For each comment, its edge in `interaction_graph`.
        polarity, negativity: For each comment, its score in [-1, 1], and the magnitude of its negative part.
        has_opinion, is_empty: For each comment, whether an opinion set its polarity; whether it is blank.
        rule_scorer: The scorer of the texts, or None if the user supplied one.
        content_counts: For each node, the number of content items that it authored, or else of comments.
    """

    def __init__(
        self,
        graph: SignedGraph,
        interactions: Any,
        content: Any,
        lexicon: PathLike,
        scorer: Scorer | None,
        neutral: float | None,
    ) -> None:
        if graph.bipartite:
            raise SglError("the graph is bipartite, but negative links join users: try bipartite=false")
        rows, authors = resolve_content_authors(interactions, content)
        is_link = graph.sign > 0 if (graph.sign > 0).any() else graph.sign == 0
        count = np.count_nonzero(is_link)
        if count == 0:
            raise SglError("the graph has no positive link: pass the positive links as data=")
        endpoints = pd.concat([graph.edges[is_link].to_frame(), rows[["source", "target"]]])
        nodes, source, target = index_nodes(endpoints["source"], endpoints["target"])
        signs = np.ones(count, np.int8)
        self.links = SignedGraph(nodes, source[:count], target[:count], signs, graph.directed)

        not_loop = source[count:] != target[count:]
        rows, pairs = rows[not_loop], Pairs(nodes, source[count:][not_loop], target[count:][not_loop])
        if len(rows) == 0:
            raise SglError("there are no interactions between two different users")
        if not (self.links.degree[pairs.source] + self.links.degree[pairs.target]).any():
            raise SglError(
                "the links and the interactions share no id: the links have ids like "
                f"{quote_value(nodes.values[0])}, the interactions like {quote_value(rows['source'].iloc[0])}"
            )
        self.interaction_graph = SignedGraph.from_rows(pairs, np.zeros(len(pairs), np.int8), None, None, True)
        self.pair_indices = self.interaction_graph.find_edges(pairs.source, pairs.target)
        self.linked = self.has_link(self.interaction_graph.source, self.interaction_graph.target)
        author_indices = pairs.source if authors is None else nodes.find(authors)
        self.content_counts = np.bincount(author_indices, minlength=len(nodes) + 1)
        self.content_counts[-1] = 0  # the index of every unseen node
        self._score_comments(rows, lexicon, scorer, neutral)

    def _score_comments(
        self, rows: pd.DataFrame, lexicon: PathLike, scorer: Scorer | None, neutral: float | None
    ) -> None:
        texts = pa.table(rows[["text"]])[0].combine_chunks() if "text" in rows else pa.repeat("", len(rows))
        self.texts = pc.utf8_trim_whitespace(texts.cast(pa.large_string()))
        has_text = pc.not_equal(self.texts, "").to_numpy(False)
        opinions = rows["opinion"].to_numpy() if "opinion" in rows else np.full(len(rows), np.nan)
        opinions = _normalize_opinions(opinions, neutral)
        self.is_empty = ~has_text & np.isnan(opinions)
        if self.is_empty.all():
            raise SglError("nothing to score: every interaction's text is empty, and none has an opinion")
        rules = PolarityScorer(lexicon)
        self.rule_scorer = rules if scorer is None else None
        self.tokens = tokens = tokenize_texts(self.texts, rules.lexicon)
        scores = rules.score_tokens(tokens) if scorer is None else _run_scorer(scorer, self.texts, has_text)
        self.has_opinion = np.abs(opinions) > 0  # a neutral opinion falls back to the text
        self.polarity = np.where(self.has_opinion, opinions, scores[:, 0])
        self.negativity = -np.where(self.has_opinion, np.minimum(opinions, 0), scores[:, 1])
        if not (self.polarity < 0).any():
            raise SglError("no interaction has a negative opinion or text, so no negative link can be found")

    @cached_property
    def candidates(self) -> Pairs:
        """The pairs that interacted and have no positive link."""
        return self.interaction_graph.edges[~self.linked]

    @cached_property
    def comment_counts(self) -> np.ndarray:
        return self.sum_by_pair(np.ones(len(self.pair_indices)))

    @cached_property
    def negative_counts(self) -> np.ndarray:
        return self.sum_by_pair(self.polarity < 0)

    def has_link(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.links.find_edges(source, target) >= 0

    def has_reverse_link(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Always false in an undirected graph, where the reverse link is the pair's own."""
        return self.links.directed & self.has_link(target, source)

    def sum_by_pair(self, comment_values: np.ndarray) -> np.ndarray:
        return np.bincount(self.pair_indices, comment_values, self.interaction_graph.num_edges)

    def average_by_pair(self, comment_values: np.ndarray) -> np.ndarray:
        return self.sum_by_pair(comment_values) / self.comment_counts

    def get_pair_values(self, values: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return each pair's row of `values` [interaction pairs, n], or zeros if it never interacted."""
        rows = self.interaction_graph.find_edges(source, target)
        selected = values[rows]
        selected[rows < 0] = 0
        return selected

    def sum_by_endpoint(
        self, values: np.ndarray, source: np.ndarray, target: np.ndarray, include_own: bool = False
    ) -> Iterator[np.ndarray]:
        """Sum `values` [interaction pairs, n] over the out-edges and in-edges of `source`, then `target`."""
        graph = self.interaction_graph
        outgoing, incoming = (
            np.stack([np.bincount(nodes, column, graph.num_nodes + 1) for column in values.T], axis=1)
            for nodes in (graph.source, graph.target)
        )
        own = 0 if include_own else self.get_pair_values(values, source, target)
        for totals, nodes, excluded in (
            (outgoing, source, own),
            (incoming, source, 0),
            (outgoing, target, 0),
            (incoming, target, own),
        ):
            sums = totals[nodes]
            sums -= excluded
            yield sums.clip(0, out=sums)  # rounding can make a difference negative


def _normalize_opinions(opinions: np.ndarray, neutral: float | None) -> np.ndarray:
    """Center `opinions` on `neutral` and scale them to [-1, 1]. NaN marks a missing opinion."""
    present = opinions[~np.isnan(opinions)]
    if len(present) == 0:
        if neutral is not None:
            raise SglError(f"neutral={neutral} applies to an opinion column, and the interactions have none")
        return opinions
    low, high, center = present.min(), present.max(), neutral or 0
    if neutral is None and 0 <= low < high:
        raise SglError(
            f"the opinions range from {low:g} to {high:g} and none is negative: "
            f"set the neutral value, such as model.neutral={(low + high) / 2:g}"
        )
    validate_number("neutral", center, -math.inf, math.inf)
    return (opinions - center) / (np.abs(present - center).max() or 1)


def _run_scorer(scorer: Scorer, texts: pa.Array, has_text: np.ndarray) -> np.ndarray:
    """Return [texts, 2] as `score_tokens` does. `scorer` may be slow, so it gets each distinct text once."""
    encoded = texts.filter(has_text).dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    scores = to_numpy(scorer(distinct) if callable(scorer) and distinct else [])
    if scores.shape != (len(distinct),) or scores.dtype.kind not in "if" or not (np.abs(scores) <= 1).all():
        raise SglError("scorer must take a list of texts and return a number from -1 to 1 for each")
    polarity = np.zeros(len(texts))
    polarity[has_text] = scores[encoded.indices.to_numpy()]
    return np.stack([polarity, np.minimum(polarity, 0)], axis=1)
