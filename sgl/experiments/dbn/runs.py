"""The deep belief network paper's experiments, on balanced held-out edges."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone

from sgl.backends import FEATURE_NAMES
from sgl.evaluation import compute_metrics
from sgl.features import PathSimilarity, training_table
from sgl.graph import GraphView, SignedGraph, sample_balanced_rows, sample_connected_subgraph
from sgl.models import LogisticPredictor, compute_prior_logit, validate_both_signs
from sgl.models.dbn import DBNFeaturesPredictor, DBNPredictor, DBNUnsupervisedPredictor, SharedLayers
from sgl.utils import track_progress, validate_choice

SAMPLE_EDGE_COUNT = 5000
TOP_K_METHODS = {f"friend_tns, top {k}": k for k in (5, 10, 20)}
CODE_MODELS = {f"26-{width}-1": DBNUnsupervisedPredictor(widths=(width,)) for width in (13, 26, 52)}
FEATURE_MODELS = {f"26-26-{n} + logistic": DBNFeaturesPredictor(widths=(26, n)) for n in (13, 26, 52)}
JOINT_MODELS = {
    "26-26-26-52 joint": DBNPredictor(fine_tune=False),
    "26-26-26-52 joint, fine-tuned": DBNPredictor(),
}
_MODELS = {"logistic": LogisticPredictor(), **CODE_MODELS, **FEATURE_MODELS, **JOINT_MODELS}
# These methods are also tested across datasets, and with label leakage.
MAIN_METHODS = ("logistic", "26-26-1", "26-26-26 + logistic", *JOINT_MODELS)


@dataclass(frozen=True)
class LabeledCounts:
    counts: np.ndarray
    sign: np.ndarray

    def leak_labels(self) -> "LabeledCounts":
        """DELIBERATE LEAK: add each row's label to its own degree counts. Nothing else in sgl does this."""
        counts = self.counts.copy()
        for name in ("u_out_pos", "v_in_pos"):
            counts[np.arange(len(counts)), FEATURE_NAMES.index(name) + (self.sign < 0)] += 1
        return LabeledCounts(counts, self.sign)


@dataclass(frozen=True)
class Results:
    scores: pd.DataFrame  # the metrics of each (method, train, test, leak)
    codes: dict[tuple[str, str], pd.DataFrame]  # by (train, test): each test edge's code `x`, `y` and `sign`


def run_experiments(graphs: Mapping[str, SignedGraph], scope: str, seed: int, device: Any) -> Results:
    """Evaluate every method. `scope` is "sample" for the paper's small, balanced subgraphs, or "full"."""
    validate_choice("task.scopes", scope, ("sample", "full"))
    if scope == "sample":
        graphs = {name: sample_connected_subgraph(graphs[name], SAMPLE_EDGE_COUNT, seed) for name in graphs}
    splits = {name: _split_counts(graph, seed, device) for name, graph in graphs.items()}
    scores, codes = {}, {}
    for name, (train, test) in splits.items():
        fit_model = partial(_fit_model, seed=seed, device=device, shared_layers={})
        prior_logit = compute_prior_logit(train.sign)
        for method, metrics in _score_friend_tns(graphs[name]):
            scores[method, name, name, False] = metrics
        for method, model in track_progress(_MODELS.items(), f"{name} ({scope})", len(_MODELS)):
            fitted = fit_model(model, train)
            for test_name in splits if method in MAIN_METHODS else [name]:
                rows = splits[test_name][1]
                scores[method, name, test_name, False] = _score_model(fitted, rows, prior_logit)
            if method in MAIN_METHODS:
                fitted = fit_model(model, train.leak_labels())
                scores[method, name, name, True] = _score_model(fitted, test.leak_labels(), prior_logit)
        encoder = fit_model(DBNFeaturesPredictor(widths=(26, 2)), train)
        for test_name, (_, rows) in splits.items():
            x, y = encoder.compute_representation(rows.counts).T
            codes[name, test_name] = pd.DataFrame({"x": x, "y": y, "sign": rows.sign})
    key_columns = ["scope", "method", "train", "test", "leak"]
    keys = pd.DataFrame([(scope, *key) for key in scores], columns=key_columns)
    return Results(keys.join(pd.DataFrame(scores.values())), codes)


def _split_counts(graph: SignedGraph, seed: int, device: Any) -> list[LabeledCounts]:
    """The training rows and the balanced test rows of `graph`."""
    table = training_table(graph, seed, device=device)
    train, test = (table[table["split"] == split] for split in ("train", "test"))
    validate_both_signs(test["sign"].to_numpy(), "that were held out")
    test = test.iloc[sample_balanced_rows(test["sign"].to_numpy(), seed)]
    return [
        LabeledCounts(rows[list(FEATURE_NAMES)].to_numpy(np.float32), rows["sign"].to_numpy())
        for rows in (train, test)
    ]


def _fit_model(model: Any, train: LabeledCounts, seed: int, device: Any, shared_layers: SharedLayers) -> Any:
    model = clone(model).set_params(seed=seed, device=device)
    with nullcontext() if isinstance(model, LogisticPredictor) else model.share_layers(shared_layers):
        return model.fit_counts(train.counts, train.sign)


def _score_model(model: Any, test: LabeledCounts, prior_logit: float) -> dict[str, float | None]:
    """The metrics on `test`, which is balanced, so the training rows' `prior_logit` is subtracted."""
    return compute_metrics(test.sign, expit(model.score_counts(test.counts) - prior_logit))


def _score_friend_tns(graph: SignedGraph) -> Iterator[tuple[str, dict[str, float | None]]]:
    """Each top-k method's metrics under the paper's protocol, WHICH READS THE LABELS to select test edges.

    For each user it selects the k most similar positive edges and the k least similar negative ones, with k
    capped at the size of the user's minority class. The more similar half is predicted positive.
    """
    edges = pd.DataFrame({"user": graph.source, "sign": graph.sign})
    edges = edges.assign(
        similarity=PathSimilarity(GraphView(graph.get_index("cpu")))(graph.source, graph.target)
    )[graph.sign != 0]
    user, sign = edges["user"], edges["sign"]
    rank = (edges["similarity"] * sign).groupby([user, sign]).rank("first", ascending=False)
    minority_count = np.minimum(*((sign == label).groupby(user).transform("sum") for label in (-1, 1)))
    for method, k in TOP_K_METHODS.items():
        test = edges[rank <= np.minimum(minority_count, k)]
        if len(test):
            p_positive = test["similarity"].rank(pct=True).to_numpy()
            yield method, compute_metrics(test["sign"].to_numpy(), p_positive)
