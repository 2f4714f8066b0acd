"""Loading and validating saved models."""

from typing import Any

import numpy as np

from sgl.backends import FEATURE_NAMES, resolve_device
from sgl.graph import require
from sgl.models.base import SignModel
from sgl.models.checkpoint import Checkpoint, read_checkpoint, read_weights, report_damage
from sgl.models.counting import CountModel
from sgl.models.registry import get_model_class, list_model_names
from sgl.models.serialization import export_model, restore_model
from sgl.utils import PathLike, SglError, quote_value


def load_model(path: PathLike, device: Any = "auto") -> SignModel:
    """Load a saved model. No code in the directory runs, and it can name only a registered model.

    Args:
        path: A directory that `save` wrote, on any device.
        device: "auto", "cpu", "cuda" or "cuda:N".

    Returns:
        The fitted model.

    Raises:
        SglError: If the directory is missing, is damaged, or needs a later version of sgl.
    """
    resolve_device(device, edge_count=0)  # an invalid device must not be reported as a damaged file
    checkpoint, graph = read_checkpoint(path)
    _get_allowed_class(checkpoint, path)
    with report_damage(path):
        model = restore_model(checkpoint, graph, device)
        # Weights of the wrong shape should fail here, not in the middle of a user's job.
        _validate_logits(model.decision_function([("", "")], graph.subgraph(slice(1))))
    return model


def read_count_checkpoint(path: PathLike) -> Checkpoint:
    """The weights of a saved `CountModel`. Its graph is loaded only to migrate it."""
    checkpoint = read_weights(path)
    if not issubclass(_get_allowed_class(checkpoint, path), CountModel):
        raise SglError(f"{path}: model={checkpoint.model} needs the whole graph; use logistic or a DBN")
    if not checkpoint.has_holdouts:  # saved before 0.4
        checkpoint = export_model(load_model(path, "cpu"))
    checkpoint.weights.pop("holdout_logits", None)  # one for each edge, and of no use without the graph
    with report_damage(path):
        model: Any = restore_model(checkpoint, None, "cpu")
        _validate_logits(model.score_counts(np.zeros((1, len(FEATURE_NAMES)))))
    return checkpoint


def _get_allowed_class(checkpoint: Checkpoint, path: PathLike) -> type:
    if checkpoint.model not in list_model_names("sign"):
        raise SglError(f"{path} holds the unknown model {quote_value(checkpoint.model)}: upgrade sgl")
    return get_model_class(checkpoint.model)


def _validate_logits(logits: np.ndarray) -> None:
    require(logits.shape == (1,) and np.isfinite(logits).all(), "its weights give no finite prediction")
