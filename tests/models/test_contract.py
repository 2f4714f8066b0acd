"""What every model must do, on every device."""

import copy
import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import sgl
from sgl.evaluation import compute_auc
from sgl.graph import assign_folds, sample_test_mask
from sgl.models.registry import get_model_class, list_model_names
from tests.conftest import mark_pyg_models

FAST_PARAMETERS = {"signed_gcn": {"updates": 60}} | {
    name: {"epochs": 15} for name in list_model_names("sign") if "dbn" in name
}
CHANCE_LEVEL_MODELS = {"friend_tns"}


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="module", params=mark_pyg_models(list_model_names("sign")))
def model(request, device):
    return get_model_class(request.param)(device=device, **FAST_PARAMETERS.get(request.param, {}))


@pytest.fixture(scope="module")
def result(model, timed_graph):
    return sgl.evaluate(model, timed_graph)


def is_equal(model, first, second):
    """Exact, except that PyG adds floats in any order on a GPU."""
    return np.abs(first - second) <= (2e-3 if (model.name, model.device) == ("signed_gcn", "cuda") else 0)


def test_finds_planted_signs(result):
    assert result.metrics["calibration_error"] < 0.06
    if result.model.name in CHANCE_LEVEL_MODELS:
        pytest.skip("its similarity is a weak predictor of signs")
    assert result.metrics["auc"] > 0.72
    assert result.metrics["val_auc"] > 0.68


@pytest.mark.parametrize("keep_structure", [False, True])
def test_flipping_held_out_signs_changes_no_prediction(model, timed_graph, result, keep_structure):
    is_test = sample_test_mask(timed_graph, 0.2, 0)
    flipped = replace(
        timed_graph,
        sign=np.where(is_test, -timed_graph.sign, timed_graph.sign),
        strength=timed_graph.strength + is_test,
    )
    before = sgl.evaluate(model, timed_graph, keep_structure=True) if keep_structure else result
    after = sgl.evaluate(model, flipped, keep_structure=keep_structure)
    assert is_equal(model, before.predictions["p_positive"], after.predictions["p_positive"]).all()
    assert is_equal(model, before.metrics["val_auc"], after.metrics["val_auc"])
    assert after.metrics["auc"] == pytest.approx(1 - before.metrics["auc"], abs=1e-3)


def test_flipping_later_signs_changes_no_earlier_prediction(model, timed_graph):
    flipped = replace(
        timed_graph, sign=np.where(timed_graph.time >= 280, -timed_graph.sign, timed_graph.sign)
    )
    before, after = (
        sgl.evaluate(model, graph, split="time", steps=4).predictions for graph in (timed_graph, flipped)
    )
    time = timed_graph.time[timed_graph.find_edges(*timed_graph.locate_pairs(before))]
    unchanged = is_equal(model, before["p_positive"], after["p_positive"])
    assert unchanged[time <= 280].all()
    assert not unchanged[time > 290].all()


def test_random_signs_on_an_undirected_graph_score_at_chance(model):
    graph = sgl.generate_graph(12_000, seed=4)
    sign = np.random.default_rng(0).choice([-1, 1], graph.num_edges)
    mirrored = np.r_[graph.source, graph.target], np.r_[graph.target, graph.source], np.r_[sign, sign]
    result = sgl.evaluate(model, sgl.SignedGraph.from_edges(*mirrored, directed=False))
    assert result.metrics["auc"] == pytest.approx(0.5, abs=0.04)
    # Known pairs cost the other models three more fits.
    pairs = np.asarray(
        graph.edges if model.name in ("structural", "logistic") else result.predictions.iloc[:, :2]
    )[:300]
    np.testing.assert_allclose(
        *(result.model.predict_proba(oriented_pairs) for oriented_pairs in (pairs, pairs[:, ::-1])), atol=1e-4
    )


def test_a_known_pair_is_scored_without_its_sign(result):
    """In `friend_tns` a flip cancels between the endpoints, so the graph without the fold is compared too."""
    fitted, graph = result.model, result.model.graph_
    folds = assign_folds(graph, fitted.seed)
    tolerance = 1e-4 * logit(result.predictions["p_positive"]).std()  # `friend_tns` spans only about 0.001
    for row in (0, 1500, 3100):
        pair = graph.edges[row : row + 1]
        flipped = replace(graph, sign=np.where(np.arange(graph.num_edges) == row, -graph.sign, graph.sign))
        for context in (flipped, graph.subgraph(folds != folds[row])):
            logits = fitted.decision_function(pair, context), fitted.decision_function(pair)
            np.testing.assert_allclose(*logits, rtol=2e-7, atol=tolerance)  # known logits are float32


@pytest.mark.parametrize("split", ["random", "time"])
def test_known_pairs_with_random_signs_score_at_chance(model, split):
    """The mean of six graphs has a standard error under 0.02. Weights that trained on the pairs give 0.65."""
    if model.name not in ("structural", "logistic") and (split, model.name) != ("random", "dbn_features"):
        pytest.skip("it selects weights as `logistic` does, and the next test checks them exactly")
    scores = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        graph = replace(
            sgl.generate_graph(400, seed), sign=rng.choice(np.int8([-1, 1]), 400), time=rng.random(400)
        )
        fitted = clone(model).set_params(split=split, steps=5 if split == "time" else None).fit(graph)
        scores.append(compute_auc(graph.sign, fitted.decision_function(graph.edges)))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)


def test_a_known_pairs_sign_does_not_reach_the_weights_that_score_it(model, planted_graph):
    if model.name == "structural":
        pytest.skip("its members share their inputs and calibration; the test on random signs covers it")
    graph = planted_graph.subgraph(slice(300))
    flipped = replace(graph, sign=np.where(np.arange(300) == 7, -graph.sign, graph.sign))
    fitted = [clone(model).fit(training) for training in (graph, flipped)]
    for context in (None, graph.subgraph(np.arange(300) != 7)):
        assert is_equal(
            model, *(candidate.decision_function(graph.edges[7:8], context) for candidate in fitted)
        ).all()


def test_the_edges_of_a_star_do_not_leak_signs(model):
    """In plain counts, a negative edge's hub has one negative edge fewer: that alone scores an AUC of 1."""
    sign = np.random.default_rng(0).choice([-1, 1], 3000)
    star = sgl.SignedGraph.from_edges(np.zeros(3000, int), np.arange(1, 3001), sign)
    assert compute_auc(sign, clone(model).fit(star).decision_function(star.edges)) == pytest.approx(
        0.5, abs=0.06
    )


def test_a_known_pair_keeps_its_fold_in_the_same_file_reordered(result):
    fitted, graph = result.model, result.model.graph_
    reordered = sgl.from_pandas(sgl.to_pandas(graph)[::-1])
    pairs = graph.edges[:200]
    np.testing.assert_allclose(fitted.predict_proba(pairs, reordered), fitted.predict_proba(pairs), atol=1e-3)


def test_unseen_nodes_repeats_and_no_pairs(result):
    fitted = result.model
    pairs = [("new", 0), (0, "new"), ("new", "newer"), (3, 3), ("new", 0)]
    proba = fitted.predict_proba(pairs)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    np.testing.assert_allclose(proba[0], proba[4], atol=1e-4)
    assert fitted.predict(pairs).tolist() == [1 if p >= 0.5 else -1 for p in proba[:, 1]]
    assert fitted.predict_proba([]).shape == (0, 2)


def test_scores_another_graph_and_keeps_no_reference(result):
    other = sgl.generate_graph(4000, seed=8)
    train, test = other.subgraph(np.arange(4000) % 5 > 0), other.subgraph(slice(None, None, 5))
    score = compute_auc(test.sign, result.model.predict_proba(test.edges, graph=train)[:, 1])
    assert score > 0.7 or result.model.name in CHANCE_LEVEL_MODELS
    reference = weakref.ref(train)
    del train
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("edges", [2, 36])
def test_tiny_graphs(model, edges):
    graph = replace(sgl.generate_graph(edges), sign=np.resize(np.int8([1, -1, 1]), edges))
    proba = clone(model).fit(graph).predict_proba([*graph.edges.tolist(), (0, 99)])
    assert ((proba > 0) & (proba < 1)).all()


def test_is_a_scikit_learn_estimator(model, result, planted_graph):
    assert clone(result.model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(result.model).predict([(0, 1)])
    np.testing.assert_array_equal(
        copy.deepcopy(result.model).predict([(0, 1)]), result.model.predict([(0, 1)])
    )
    check_is_fitted(refitted := copy.deepcopy(result.model))
    for failing in (clone(model), refitted):
        with pytest.raises(sgl.SglError, match="both classes"):
            failing.fit(replace(planted_graph, sign=np.abs(planted_graph.sign)))
        with pytest.raises(NotFittedError):
            check_is_fitted(failing)


def test_save_then_load_gives_identical_predictions(result, timed_graph, tmp_path):
    result.model.save(tmp_path / "model")
    pairs = [*timed_graph.edges[::7].tolist(), ("new", 1)]
    loaded = sgl.load_model(tmp_path / "model", result.model.device_)
    assert is_equal(result.model, loaded.predict_proba(pairs), result.model.predict_proba(pairs)).all()
    on_cpu = sgl.load_model(tmp_path / "model", "cpu")
    np.testing.assert_allclose(on_cpu.predict_proba(pairs), loaded.predict_proba(pairs), atol=1e-3)
    assert type(loaded) is type(result.model)


def test_the_extractor_is_built_once_for_each_graph(result, timed_graph, monkeypatch):
    fitted, other, calls = copy.deepcopy(result.model), timed_graph.subgraph(slice(3000)), []
    build_extractor = fitted._build_extractor
    monkeypatch.setattr(fitted, "_build_extractor", lambda graph: calls.append(1) or build_extractor(graph))
    for row in range(3000, 3010):
        fitted.predict(timed_graph.edges[row : row + 1], graph=other)
    assert len(calls) == 1


def test_changes_no_global_state_and_prints_nothing(model, planted_graph, capfd):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        clone(model).fit(planted_graph.subgraph(slice(500))).predict([(0, 1)])
    assert torch.equal(state, torch.get_rng_state())
    assert (threads, "", "") == (torch.get_num_threads(), *capfd.readouterr())
