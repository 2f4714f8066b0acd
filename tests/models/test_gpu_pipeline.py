"""Each model's GPU code path on the emulated GPU: its results, and its budget of transfers."""

from dataclasses import replace

import numpy as np
import pytest

import sgl
from sgl.graph.device import DeviceAdjacency
from sgl.graph.index import GraphIndex
from sgl.models import get_model_class
from tests.backends.emulated_gpu import emulate_gpu
from tests.conftest import mark_pyg_models

EVENTS = "uploads", "downloads", "synchronizations", "index builds"
BUDGETS = {
    "structural": (30, 8, 13, 2),
    "logistic": (19, 8, 13, 1),
    "dbn": (39, 10, 37, 1),
    "signed_gcn": (26, 10, 9, 2),
}


def generate_timed_graph(edge_count):
    graph = sgl.generate_graph(edge_count, seed=2)
    return replace(graph, time=np.random.default_rng(0).random(edge_count))


def count_calls(monkeypatch, gpu, owner, name):
    function = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: gpu.events.update(["index builds"]) or function(*args))


def count_events(name, edge_count, **parameters):
    """The counts of `EVENTS` in one fit and one prediction, from host arrays to host arrays."""
    graph = generate_timed_graph(edge_count + 20)
    with emulate_gpu() as gpu, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("sgl.models.structural._MAX_PARTITIONS", 1)
        count_calls(monkeypatch, gpu, DeviceAdjacency, "__init__")
        count_calls(monkeypatch, gpu, GraphIndex, "_build_lists")
        model = get_model_class(name)(device="cuda", **parameters).fit(graph.subgraph(slice(edge_count)))
        model.predict_proba(graph.edges[edge_count:])
    return tuple(gpu.events[event] for event in EVENTS)


@pytest.mark.parametrize("name", mark_pyg_models(BUDGETS))
def test_the_budget_does_not_grow_with_rows_training_steps_or_splits(name):
    few_steps, more_steps = (
        {"dbn": {"epochs": 2 * factor, "widths": (8, 8)}, "logistic": {}}.get(name, {"updates": 5 * factor})
        for factor in (1, 4)
    )
    small = count_events(name, 150, **few_steps, split="time", steps=3)
    large = count_events(name, 450, **more_steps, split="time", steps=12)
    folds = count_events(name, 150, **few_steps)
    assert small == large
    assert (np.maximum(large, folds) <= BUDGETS[name]).all()


@pytest.mark.parametrize("name", mark_pyg_models([*BUDGETS, "dbn_features", "dbn_unsupervised"]))
def test_the_gpu_path_gives_the_cpus_predictions(name, tmp_path, monkeypatch):
    monkeypatch.setattr("sgl.models.structural._MAX_PARTITIONS", 1)
    monkeypatch.setattr("sgl.graph.splits.MAX_TRAINING_ROWS", 150)
    graph = generate_timed_graph(220)
    parameters = (
        {"epochs": 1, "widths": (4,)} if "dbn" in name else {} if name == "logistic" else {"updates": 20}
    )
    train, pairs = graph.subgraph(slice(200)), graph.edges[199:]  # one known pair
    expected = get_model_class(name)(device="cpu", **parameters).fit(train)
    with emulate_gpu():
        model = get_model_class(name)(device="cuda", **parameters).fit(train)
        np.testing.assert_allclose(model.predict_proba(pairs), expected.predict_proba(pairs), atol=2e-3)
        np.testing.assert_allclose(model.validation_, expected.validation_, atol=2e-3)
        if name in ("structural", "logistic"):
            model.save(tmp_path / "model")
            tables = sgl.load_model(tmp_path / "model", "cuda").explain(pairs), expected.explain(pairs)
            np.testing.assert_allclose(*(table["effect_1"] for table in tables), atol=1e-2)


def test_the_default_transfer_model_and_finder_give_the_cpus_scores():
    source, target, forum = sgl.generate_graph(300), sgl.generate_graph(200, 1), sgl.generate_forum(500)[:2]

    def compute_scores(device):
        transfer = sgl.TransferPredictor(setting="blind", device=device).fit(source, target)
        finder = sgl.NegativeLinkFinder(device=device).fit(*forum)
        return np.concatenate([transfer.predict_proba(target.edges), finder.predict_proba()])

    expected = compute_scores("cpu")
    with emulate_gpu():
        np.testing.assert_allclose(compute_scores("cuda"), expected, atol=2e-3)
