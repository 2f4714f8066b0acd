"""The negative-link paper's experiments, on a signed network with text. Only this module reads its signs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from sgl.graph import Pairs, SignedGraph
from sgl.models import get_model_class, list_model_names, validate_both_signs
from sgl.negative import Finder, NaiveBayesFinder, SABTFinder
from sgl.utils import group_by_key, track_progress, validate_integer

_PUBLIC_FRACTION = 0.5
_WALKS_PER_DISTRACTOR = 4


@dataclass(frozen=True)
class Trial:
    links: SignedGraph
    pairs: Pairs  # the `rated_count` rated pairs that are not public links, then the distractors
    is_negative: np.ndarray
    rated_count: int


def make_trial(graph: SignedGraph, seed: int, distractors: int) -> Trial:
    """Make half of the positive ratings public. Test on the other ratings, with `distractors` pairs each."""
    validate_integer("task.distractors", distractors, minimum=0, maximum=100)
    rng = np.random.default_rng(seed)
    is_public = (rng.random(graph.num_edges) < _PUBLIC_FRACTION) & (graph.sign > 0)
    links, hidden = graph.subgraph(is_public), graph.subgraph(~is_public & (graph.sign != 0))
    validate_both_signs(hidden.sign, "to test on")
    source, target = _sample_distractors(graph, links, distractors * hidden.num_edges, rng)
    pairs = Pairs(graph.nodes, np.append(hidden.source, source), np.append(hidden.target, target))
    return Trial(links, pairs, np.append(hidden.sign < 0, np.zeros(len(source), np.bool_)), hidden.num_edges)


def _sample_distractors(
    graph: SignedGraph, links: SignedGraph, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return [2, <= count]: distinct pairs with a common neighbor in `links` and no edge in `graph`."""
    source, target, _ = links.list_directed_edges()
    source, target = np.append(source, target), np.append(target, source)
    offsets, neighbors = group_by_key(source, target, graph.num_nodes)
    first_edges = rng.integers(len(source), size=count * _WALKS_PER_DISTRACTOR)
    u, middle = source[first_edges], target[first_edges]
    v = neighbors[rng.integers(offsets[middle], offsets[middle + 1])]
    is_valid = (u != v) & (graph.find_edges(u, v) < 0) & (graph.find_edges(v, u) < 0)
    is_valid &= ~pd.Index(graph.compute_pair_keys(u, v)).duplicated()
    return np.stack([u, v])[:, is_valid][:, :count]


def remove_words(interactions: pd.DataFrame, prefixes: list[str]) -> pd.DataFrame:
    """Remove the words that start with any of `prefixes`, such as those that leak the label."""
    if not prefixes:
        return interactions
    pattern = r"(?i)\b(" + "|".join(re.escape(str(prefix)) for prefix in prefixes) + r")\w*"
    return interactions.assign(text=interactions["text"].str.replace(pattern, "", regex=True))


def _iterate_settings() -> Iterator[tuple[str, str, Finder]]:
    """Yield (study, setting, unfitted finder)."""
    baselines = ("random", "shortest_path", "negative_interaction", "balanced_interaction")
    for name in dict.fromkeys(["anchored", "sabt", "naive_bayes", *baselines, *list_model_names("negative")]):
        yield "comparison", name, get_model_class(name)()
    for groups in (["F1"], ["F1", "F2"], ["F1", "F2", "F3"]):
        for label, finder_class in (("SVM", SABTFinder), ("Naive Bayes", NaiveBayesFinder)):
            yield "features", f"{label}, {'+'.join(groups)}", finder_class(features=groups)
    yield "features", "SVM, all, with the pair's own sentiment", SABTFinder(own_sentiment=True)
    for value in (0.05, 0.1, 0.25, 0.5, 0.75, 1):
        yield "Cn", f"{value:g}", SABTFinder(Cn=value)
    for weight in ("full", "count", 1):
        yield "weight", str(weight), SABTFinder(weight=weight)
    for value in (0, 0.001, 0.01, 0.03, 0.1, 1):
        yield "Cb", f"{value:g}", SABTFinder(Cb=value)
    yield "samples", "majority balance, against links", SABTFinder()
    yield "samples", "strict balance", SABTFinder(balance="strict")
    yield "samples", "against unlinked pairs", SABTFinder(contrast="unlinked")


def run_experiments(
    graph: SignedGraph, interactions: pd.DataFrame, lexicon: str, distractors: int, seed: int, device: Any
) -> pd.DataFrame:
    """Return a row of metrics for each study, setting, and test set: "rated" or "with distractors"."""
    trial = make_trial(graph, seed, distractors)
    comments = interactions[["source", "target", "text"]]  # the ratings are the labels, so they are dropped
    forum = get_model_class("random")(lexicon=lexicon).build_forum(trial.links, comments)
    subsets = {"rated": slice(trial.rated_count)} | ({"with distractors": slice(None)} if distractors else {})
    settings, rows, predictions = list(_iterate_settings()), [], {}
    progress_label = f"Experiments ({lexicon}, seed {seed})"
    for study, setting, finder in track_progress(settings, progress_label, len(settings)):
        if repr(finder) not in predictions:
            fitted = clone(finder).set_params(seed=seed, device=device).fit_forum(forum)
            predictions[repr(finder)] = fitted.predict_proba(trial.pairs)[:, 0], fitted.threshold_
        scores, threshold = predictions[repr(finder)]
        for name, subset in subsets.items():
            keys = {"lexicon": lexicon, "seed": seed, "study": study, "setting": setting, "pairs": name}
            rows.append(keys | _compute_metrics(trial.is_negative[subset], scores[subset], threshold))
    return pd.DataFrame(rows)


def _compute_metrics(is_negative: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, float]:
    precision, recall, f1, _ = precision_recall_fscore_support(
        is_negative, scores > threshold, average="binary", zero_division=0.0
    )
    return {
        "average precision": average_precision_score(is_negative, scores),
        "F1": f1,
        "precision": precision,
        "recall": recall,
        "accuracy": float(np.mean(is_negative == (scores > threshold))),
    }
