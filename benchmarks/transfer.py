"""The AUC of transfer between each ordered pair of networks, with one set of defaults.

Blind runs are scored on every edge of the target. With context, a seeded fraction of the target's signs is
known, and the others are scored.
"""

from collections.abc import Iterable
from functools import partial
from itertools import permutations
from types import SimpleNamespace

import numpy as np
from scipy.stats import norm

from benchmarks.common import Table, format_data_label, load_graph
from sgl.evaluation import compute_auc
from sgl.evaluation.metrics import compute_calibration_error
from sgl.graph import SignedGraph, sample_test_mask
from sgl.models import get_model_class
from sgl.transfer.blind import PRIOR_WEIGHTS
from sgl.transfer.features import BLIND
from sgl.transfer.unsigned import RankedFeatures


def evaluate_model(
    name: str, sources: list[SignedGraph], target: SignedGraph, options: SimpleNamespace
) -> list[float]:
    """The maximum similarity of `sources` to `target`, and the AUC and calibration error of model `name`."""
    is_blind = options.setting == BLIND
    is_test = target.sign != 0 if is_blind else sample_test_mask(target, 1 - options.known, options.seed)
    parameters = {"trust": options.trust} if name == "transfer" else {}
    model = get_model_class(name)(seed=options.seed, setting=options.setting, **parameters)
    model.fit(sources, target.hide_signs(is_test))
    p_positive, sign = model.predict_proba(target.edges[is_test])[:, 1], target.sign[is_test]
    return [max(model.likeness_), compute_auc(sign, p_positive), compute_calibration_error(sign, p_positive)]


def cross_validate_prior(graphs: dict[str, SignedGraph], table: Table) -> None:
    """`PRIOR_WEIGHTS` was selected on these networks. Repeat the selection with each one held out."""
    inputs, moments = {}, {}
    for name, graph in graphs.items():
        inputs[name] = RankedFeatures(graph, "cpu")(graph.source, graph.target)
        positive, negative = inputs[name][graph.sign > 0], inputs[name][graph.sign < 0]
        moments[name] = positive.mean(axis=0) - negative.mean(axis=0), np.cov(positive.T) + np.cov(negative.T)

    def estimate_auc(names: set[str], weights: np.ndarray) -> float:
        """The mean AUC of `weights` on the networks `names`, if each class is Gaussian."""
        z_scores = [
            mean_difference @ weights / np.sqrt(weights @ covariance @ weights + 1e-9)
            for mean_difference, covariance in (moments[name] for name in names)
        ]
        return norm.cdf(z_scores).mean()

    for name, graph in graphs.items():
        steps = np.eye(inputs[name].shape[1])
        weights, objective = np.zeros(len(steps)), partial(estimate_auc, graphs.keys() - {name})
        for _ in range(sum(map(abs, PRIOR_WEIGHTS.values()))):
            weights = max([*(weights + steps), *(weights - steps)], key=objective)
        auc = compute_auc(graph.sign, inputs[name] @ weights)
        table.add({"target": name, "AUC of a prior score selected on the others": f"{auc:.3f}"})


def run(options: SimpleNamespace, table: Table) -> None:
    graphs = {format_data_label(name): load_graph(name) for name in options.data}
    if options.index:
        return cross_validate_prior(graphs, table)
    cases = [([source], target) for source, target in permutations(graphs, 2)]
    if options.together:
        cases = [([name for name in graphs if name != target], target) for target in graphs]
    columns = ["similarity"]
    columns += [f"{name}: {metric}" for name in options.models for metric in ("AUC", "calibration error")]

    def add_row(source: str, target: str, values: Iterable[float]) -> None:
        fields = {column: f"{value:.3f}" for column, value in zip(columns, values, strict=True)}
        table.add({"source": source, "target": target} | fields)

    rows = []
    for source_names, target in cases:
        sources = [graphs[name] for name in source_names]
        results = [evaluate_model(name, sources, graphs[target], options) for name in options.models]
        rows.append([results[0][0], *(value for result in results for value in result[1:])])
        add_row(" + ".join(source_names), target, rows[-1])
    add_row("mean", "", np.mean(rows, axis=0))
