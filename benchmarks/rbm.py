"""RBM training compared with scikit-learn's BernoulliRBM, with equal shape, batch size and threads.

Both run persistent CD-1 with no momentum or weight decay, on binarized scaled counts of a real graph. Quality
is the exact mean log pseudo-likelihood of held-out rows; higher is better.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np
import torch
from sklearn.neural_network import BernoulliRBM

import sgl
from benchmarks.common import Table, format_number, load_graph, run_benchmark
from sgl.features.scaling import scale_counts
from sgl.nn.rbm import RBM, Schedule

_LEARNING_RATE = 0.1
_MAX_SCORE_RATIO = 1.05  # sgl's log pseudo-likelihood over the baseline's; both are negative


def compute_pseudo_likelihood(
    weight: np.ndarray, visible_bias: np.ndarray, hidden_bias: np.ndarray, rows: np.ndarray
) -> float:
    def compute_energy(visible: np.ndarray) -> np.ndarray:
        return -visible @ visible_bias - np.logaddexp(0, visible @ weight + hidden_bias).sum(1)

    differences = (compute_energy(rows) - compute_energy(abs(rows - bit)) for bit in np.eye(rows.shape[1]))
    return float(-sum(np.logaddexp(0, difference).mean() for difference in differences))


def compare_methods(
    train: np.ndarray, test: np.ndarray, batch_size: int, stack_size: int, options: SimpleNamespace
) -> dict[str, object]:
    baseline = BernoulliRBM(options.hidden, learning_rate=_LEARNING_RATE, random_state=0)
    baseline.set_params(batch_size=batch_size, n_iter=options.epochs)
    schedule = Schedule(
        options.epochs, batch_size, _LEARNING_RATE, momentum=0, weight_decay=0, persistent=True
    )

    def fit_stack() -> RBM:
        stack = RBM(train.shape[1], options.hidden, range(stack_size)).to(options.device)
        return stack.fit(torch.as_tensor(train), schedule).cpu()

    workloads = {"sgl": fit_stack, "baseline": partial(baseline.fit, train)}
    sgl_run, baseline_run = run_benchmark(workloads, options.repeats).values()
    stack = sgl_run.result
    arrays = (tensor.detach().numpy() for tensor in (stack.weight, stack.visible_bias, stack.hidden_bias))
    sgl_score = np.mean([compute_pseudo_likelihood(*member, test) for member in zip(*arrays, strict=True)])
    baseline_arrays = baseline.components_.T, baseline.intercept_visible_, baseline.intercept_hidden_
    baseline_score = compute_pseudo_likelihood(*baseline_arrays, test)
    assert sgl_score > baseline_score * _MAX_SCORE_RATIO, "sgl's pseudo-likelihood is below the baseline's"
    row_count = len(train) * options.epochs
    return {
        "batch": batch_size,
        "stack": stack_size,
        "sgl, rows/s per model": format_number(round(row_count * stack_size / sgl_run.seconds, -4)),
        "scikit-learn": format_number(round(row_count / baseline_run.seconds, -4)),
        "ratio": f"{baseline_run.seconds * stack_size / sgl_run.seconds:.1f}",
        "MB": f"{1000 * sgl_run.gigabytes:.0f} / {1000 * baseline_run.gigabytes:.0f}",
        "log pseudo-likelihood": f"{sgl_score:.2f} / {baseline_score:.2f}",
    }


def run(options: SimpleNamespace, table: Table) -> None:
    graph = load_graph(options.data)
    scaled = scale_counts(sgl.edge_features(graph, graph.edges, "cpu")).numpy()
    rows = np.random.default_rng(0).permutation(scaled > np.median(scaled, axis=0)).astype(np.float32)
    for batch_size, stack_size in ((256, 1), (64, 1), (64, 16)):
        table.add(compare_methods(rows[2000:], rows[:2000], batch_size, stack_size, options))
