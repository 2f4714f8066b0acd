from dataclasses import replace

import numpy as np
import pytest

import sgl
from sgl.graph import splits


def evaluate_logistic(graph, **options):
    return sgl.evaluate(sgl.LogisticPredictor(), graph, **options)


@pytest.mark.parametrize(("name", "min_auc"), [("epinions", 0.965), ("slashdot", 0.92), ("wiki_elec", 0.915)])
def test_logistic_auc_on_public_datasets(load_public_dataset, name, min_auc):
    assert evaluate_logistic(load_public_dataset(name)).metrics["auc"] >= min_auc


def test_keep_structure_balance_and_seed_change_the_split(planted_graph):
    default, balanced = evaluate_logistic(planted_graph), evaluate_logistic(planted_graph, balance=True)
    with_structure = evaluate_logistic(planted_graph, keep_structure=True)
    assert (default.model.graph_.num_edges, default.metrics["test_edges"]) == (3200, 800)
    assert with_structure.model.graph_.num_edges == 4000
    assert np.count_nonzero(with_structure.model.graph_.sign) == 3200
    assert (balanced.model.graph_.num_edges, balanced.predictions["true_sign"].sum()) == (3200, 0)
    assert abs(balanced.predictions["p_positive"].mean() - 0.5) < 0.05
    reseeded = evaluate_logistic(planted_graph, seed=1)
    assert reseeded.predictions["source"].tolist() != default.predictions["source"].tolist()


def test_breakdowns_are_computed_from_the_training_graph(planted_graph):
    result = evaluate_logistic(planted_graph, test_size=0.6)
    train, pairs = result.model.graph_, result.predictions[["source", "target"]]
    is_seen = pairs.isin(np.asarray(train.edges).ravel())
    groups = result.metrics["by_seen_ends"]
    assert groups["source only"]["edges"] == (is_seen["source"] & ~is_seen["target"]).sum() > 0
    assert groups["both"]["edges"] == is_seen.all(axis=1).sum()
    common_nodes = sgl.edge_features(train, pairs)[:, 8]
    assert (
        result.metrics["by_embeddedness"]["1-4"]["edges"] == ((common_nodes >= 1) & (common_nodes <= 4)).sum()
    )


def test_replay_context_contains_only_strictly_earlier_edges(timed_graph):
    graph = replace(timed_graph, time=np.where(np.arange(4000) % 50, timed_graph.time, np.nan))
    replayed_rows = []
    for view, rows in splits.split_by_step(graph.get_index(), 40, graph.sign != 0):
        context_graph = graph.subgraph(view.is_visible)
        assert context_graph.num_edges == 80 + np.sum(graph.time < graph.time[rows].min())
        assert not (context_graph.time >= graph.time[rows].min()).any()
        replayed_rows += rows.tolist()
    assert len(replayed_rows) == len(set(replayed_rows)) > 3700


def test_time_split_holds_out_the_latest_edges(timed_graph):
    result = evaluate_logistic(timed_graph, split="time", steps=10)
    test = timed_graph.find_edges(*timed_graph.locate_pairs(result.predictions))
    assert result.model.graph_.time.max() < timed_graph.time[test].min()
    assert 800 <= len(test) == 4000 - result.model.graph_.num_edges < 830


@pytest.mark.parametrize(
    ("options", "message"),
    [({"split": "time"}, "needs a time"), ({"test_size": 20}, "test_size"), ({"steps": 5}, "split=time")],
)
def test_invalid_options_are_rejected(planted_graph, options, message):
    with pytest.raises(sgl.SglError, match=message):
        evaluate_logistic(planted_graph, **options)
