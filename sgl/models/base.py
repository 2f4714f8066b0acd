"""The base class of the sign models."""

from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from sgl.backends import report_out_of_memory, resolve_data_device, resolve_device
from sgl.features import FeatureBlock
from sgl.graph import Arrays, GraphView, Pairs, SignedGraph, Splits, splits, validate_graph
from sgl.models.cache import FeatureExtractor, GraphCaches
from sgl.models.checkpoint import write_checkpoint
from sgl.models.estimator import SignClassifier, validate_both_signs, validate_direction
from sgl.models.explanation import explain_pairs
from sgl.models.holdouts import Holdout, assign_edge_holdouts
from sgl.models.routing import PairRouter
from sgl.models.serialization import export_model
from sgl.utils import Array, PathLike, SglError, to_numpy, validate_choice, validate_integer


class SignModel(SignClassifier):
    """Learns from a graph's signed edges, and scores pairs in the user's own ids.

    Args:
        split: "random" trains to fill in missing signs. "time" trains to forecast the next edges.
        steps: With split="time", the number of steps in which the graph's history is replayed.

    Attributes:
        graph_: The training graph.
        validation_: The signs of training edges, and their P(positive) by weights that did not train on them.
    """

    _fitted_attribute = "graph_"
    _weight_shapes: ClassVar[dict[str, int | tuple[int, ...]]] = {}
    """The arrays to save, beside those of the base classes. The key "coef" names the attribute `coef_`."""
    _has_members: ClassVar[bool] = False
    """Whether the model is an ensemble that holds out edges itself, as `SignPredictor` does."""
    _uses_gpu: ClassVar[bool] = True
    _cpu_chunk_size: ClassVar[int] = 2**15
    """The pairs that are scored at once on the CPU."""

    split: str = "random"
    steps: int | None = None

    @abstractmethod
    def _fit(self, graph: SignedGraph) -> None:
        """Train on `_split_edges(graph)`, and call `_set_validation`."""

    @abstractmethod
    def _build_extractor(self, view: GraphView) -> FeatureExtractor:
        """Do all the computation that spans `view`. The result is cached."""

    @abstractmethod
    def _compute_logits(self, inputs: Any) -> Array:
        """The log-odds of a positive sign for each row that an extractor returned, on the same device."""

    def _get_explanation_schema(self) -> tuple[list[FeatureBlock], np.ndarray]:
        """The blocks of the inputs, and the inputs of a typical training pair."""
        raise NotImplementedError

    def _assign_holdouts(self) -> Array:
        """For each edge of `graph_`, the int8 index of the weights that did not train on it, or -1."""
        return assign_edge_holdouts(self.graph_.edges)

    def _limit_threads(self) -> AbstractContextManager[None]:
        """The context in which the model fits and scores."""
        return nullcontext()

    def _get_weights(self) -> Arrays:
        shapes = self._collect_weight_shapes()
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and name.endswith("_") and name[:-1] not in shapes:
                raise SglError(f"{self.name} cannot be saved: its _weight_shapes lacks '{name[:-1]}'")
        return {name: np.reshape(getattr(self, f"{name}_"), shape) for name, shape in shapes.items()}

    def _set_weights(self, weights: Arrays) -> None:
        """Restore the result of `_get_weights` on `device_`. Declared arrays are popped from `weights`."""
        for name, shape in self._collect_weight_shapes().items():
            setattr(self, f"{name}_", weights.pop(name).reshape(shape))

    def _collect_weight_shapes(self) -> dict[str, Any]:
        return dict(item for cls in type(self).mro() for item in vars(cls).get("_weight_shapes", {}).items())

    @report_out_of_memory()
    def fit(self, graph: SignedGraph) -> Self:
        """Train on the signed edges of `graph`. Edges of unknown sign serve as structure.

        Returns:
            The model.

        Raises:
            SglError: If a parameter is invalid, or `graph` lacks one of the two signs.
        """
        self._reset_fitted()
        self._fit_weights(validate_graph(graph))
        self.graph_ = graph
        return self

    @report_out_of_memory()
    def decision_function(self, pairs: Any, graph: SignedGraph | None = None) -> np.ndarray:
        router = self._build_router(graph)
        with self._limit_threads():
            return to_numpy(router.score_pairs(Pairs.from_any(pairs)))

    @report_out_of_memory()
    def explain(self, pairs: Any, graph: SignedGraph | None = None, top: int = 3) -> pd.DataFrame:
        """`predict_table`, with the feature blocks that have the largest effect on each prediction.

        Args:
            pairs, graph: As for `predict_proba`.
            top: The number of blocks to report.

        Returns:
            The added columns are `evidence_1`, a sentence with counts, `effect_1`, the change in the
            log-odds of a positive sign from those of a typical pair, and so on up to `top`.

        Raises:
            SglError: If the model has no explanations, or as `predict_proba` does.
        """
        validate_integer("top", top)
        self.validate_explainable()
        pairs = Pairs.from_any(pairs)
        evidence = explain_pairs(self._build_router(graph), pairs, *self._get_explanation_schema(), top)
        return pd.concat([self.predict_table(pairs, graph), evidence], axis=1)

    def validate_explainable(self) -> None:
        """Raise `SglError` if the model has no explanations."""
        if type(self)._get_explanation_schema is SignModel._get_explanation_schema:
            raise SglError(f"model={self.name} cannot explain its predictions: use the default model")

    def save(self, path: PathLike) -> None:
        """Write the directory `path` for `load_model`. It includes the training graph and its ids.

        Raises:
            SglError: If the model is not fitted or not registered, or `path` holds anything but a model.
        """
        self._validate_fitted("graph")
        write_checkpoint(export_model(self), self.graph_, path)

    def _fit_weights(self, graph: SignedGraph) -> None:
        validate_integer("seed", self.seed, minimum=0)
        validate_choice("split", self.split, ("random", "time"))
        if self.steps is not None and self.split != "time":
            raise SglError(f"steps={self.steps} applies only with split=time")
        self._reset_state(self._select_device(graph))
        splits.validate_signed(sign := graph.get_index(self.device_).sign)
        validate_both_signs(sign[sign != 0], "to learn from")
        self.validation_ = np.empty(0, np.int8), np.empty(0)
        with self._limit_threads():
            self._fit(graph)

    def _select_device(self, graph: SignedGraph) -> str:
        if self._uses_gpu:
            return resolve_data_device(self.device, graph, is_size_aware=True)
        resolve_device(self.device, edge_count=0)  # an invalid or unusable device is still an error
        return "cpu"

    def _split_edges(self, graph: SignedGraph, max_rows: int = 0, min_folds: int = 3) -> Splits:
        """Batches of training edges, about `max_rows` at most, each with a view that hides them."""
        index, is_random = graph.get_index(self.device_), self.split == "random"
        min_folds = min_folds if is_random else splits.FOLD_COUNT
        mask = splits.sample_training_mask(index, self.seed, max_rows or splits.MAX_TRAINING_ROWS, min_folds)
        return (
            splits.split_by_fold(index, self.seed, mask)
            if is_random
            else splits.split_by_step(index, self.steps, mask)
        )

    def _set_validation(self, sign: Array, logits: Array) -> None:
        """Record the predictions of weights that did not train on these rows."""
        self.validation_ = to_numpy(sign), expit(to_numpy(logits), dtype=np.float64)

    def _reset_state(self, device: str) -> None:
        self.device_, self._caches = device, GraphCaches()
        self._holdouts: dict[int, Holdout] = {}

    def _build_router(self, graph: SignedGraph | None) -> PairRouter:
        self._validate_fitted("graph")
        graph = self.graph_ if graph is None else validate_graph(graph)
        validate_direction(self.graph_.directed, graph.directed)
        if self.graph_.bipartite and not graph.bipartite:
            raise SglError("the model was fitted on a bipartite graph: read this one with bipartite=true too")
        return PairRouter(self, graph, self._caches.get_cache(graph))
