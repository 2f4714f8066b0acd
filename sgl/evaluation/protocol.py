"""Hold out test edges, fit on the remaining edges, and score the test edges."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone

from sgl.evaluation.metrics import (
    EMBEDDEDNESS_BINS,
    compute_accuracy,
    compute_auc,
    compute_curves,
    compute_metrics,
)
from sgl.features import count_pairs
from sgl.graph import SignedGraph, splits
from sgl.models import SignModel, compute_prior_logit, validate_both_signs
from sgl.utils import SglError, track_progress, validate_choice, validate_integer, validate_number

_SEEN_ENDPOINT_GROUPS = ("both", "source only", "target only", "neither")

_TestSplit = tuple[SignedGraph, np.ndarray]
"""A context graph, and the rows of the full graph that are predicted from it."""


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`, which documents the fields."""

    metrics: dict[str, Any]
    predictions: pd.DataFrame
    model: SignModel


def evaluate(
    model: SignModel,
    graph: SignedGraph,
    *,
    seed: int | None = None,
    split: str | None = None,
    test_size: float = splits.TEST_SIZE,
    steps: int | None = None,
    keep_structure: bool = False,
    balance: bool = False,
) -> Evaluation:
    """Fit a clone of `model` with some signed edges held out, and score it on those edges.

    Args:
        model: A sign predictor. It is not modified.
        graph: The graph to split into training and test edges.
        seed: The seed of the split. Defaults to `model.seed`.
        split: "random", or "time" to replay the latest edges in steps, each predicted from all strictly
            earlier edges. Defaults to `model.split`. The model is trained with the same split.
        test_size: The fraction of the signed edges to hold out.
        steps: The maximum number of replay steps for `split="time"`. The default depends on the edge count.
        keep_structure: Keep the test edges in the training graph, with unknown sign.
        balance: Score equally many positive and negative edges, with the model's prior shifted to 0.5.

    Returns:
        An `Evaluation`: the `metrics` listed in docs/evaluation.md, the fitted `model`, and `predictions`
        with the columns source, target, p_positive and true_sign for each test edge, in input order.

    Raises:
        SglError: If an argument is invalid, a split lacks a class, or `split="time"` has too few timestamps.
    """
    if not isinstance(model, SignModel):
        raise SglError(f"expected a model such as sgl.SignPredictor(), not a {type(model).__name__}")
    seed, split = model.seed if seed is None else seed, split or model.split
    validate_choice("split", split, ("random", "time"))
    validate_choice("keep_structure", keep_structure, (True, False))
    validate_choice("balance", balance, (True, False))
    validate_both_signs(graph.sign[splits.find_signed_rows(graph)], "in the data")
    training_steps = steps
    if split == "time":
        if keep_structure:
            raise SglError("keep_structure=true would leak future edges with split=time")
        steps = splits.get_default_step_count(graph.num_edges) if steps is None else steps
        validate_integer("steps", steps)
        validate_number("test_size", test_size, 0, 1)
        training_steps = model.steps or max(2, round(steps * (1 - test_size) / test_size))
        train, test_splits, steps = _split_by_time(graph, test_size, steps)
    else:
        is_test = splits.sample_test_mask(graph, test_size, seed)
        train = graph.hide_signs(is_test) if keep_structure else graph.subgraph(~is_test)
        test_splits = [(train, np.flatnonzero(is_test))]

    model = clone(model).set_params(split=split, steps=training_steps)
    start_time = perf_counter()
    model.fit(train)
    fit_seconds = perf_counter() - start_time
    test, predict_seconds = _predict_splits(model, graph, test_splits)
    validate_both_signs(test["sign"].to_numpy(), "that were held out")
    if balance:
        test = test.iloc[splits.sample_balanced_rows(test["sign"].to_numpy(), seed)]
        test = test.assign(logit=test["logit"] - compute_prior_logit(train.sign))

    sign, p_positive = test["sign"].to_numpy(), expit(test["logit"].to_numpy())
    embeddedness = np.searchsorted(list(EMBEDDEDNESS_BINS.values()), test["common_nodes"], side="right") - 1
    metrics = {
        **compute_metrics(sign, p_positive),
        "val_auc": compute_auc(*model.validation_),
        "split": split,
        "steps": steps,
        "train_edges": int(np.count_nonzero(train.sign)),
        "test_edges": len(test),
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
        "by_embeddedness": _score_groups(sign, p_positive, embeddedness, EMBEDDEDNESS_BINS),
        "by_seen_ends": _score_groups(sign, p_positive, test["unseen"].to_numpy(), _SEEN_ENDPOINT_GROUPS),
        "curves": compute_curves(sign, p_positive),
    }
    pairs = graph.edges[test.index.to_numpy()].to_frame()
    return Evaluation(metrics, pairs.assign(p_positive=p_positive, true_sign=sign), model)


def _split_by_time(
    graph: SignedGraph, test_size: float, max_step_count: int
) -> tuple[SignedGraph, Iterable[_TestSplit], int]:
    """The training graph, the replay's splits, and the step count after grouping equal timestamps."""
    order, time, undated_count = splits.sort_rows_by_time(graph.get_index("cpu"))
    order, time = order[undated_count:], time[undated_count:]  # an edge with no time may be a future one
    signed_indices = np.flatnonzero(graph.sign[order])
    test_start = signed_indices[-splits.compute_test_count(len(signed_indices), test_size)]
    starts = splits.find_step_starts(time, test_start, max_step_count)
    if starts[0] == 0:
        raise SglError(splits.TOO_FEW_TIMES_MESSAGE)
    history = graph.subgraph(order)

    def iterate_splits() -> Iterator[_TestSplit]:
        for start, stop in track_progress(pairwise([*starts, len(order)]), "Replaying", len(starts)):
            if len(rows := order[start:stop][history.sign[start:stop] != 0]):
                yield history.subgraph(slice(start)), rows

    return history.subgraph(slice(starts[0])), iterate_splits(), len(starts)


def _predict_splits(
    model: SignModel, graph: SignedGraph, test_splits: Iterable[_TestSplit]
) -> tuple[pd.DataFrame, float]:
    """Each test edge's logit, sign and grouping keys, indexed by row, and the seconds spent predicting."""
    tables, seconds = [], 0.0
    for context_graph, rows in test_splits:
        pairs = graph.edges[rows]
        start_time = perf_counter()
        logits = model.decision_function(pairs, context_graph)
        seconds += perf_counter() - start_time
        counts = count_pairs(context_graph, pairs.source, pairs.target, model.device_, names=["common_nodes"])
        is_unseen = context_graph.signed_degree == 0
        unseen = 2 * is_unseen[pairs.source] + is_unseen[pairs.target]  # indexes _SEEN_ENDPOINT_GROUPS
        tables.append(pd.DataFrame({"logit": logits, "common_nodes": counts[:, 0], "unseen": unseen}, rows))
    test = pd.concat(tables).sort_index()
    return test.assign(sign=graph.sign[test.index]), seconds


def _score_groups(
    sign: np.ndarray, p_positive: np.ndarray, group_indices: np.ndarray, group_names: Iterable[str]
) -> dict[str, dict[str, Any]]:
    scores = {}
    for index, name in enumerate(group_names):
        rows = sign[group_indices == index], p_positive[group_indices == index]
        scores[name] = {"edges": len(rows[0]), "auc": compute_auc(*rows), "accuracy": compute_accuracy(*rows)}
    return scores
