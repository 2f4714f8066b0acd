"""SP_BBTL and its two baselines: logistic regressions that differ in their inputs."""

import math
import sys
from typing import Any, ClassVar, Self

import numpy as np

from sgl.graph import SignedGraph
from sgl.models import fit_standardized_logistic
from sgl.transfer import solver
from sgl.transfer.base import TransferModel
from sgl.transfer.factorization import factorize_graphs
from sgl.transfer.features import PaperFeatures
from sgl.transfer.unsigned import stack_endpoints
from sgl.utils import iterate_chunks, validate_choice, validate_integer, validate_number


class SourceOnlyPredictor(TransferModel):
    """A logistic regression, trained on the sources' features and applied to the target's unchanged.

    Args:
        C: The inverse strength of the L2 penalty.
    """

    _chunk_size: ClassVar[int] = 2**20

    C: float = 1.0

    def build_features(self, graphs: list[SignedGraph], setting: str, device: str) -> list[PaperFeatures]:
        """One extractor for each of `graphs`, of the rows that `fit_rows` and `score_rows` take."""
        return [PaperFeatures(graph, setting, device) for graph in graphs]

    def fit_rows(self, inputs: np.ndarray, sign: np.ndarray, target_inputs: np.ndarray) -> Self:
        """Train on the sources' `inputs` and `sign`. `target_inputs` are unlabeled rows of the target."""
        validate_number("C", self.C, 0, math.inf)
        self.coef_, self.intercept_ = fit_standardized_logistic(inputs, sign, self.C)
        return self

    def score_rows(self, inputs: np.ndarray) -> np.ndarray:
        """The log-odds of a positive sign for the target's feature rows `inputs`."""
        return inputs @ self.coef_ + self.intercept_

    def _fit(self, sources: list[SignedGraph], target: SignedGraph) -> None:
        *extractors, self._features = self.build_features([*sources, target], self.setting_, self.device_)
        rows = (extractor.compute_training_rows(self.seed) for extractor in extractors)
        inputs, sign = map(np.concatenate, zip(*rows, strict=True))
        self.fit_rows(inputs, sign, self._features(*stack_endpoints(target, self._select_target_rows())))

    def _select_target_rows(self) -> slice:
        """The target's edges whose features `fit_rows` reads."""
        return slice(0)

    def _compute_logits(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        directions = self.target_.list_directions(source, target)
        endpoints = np.hstack(directions)
        chunks = iterate_chunks(endpoints.shape[1], self._chunk_size, "Predicting")
        logits = np.concatenate([self.score_rows(self._features(*endpoints[:, rows])) for rows in chunks])
        return np.mean(np.split(logits, len(directions)), axis=0)


class NMTFPredictor(SourceOnlyPredictor):
    """Source-Only, with node factors from a joint non-negative tri-factorization of the unsigned graphs.

    Args:
        rank: The number of columns in each factor, at most 512.
        iterations: The number of multiplicative updates.
        penalty: The L2 penalty on the middle factor, which the graphs share.
    """

    rank: int = 16
    iterations: int = 50
    penalty: float = 1.0

    def build_features(self, graphs: list[SignedGraph], setting: str, device: str) -> list[PaperFeatures]:
        validate_integer("rank", self.rank, maximum=512)
        validate_integer("iterations", self.iterations)
        validate_number("penalty", self.penalty, 0, math.inf)
        factors, _ = factorize_graphs(graphs, self.rank, self.iterations, self.penalty, self.seed)
        return [PaperFeatures(graph, setting, device, factors[index]) for index, graph in enumerate(graphs)]


class SPBBTLPredictor(SourceOnlyPredictor):
    """Source-Only, after one network's features are reconstructed from the other's, on the CPU.

    Args:
        rebuild: "target" scores the target's vectors as reconstructed from the source's. "source" trains on
            the source's vectors as reconstructed from the target's.
        k, alpha, candidates, time_limit, node_limit: Those of `sgl.transfer.solver.solve`.

    Attributes:
        codes_: The latest reconstruction, with its bounds: of the last pairs scored, or of the source.
    """

    _chunk_size = sys.maxsize  # so that `time_limit` and `codes_` cover every pair

    rebuild: str = "target"
    k: int = solver.K
    alpha: float = solver.ALPHA
    candidates: int | str = solver.CANDIDATES
    time_limit: float | None = None
    node_limit: int | None = None

    def fit_rows(self, inputs: np.ndarray, sign: np.ndarray, target_inputs: np.ndarray) -> Self:
        validate_choice("rebuild", self.rebuild, ("target", "source"))
        solver.validate_options(**self._get_solver_options())
        self.atoms_ = inputs if self.rebuild == "target" else target_inputs
        training_inputs = inputs if self.rebuild == "target" else self._reconstruct_rows(inputs)
        return super().fit_rows(training_inputs, sign, target_inputs)

    def score_rows(self, inputs: np.ndarray) -> np.ndarray:
        return super().score_rows(self._reconstruct_rows(inputs) if self.rebuild == "target" else inputs)

    def _select_target_rows(self) -> slice:
        return slice(None if self.rebuild == "source" else 0)

    def _get_solver_options(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("k", "alpha", "candidates", "time_limit", "node_limit")}

    def _reconstruct_rows(self, vectors: np.ndarray) -> np.ndarray:
        self.codes_ = solver.solve(vectors, self.atoms_, **self._get_solver_options())
        return self.codes_.code @ self.atoms_
