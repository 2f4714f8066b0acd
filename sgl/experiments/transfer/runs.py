"""The transfer paper's three studies, with the target's test signs hidden before anything is computed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone

from sgl.backends import resolve_device
from sgl.evaluation import compute_metrics
from sgl.graph import TEST_SIZE, SignedGraph, sample_test_mask
from sgl.models import validate_both_signs
from sgl.transfer import ALPHA, NMTFPredictor, SourceOnlyPredictor, SPBBTLPredictor
from sgl.utils import track_progress

METHODS: dict[str, SourceOnlyPredictor] = {
    "sp_bbtl": SPBBTLPredictor(),
    "sp_bbtl, source rebuilt": SPBBTLPredictor(rebuild="source"),
    "source_only": SourceOnlyPredictor(),
    "nmtf": NMTFPredictor(),
}


@dataclass(frozen=True)
class Condition:
    """The parameters of one measurement. `study` names the field that varies."""

    study: str
    source_rows: int
    target_rows: int
    negative_share: float
    alpha: float = ALPHA


def iterate_conditions(
    studies: Mapping[str, Sequence[Any]], source_rows: int, target_rows: int
) -> Iterator[Condition]:
    """A condition for each value of each of `studies`. The other fields are fixed as in the paper."""
    for study, values in studies.items():
        baseline = Condition(study, source_rows, target_rows, 0.7 if study == "alpha" else 0.3)
        yield from (replace(baseline, **{study: value}) for value in values)


def run_studies(
    source: SignedGraph,
    target: SignedGraph,
    setting: str,
    conditions: list[Condition],
    seed: int,
    device: Any,
) -> pd.DataFrame:
    """A row of metrics for each condition and method. All methods get the same edges."""
    device, is_test = resolve_device(device), sample_test_mask(target, TEST_SIZE, seed)
    graphs, test_sign = [source, target.hide_signs(is_test)], target.sign[is_test]
    validate_both_signs(source.sign[source.sign != 0], "in the source")
    validate_both_signs(test_sign, "that were held out")
    datasets = {}  # keyed by whether the rows include node factors
    for model in (SourceOnlyPredictor(seed=seed), NMTFPredictor(seed=seed)):
        source_features, target_features = model.build_features(graphs, setting, device)
        test_inputs = target_features(target.source[is_test], target.target[is_test])
        datasets[isinstance(model, NMTFPredictor)] = *source_features.compute_training_rows(seed), test_inputs

    scores = []
    for condition in track_progress(conditions, f"Evaluating ({setting})", len(conditions)):
        for method, template in METHODS.items():
            inputs, sign, test_inputs = datasets[isinstance(template, NMTFPredictor)]
            train = sample_rows(sign, condition.source_rows, condition.negative_share, seed)
            test = sample_rows(test_sign, condition.target_rows, condition.negative_share, seed)
            model = clone(template)
            if isinstance(model, SPBBTLPredictor):
                model.set_params(alpha=condition.alpha)
            model.fit_rows(inputs[train], sign[train], test_inputs[test])
            metrics = compute_metrics(test_sign[test], expit(model.score_rows(test_inputs[test])))
            counts = {"distinct_source_rows": len(set(train)), "distinct_target_rows": len(set(test))}
            scores.append({"setting": setting, **vars(condition), "method": method, **counts, **metrics})
    return pd.DataFrame(scores)


def sample_rows(sign: np.ndarray, row_count: int, negative_fraction: float, seed: int) -> np.ndarray:
    """Sample `row_count` indices of `sign`. They repeat only if a class has fewer than are requested."""
    negative_count = min(max(round(row_count * negative_fraction), 1), row_count - 1)
    rng = np.random.default_rng(seed)
    negatives = np.resize(rng.permutation(np.flatnonzero(sign < 0)), negative_count)
    positives = np.resize(rng.permutation(np.flatnonzero(sign > 0)), row_count - negative_count)
    return np.concatenate([negatives, positives])
