from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import sgl
from sgl.evaluation import compute_auc
from sgl.nn.backpropagation import PerceptronStack
from sgl.nn.ensemble import Ensemble
from sgl.nn.state import fork_seeded_rng
from sgl.nn.training import TrainingSet, train_ensemble


@pytest.mark.parametrize(
    ("name", "min_auc"), [("bitcoin_otc", 0.968), ("wiki_elec", 0.934), ("slashdot", 0.946)]
)
def test_on_public_data(load_public_dataset, name, min_auc):
    result = sgl.evaluate(sgl.SignPredictor(), load_public_dataset(name))
    assert result.metrics["auc"] >= min_auc
    assert result.metrics["calibration_error"] <= 0.015
    known = result.model.graph_
    audit = compute_auc(known.sign, result.model.decision_function(known.edges))
    assert audit == pytest.approx(result.metrics["auc"] - 0.003, abs=0.006)


def test_time_split_on_public_data(load_public_dataset):
    metrics = sgl.evaluate(sgl.SignPredictor(), load_public_dataset("bitcoin_otc"), split="time").metrics
    assert metrics["steps"] == 100
    assert metrics["auc"] >= 0.85
    assert metrics["calibration_error"] <= 0.04


def test_beats_the_baseline_on_planted_data():
    graph = sgl.generate_graph(20_000, seed=5)
    auc, baseline = (
        sgl.evaluate(model_class(), graph).metrics["auc"]
        for model_class in (sgl.SignPredictor, sgl.LogisticPredictor)
    )
    assert auc > baseline + 0.02


def test_shuffled_signs_score_at_chance_held_out_or_known():
    graph = sgl.generate_graph(60_000)  # one standard error of the held-out AUC is 0.007
    result = sgl.evaluate(
        sgl.SignPredictor(), replace(graph, sign=np.random.default_rng(0).permutation(graph.sign))
    )
    known = result.model.graph_
    assert result.metrics["auc"] == pytest.approx(0.5, abs=0.03)
    assert compute_auc(known.sign, result.model.decision_function(known.edges)) == pytest.approx(
        0.5, abs=0.03
    )


def test_a_member_does_not_train_on_its_held_out_rows():
    with fork_seeded_rng(0):
        inputs, members, network = torch.randn(300, 40), torch.arange(300) % 3, Ensemble(40)
        positive = (inputs[:, 0] + torch.randn(300) > 0).float()
    train_ensemble(
        network, TrainingSet(inputs.clone(), positive, members, effective_size=10**5), seed=0, updates=30
    )
    scores = network(inputs, member=0).detach()
    held_out_auc, training_auc = (
        compute_auc(positive[rows].numpy() - 0.5, scores[rows]) for rows in (members == 0, members != 0)
    )
    assert training_auc > held_out_auc + 0.05 > 0.7


def test_the_explicit_gradients_equal_autograds():
    with fork_seeded_rng(0):
        network, inputs = Ensemble(5, (7, 1, 3), members=2), torch.randn(2, 20, 5)
        offsets, labels, weights = torch.rand(3, 2, 20, 1)
        network.weights[-1].data.normal_()
    stack = PerceptronStack(list(network.weights), list(network.biases))
    stack.compute_gradients(inputs, offsets, labels, weights)
    logits = network.compute_residuals(inputs)[..., None] + offsets
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
    expected = torch.autograd.grad(loss, [*network.weights, *network.biases])
    torch.testing.assert_close(stack.gradients.views, list(expected))


def test_a_sampled_graph_still_scores_known_pairs(planted_graph, monkeypatch):
    monkeypatch.setattr("sgl.graph.splits.MAX_TRAINING_ROWS", 2000)
    model = sgl.SignPredictor().fit(planted_graph)
    assert 1800 < len(model.validation_[0]) < 2200
    assert 0.75 < compute_auc(planted_graph.sign, model.decision_function(planted_graph.edges)) < 0.88


@pytest.mark.parametrize("model", [sgl.SignPredictor, sgl.LogisticPredictor])
def test_a_sample_fills_few_folds_and_keeps_a_rare_class(planted_graph, monkeypatch, model):
    monkeypatch.setattr("sgl.graph.splits.MAX_TRAINING_ROWS", 300)
    rare = replace(
        planted_graph, sign=np.where(np.arange(planted_graph.num_edges) == 77, -1, 1).astype(np.int8)
    )
    splits = [rows for _, rows in model().fit(rare)._split_edges(rare)]
    assert len(splits) <= 4
    assert 250 < sum(map(len, splits)) < 350
    assert 77 in np.concatenate(splits)
    assert model().fit(rare).predict(rare.edges).mean() > 0.99


def test_times_in_only_one_of_the_model_and_the_graph(planted_graph, timed_graph):
    train_rows, pairs = slice(3000), planted_graph.edges[3000:]
    untimed_model, timed_model = (
        sgl.SignPredictor().fit(graph.subgraph(train_rows)) for graph in (planted_graph, timed_graph)
    )
    np.testing.assert_array_equal(
        untimed_model.predict_proba(pairs, timed_model.graph_), untimed_model.predict_proba(pairs)
    )
    np.testing.assert_allclose(
        timed_model.predict_proba(pairs, untimed_model.graph_), timed_model.predict_proba(pairs), atol=0.15
    )
    with pytest.raises(sgl.SglError, match="needs a time"):
        sgl.SignPredictor(split="time", steps=5).fit(timed_graph).predict(pairs, planted_graph)


@pytest.mark.parametrize("model_class", [sgl.SignPredictor, sgl.LogisticPredictor, sgl.DBNFeaturesPredictor])
def test_explanations_name_the_evidence_that_was_planted(model_class, planted_graph):
    extra = [(node, "distrusted", -1) for node in range(100, 140)] + [
        ("distrusting", node, -1) for node in range(200, 230)
    ]
    frame = pd.concat(
        [sgl.to_pandas(planted_graph), pd.DataFrame(extra, columns=["source", "target", "sign"])]
    )
    model = model_class().fit(sgl.from_pandas(frame))
    pairs = [("new", "distrusted"), ("distrusting", "new"), (100, "distrusted")]
    table = model.explain(pairs)
    assert table["evidence_1"].tolist() == [
        "the target received from others 0 positive and 40 negative ratings",
        "the source gave others 0 positive and 30 negative ratings",
        "the target received from others 0 positive and 39 negative ratings",
    ]
    assert (table["effect_1"] < -1).all()
    assert (table["effect_1"].abs() >= table["effect_3"].abs()).all()
    np.testing.assert_array_equal(table["p_positive"], model.predict_proba(pairs)[:, 1])


def test_every_feature_block_has_an_explanation(timed_graph):
    for graph, block_count in (
        (timed_graph, 8),
        (sgl.from_pandas(sgl.to_pandas(timed_graph), directed=False), 5),
    ):
        table = sgl.SignPredictor().fit(graph).explain(graph.edges[:30], top=20)
        assert (table.filter(like="evidence").nunique(axis=1) == block_count).all()


def test_a_linear_models_effects_add_up(planted_graph):
    model = sgl.LogisticPredictor().fit(planted_graph.subgraph(slice(50, None)))
    effects = model.explain(planted_graph.edges[:50], top=5).filter(like="effect").sum(axis=1)
    assert np.ptp(model.decision_function(planted_graph.edges[:50]) - effects) < 1e-4


def test_members_on_their_own_threads_train_as_one_batch_does(planted_graph, monkeypatch):
    def predict_with_threads(thread_count):
        monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
        return (
            sgl.SignPredictor()
            .fit(planted_graph.subgraph(slice(900)))
            .decision_function(planted_graph.edges[900:])
        )

    batched = predict_with_threads(1)
    monkeypatch.setattr("sgl.nn.training._MIN_THREAD_MULTIPLICATIONS", 0)
    sequential, concurrent = map(predict_with_threads, (1, 2))
    np.testing.assert_array_equal(sequential, concurrent)
    np.testing.assert_allclose(sequential, batched, atol=1e-3)
