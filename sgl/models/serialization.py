"""Conversion between a fitted model and a `Checkpoint`."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import clone

from sgl.backends import resolve_device
from sgl.graph import Arrays, SignedGraph, require
from sgl.models.checkpoint import Checkpoint
from sgl.models.holdouts import HOLDOUT_COUNT, Holdout, get_holdout
from sgl.models.registry import get_model_class, list_model_names
from sgl.utils import SglError, to_device, to_numpy, validate_integer

if TYPE_CHECKING:
    from sgl.models.base import SignModel


def export_model(model: "SignModel") -> Checkpoint:
    """Everything that `save` writes except the graph. Missing holdout models are fitted first."""
    if model.name not in list_model_names("sign"):
        raise SglError(f"{model.name} cannot be saved: it has no config in conf/model with `task: sign`")
    groups = {"model": model._get_weights()}
    groups["validation"] = dict(zip(("sign", "p_positive"), model.validation_, strict=True))
    for index in range(0 if model._has_members else HOLDOUT_COUNT):
        refit, prior = get_holdout(model, index)
        groups[f"holdout.{index}"] = refit._get_weights() if refit else {"prior_logit": np.array([prior])}
    weights = {f"{group}.{name}": array for group in groups for name, array in groups[group].items()}
    graph = model.graph_
    if (known_logits := model._caches.get_cache(graph).known_logits) is not None:
        weights["holdout_logits"] = to_numpy(known_logits)
    parameters = {name: value for name, value in model.get_params().items() if name != "device"}
    columns = dict(graph.row_counts.columns) if graph.row_counts else {}
    return Checkpoint(model.name, parameters, graph.directed, weights, graph.bipartite, columns)


def restore_model(checkpoint: Checkpoint, graph: SignedGraph | None, device: str) -> "SignModel":
    """The inverse of `export_model`. Without its `graph`, a model can only convert inputs to logits."""
    model = get_model_class(checkpoint.model)(**checkpoint.parameters, device=device)
    weights = checkpoint.weights
    device = resolve_device(device) if graph is None else model._select_device(graph)
    model.set_params(device=device)
    validate_integer("seed", model.seed, minimum=0)
    _load_weights(model, _select_group(weights, "model."), device)
    model.validation_ = weights["validation.sign"], weights["validation.p_positive"]
    for index in range(HOLDOUT_COUNT if checkpoint.has_holdouts else 0):
        group = _select_group(weights, f"holdout.{index}.")
        if "prior_logit" in group:
            model._holdouts[index] = Holdout(None, float(group["prior_logit"].item()))
        else:
            model._holdouts[index] = Holdout(_load_weights(clone(model), group, device))
    if graph is not None:
        model.graph_, known_logits = graph, weights.get("holdout_logits")
        # Before 0.4 the cache was `known_logits`, and only in this case did its weights exclude the edge.
        if known_logits is None and model._has_members and model.split == "random":
            known_logits = weights.get("known_logits")
        if known_logits is not None:
            known_logits = known_logits.astype(np.float32, casting="equiv").reshape(graph.num_edges)
            model._caches.get_cache(graph).known_logits = to_device(known_logits, device)
    return model


def _select_group(weights: Arrays, prefix: str) -> Arrays:
    group = {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
    require(all(np.isfinite(array).all() for array in group.values()), "its weights are not finite")
    return group


def _load_weights(model: "SignModel", weights: Arrays, device: str) -> "SignModel":
    model._reset_state(device)
    model._set_weights(weights)
    return model
