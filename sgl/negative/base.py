"""The base class of the negative-link finders."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd

from sgl.backends import resolve_device
from sgl.graph import Pairs, SignedGraph, validate_graph
from sgl.models import Estimator
from sgl.negative.forum import Forum, Scorer
from sgl.utils import PathLike, validate_integer


class Finder(Estimator):
    """Scores pairs from a graph's positive links and its users' interactions. It reads no negative sign.

    Args:
        lexicon: "vader", "sentiwordnet" (downloaded on first use) or the path of a SentiWordNet file.
        scorer: Replaces the lexicon's rules: maps a list of texts to one number in [-1, 1] for each.
        neutral: The neutral value of an opinion scale that has no negative values.

    Attributes:
        candidates_: The pairs that interacted and have no positive link.
        threshold_: The score above which a pair is predicted negative.
    """

    _fitted_attribute = "candidates_"

    lexicon: PathLike = "vader"
    scorer: Scorer | None = None
    neutral: float | None = None

    @abstractmethod
    def _fit(self) -> None:
        """Fit to `forum_`."""

    @abstractmethod
    def _score_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return a score in [0, 1] for each unlinked pair of node indices."""

    def fit(
        self, graph: SignedGraph, interactions: pd.DataFrame, content: pd.DataFrame | None = None
    ) -> Self:
        """Fit to a graph and its users' interactions.

        Args:
            graph: Its positive edges are the links; if it has no positive sign, its unsigned edges are.
            interactions: Columns `source`, `target`, and `text`, a numeric `opinion` or both. An opinion
                that is not neutral overrides the text.
            content: Columns `author` and `content`. `interactions` then has `content` instead of `target`.

        Returns:
            The fitted finder.

        Raises:
            SglError: An option is invalid, `graph` is bipartite or has no link, the inputs share no id,
                no interaction is negative, or the training samples have only one class.
        """
        self._reset_fitted()
        return self.fit_forum(self.build_forum(graph, interactions, content))

    def build_forum(
        self, graph: SignedGraph, interactions: pd.DataFrame, content: pd.DataFrame | None = None
    ) -> Forum:
        """Validate and score the inputs of `fit`. Several finders may share the result."""
        return Forum(validate_graph(graph), interactions, content, self.lexicon, self.scorer, self.neutral)

    def fit_forum(self, forum: Forum) -> Self:
        """`fit` on the result of `build_forum`."""
        self._reset_fitted()
        validate_integer("seed", self.seed, minimum=0)
        self.forum_, self.threshold_ = forum, 0.5
        self.device_ = resolve_device(self.device, forum.links.num_edges + forum.interaction_graph.num_edges)
        self._fit()
        self.candidates_ = forum.candidates
        return self

    def predict_proba(self, pairs: Any = None) -> np.ndarray:
        """Score pairs as negative links. A self-loop or a pair with a positive link scores 0.

        Args:
            pairs: [n, 2] node ids; by default, `candidates_`.

        Returns:
            [n, 2]: the score, and 1 minus the score.

        Raises:
            SglError: The finder is not fitted, or `pairs` is malformed.
        """
        source, target = self._locate_pairs(pairs)
        unlinked = ~self.forum_.has_link(source, target) & (source != target)
        scores = np.zeros(len(source))
        if unlinked.any():
            scores[unlinked] = self._score_pairs(source[unlinked], target[unlinked])
        return np.stack([scores, 1 - scores], axis=1)

    def _is_negative(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[:, 0] > self.threshold_

    def predict_table(self, pairs: Any = None) -> pd.DataFrame:
        """Rank pairs by descending score.

        Args:
            pairs: [n, 2] node ids; by default, `candidates_`.

        Returns:
            Columns `source`, `target`, `score` and `negative`; `NegativeLinkFinder` adds `comment`.

        Raises:
            SglError: The finder is not fitted, or `pairs` is malformed.
        """
        self._validate_fitted("graph, interactions")
        pairs = self.candidates_ if pairs is None else Pairs.from_any(pairs)
        probabilities = self.predict_proba(pairs)
        table = pairs.to_frame().assign(score=probabilities[:, 0], negative=self._is_negative(probabilities))
        table = self._add_columns(table, *self._locate_pairs(pairs))
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def _add_columns(self, table: pd.DataFrame, source: np.ndarray, target: np.ndarray) -> pd.DataFrame:
        return table

    def _locate_pairs(self, pairs: Any) -> tuple[np.ndarray, np.ndarray]:
        self._validate_fitted("graph, interactions")
        return self.forum_.links.locate_pairs(self.candidates_ if pairs is None else pairs)
