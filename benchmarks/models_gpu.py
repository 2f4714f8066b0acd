"""Fit plus predict of each model on the GPU, compared with the same model on all CPU cores.

Both devices warm up on a small input. Each timed run starts from host arrays with no index built, and ends
with its scores on the host. The test AUCs of the two devices must agree.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

import sgl
from benchmarks.common import Table, format_data_label, format_number, load_graph
from sgl.evaluation import compute_auc
from sgl.graph import TEST_SIZE, sample_test_mask
from sgl.models import get_model_class, list_model_names
from sgl.utils import UnsupportedEnvironmentError

MAX_AUC_DIFFERENCE = 0.01
_WARM_UP_SIZE = 2000
_MAX_RUN_COUNT = 5
_REPEAT_BUDGET_SECONDS = 4  # no further run of a case starts after this time

Workload = Callable[[Any], tuple[np.ndarray, np.ndarray]]
"""Fits the given estimator. Returns the test pairs' signs, and scores that increase with P(positive)."""


class Case(NamedTuple):
    """One row of the table."""

    task: str
    data: str | int
    model: str


def prepare_evaluate(data: str | int) -> Workload:
    graph = load_graph(data)
    is_test = sample_test_mask(graph, TEST_SIZE, 0)
    train, test = graph.subgraph(~is_test), graph.subgraph(is_test)
    return lambda model: (test.sign, model.fit(_copy_without_index(train)).decision_function(test.edges))


def prepare_transfer(data: str | int) -> Workload:
    """The source is a generated graph of the target's size. The target's training signs are the context."""
    graph = load_graph(data)
    source, is_test = sgl.generate_graph(graph.num_edges, seed=1), sample_test_mask(graph, TEST_SIZE, 0)
    target, test = graph.hide_signs(is_test), graph.subgraph(is_test)
    return lambda model: (
        test.sign,
        model.fit(*map(_copy_without_index, (source, target))).decision_function(test.edges),
    )


def prepare_negative(comment_count: str | int) -> Workload:
    friends, interactions, truth = sgl.generate_forum(int(comment_count))

    def run_finder(finder: Any) -> tuple[np.ndarray, np.ndarray]:
        scores = finder.fit(_copy_without_index(friends), interactions).predict_proba()[:, 1]
        return np.where(truth.get_signs(*truth.locate_pairs(finder.candidates_)) < 0, -1, 1), scores

    return run_finder


_WORKLOAD_FACTORIES = {
    "evaluate": prepare_evaluate,
    "transfer": prepare_transfer,
    "negative": prepare_negative,
}


def _copy_without_index(graph: sgl.SignedGraph) -> sgl.SignedGraph:
    return graph.subgraph(slice(None))


@lru_cache(maxsize=1)
def _prepare_workloads(task: str, data: str | int) -> tuple[Workload, Workload]:
    """The warm-up workload and the timed one, which consecutive cases share."""
    prepare_workload = _WORKLOAD_FACTORIES[task]
    return prepare_workload(_WARM_UP_SIZE), prepare_workload(data)


def list_cases(data: Sequence[str | int], large_edge_count: int, task_size: int) -> list[Case]:
    """Every model of each task, and the default model again on a large generated graph."""
    cases = [
        *(Case("evaluate", name, model) for name in data for model in list_model_names("sign")),
        Case("evaluate", large_edge_count, sgl.SignPredictor.name),
        *(Case("transfer", task_size, model) for model in list_model_names("transfer")),
        *(Case("negative", task_size, model) for model in list_model_names("negative")),
    ]
    defaults = [model.name for model in (sgl.SignPredictor, sgl.TransferPredictor, sgl.NegativeLinkFinder)]
    return sorted(cases, key=lambda case: case.model not in defaults)  # the time limit cuts the last cases


def compare_devices(
    estimator_class: Any, devices: Sequence[str], warm_up_workload: Workload, workload: Workload
) -> tuple[list[float], list[float]]:
    """The median seconds and the test AUC on each of `devices`, whose runs alternate."""
    for device in devices:
        warm_up_workload(estimator_class(device=device))
    durations: list[list[float]] = [[] for _ in devices]
    while len(durations[0]) < _MAX_RUN_COUNT and sum(map(sum, durations)) < _REPEAT_BUDGET_SECONDS:
        outputs = []
        for device, device_durations in zip(devices, durations, strict=True):
            start_time = time.perf_counter()
            outputs.append(workload(estimator_class(device=device)))
            device_durations.append(time.perf_counter() - start_time)
    return list(map(statistics.median, durations)), [compute_auc(*output) for output in outputs]


def run_case(case: Case, device: str, table: Table) -> None:
    """Add the case's row. If the model needs a package that is missing, the row names the package."""
    try:
        (gpu_seconds, cpu_seconds), (gpu_auc, cpu_auc) = compare_devices(
            get_model_class(case.model), (device, "cpu"), *_prepare_workloads(case.task, case.data)
        )
    except (ModuleNotFoundError, UnsupportedEnvironmentError) as error:
        fields = ["", "", "", f"not run: {error}"]
    else:
        if not abs(gpu_auc - cpu_auc) <= MAX_AUC_DIFFERENCE:
            raise AssertionError(
                f"model={case.model} has AUC {gpu_auc:.4f} on {device} and {cpu_auc:.4f} on cpu"
            )
        fields = [*map(format_number, (gpu_seconds, cpu_seconds, cpu_seconds / gpu_seconds))]
        fields.append(f"{gpu_auc:.3f} / {cpu_auc:.3f}")
    row = {"task": case.task, "data": format_data_label(case.data), "model": case.model}
    table.add(row | dict(zip(("GPU s", "CPU s", "speedup", "AUC, GPU / CPU"), fields, strict=True)))
