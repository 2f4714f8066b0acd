"""The default model compared with SDGNN and SiGAT of torch-geometric-signed-directed, on one split.

The baselines hold out 1/16 of the training edges to select their best epoch. Their time runs from model
construction to that epoch, and excludes the logistic regression that scores their embeddings.
sgl's time is fit plus predict.
"""

import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

import sgl
from benchmarks.common import Table, format_data_label, format_number, load_graph, measure_once, run_benchmark
from sgl.evaluation import compute_auc
from sgl.graph import TEST_SIZE, sample_test_mask
from sgl.nn.geometric import validate_message_passing

_EPOCHS_PER_VALIDATION = 10
_MIN_AUC = 0.55
_MAX_PROBE_ROWS = 100_000
_COLUMNS = ("data", "method", "test AUC", "seconds", "relative time", "GB", "")


def train_baseline(
    name: str, train: sgl.SignedGraph, test: sgl.SignedGraph, options: SimpleNamespace
) -> tuple[float, float, str]:
    """The test AUC at the best epoch, the seconds to reach that epoch, and how training stopped."""
    from torch_geometric_signed_directed.nn import signed

    torch.manual_seed(options.seed)
    is_validation = sample_test_mask(train, 1 / 16, options.seed)
    train, validation = train.subgraph(~is_validation), train.subgraph(is_validation)
    probe = train.subgraph(np.random.default_rng(options.seed).permutation(train.num_edges)[:_MAX_PROBE_ROWS])
    edges = torch.as_tensor(np.stack([train.source, train.target, train.sign], axis=1)).long()
    start_time = time.perf_counter()
    model = getattr(signed, name)(train.num_nodes, edges, 20, 20)
    seconds = time.perf_counter() - start_time
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=1e-5)
    best, epoch = (0.0, 0, 0.0, 0.0), 0  # validation AUC, epoch, seconds, test AUC
    while epoch - best[1] < options.early_stopping_epochs and seconds < options.baselines[name]:
        start_time = time.perf_counter()
        for _ in range(_EPOCHS_PER_VALIDATION):
            optimizer.zero_grad()
            model.loss().backward()
            optimizer.step()
        seconds, epoch = seconds + time.perf_counter() - start_time, epoch + _EPOCHS_PER_VALIDATION
        with torch.no_grad():
            embeddings = model().numpy()
        inputs = {
            graph: np.hstack([embeddings[graph.source], embeddings[graph.target]])
            for graph in (probe, validation, test)
        }
        regression = LogisticRegression(solver="newton-cholesky").fit(inputs[probe], probe.sign)
        validation_auc, test_auc = (
            compute_auc(graph.sign, regression.decision_function(inputs[graph]))
            for graph in (validation, test)
        )
        best = max(best, (validation_auc, epoch, seconds, test_auc))
    _, best_epoch, best_seconds, test_auc = best
    suffix = ", timed out" if epoch - best_epoch < options.early_stopping_epochs else ""
    return test_auc, best_seconds, f"best epoch {best_epoch} of {epoch}{suffix}"


def fit_predict(train: sgl.SignedGraph, pairs: np.ndarray, seed: int) -> tuple[sgl.SignPredictor, np.ndarray]:
    model = sgl.SignPredictor(seed=seed, device="cpu").fit(train)
    return model, model.decision_function(pairs)


def measure_throughput(model: sgl.SignPredictor, pairs: np.ndarray, node_ids: np.ndarray) -> str:
    """A note on the prediction rate for `pairs` and for random pairs, and the latency of one pair."""
    random_pairs = np.random.default_rng(0).choice(node_ids, pairs.shape)
    queries = {"test": pairs, "random": random_pairs, "one": pairs[:1]}
    measurements = run_benchmark(
        {name: partial(model.predict_proba, query) for name, query in queries.items()}, 5
    )
    test, random = (f"{len(pairs) / measurements[name].seconds / 1000:,.0f}k" for name in ("test", "random"))
    latency = f"{1000 * measurements['one'].seconds:.1f} ms"
    return f"scores {test} held-out edges or {random} random pairs a second; one pair in {latency}"


def compare_methods(name: str, options: SimpleNamespace, table: Table) -> None:
    graph = load_graph(name)
    is_test = sample_test_mask(graph, TEST_SIZE, options.seed)
    train, test = graph.subgraph(~is_test), graph.subgraph(is_test)
    pairs = np.asarray(test.edges)
    reference = run_benchmark({"": partial(fit_predict, train, pairs, options.seed)}, options.repeats)[""]
    model, logits = reference.result

    def add_row(method: str, auc: float, seconds: float, note: str, gigabytes: float) -> None:
        assert auc > _MIN_AUC, f"{method} has AUC {auc:.3f}, not above {_MIN_AUC}, so its time is invalid"
        costs = map(format_number, (seconds, seconds / reference.seconds, gigabytes))
        table.add(
            dict(zip(_COLUMNS, (format_data_label(name), method, f"{auc:.3f}", *costs, note), strict=True))
        )

    note = measure_throughput(model, pairs, graph.nodes.values)
    add_row("sgl", compute_auc(test.sign, logits), reference.seconds, note, reference.gigabytes)
    for baseline in options.baselines:
        measurement = measure_once(partial(train_baseline, baseline, train, test, options))
        add_row(baseline, *measurement.result, measurement.gigabytes)


def run(options: SimpleNamespace, table: Table) -> None:
    validate_message_passing()
    for name in options.data:
        compare_methods(name, options, table)
