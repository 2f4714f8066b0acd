import numpy as np
import pytest

import sgl
from sgl.evaluation import compute_auc
from sgl.nn.rbm import RBM

MODEL_CLASSES = sgl.DBNUnsupervisedPredictor, sgl.DBNFeaturesPredictor, sgl.DBNPredictor


@pytest.fixture(scope="module")
def rows(planted_graph):
    table = sgl.training_table(planted_graph)
    return table[list(sgl.FEATURE_NAMES)].to_numpy(), table["sign"].to_numpy()


def test_shared_layers_are_trained_once(planted_graph, monkeypatch):
    pairs = [(node, node + 100) for node in range(100)]
    pairs = np.array(pairs)[planted_graph.find_edges(*planted_graph.locate_pairs(pairs)) < 0]
    separate = [
        model_class(epochs=2).fit(planted_graph).predict_proba(pairs) for model_class in MODEL_CLASSES
    ]
    trained, fit, shared = [], RBM.fit, {}
    monkeypatch.setattr(
        RBM, "fit", lambda rbm, *rest: trained.append(rbm.weight.shape[1:]) or fit(rbm, *rest)
    )
    joint = [
        model_class(epochs=2).fit(planted_graph, shared).predict_proba(pairs)
        for model_class in MODEL_CLASSES[::-1]
    ]
    assert trained == [(26, 26), (26, 26), (28, 52), (26, 1)]
    np.testing.assert_array_equal(separate, joint[::-1])
    sgl.DBNFeaturesPredictor(epochs=2).fit(planted_graph.subgraph(slice(3000)), shared)
    assert len(trained) == 6  # other rows share nothing


@pytest.mark.parametrize("seed", range(4))
def test_the_code_is_oriented_without_labels(rows, seed):
    counts, sign = rows
    model = sgl.DBNUnsupervisedPredictor(balance=False, calibrate=False, seed=seed)
    scores = [model.fit_counts(counts, labels).score_counts(counts) for labels in (sign, -sign[::-1])]
    np.testing.assert_array_equal(*scores)
    assert compute_auc(sign, scores[0]) > 0.7


def test_calibration_never_changes_the_ranking(rows):
    counts, sign = rows
    raw, calibrated = (
        sgl.DBNUnsupervisedPredictor(balance=False, calibrate=calibrate, epochs=5).fit_counts(counts, -sign)
        for calibrate in (False, True)
    )
    assert compute_auc(sign, raw.score_counts(counts)) == compute_auc(sign, calibrated.score_counts(counts))


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
@pytest.mark.parametrize("widths", [(5,), (8, 3, 4, 6)])
def test_any_widths_fit_the_class_proportions_and_load(model_class, widths, planted_graph, tmp_path):
    model = model_class(widths=widths, epochs=3, k=2, persistent=True).fit(planted_graph)
    model.save(tmp_path / "model")
    proba = sgl.load_model(tmp_path / "model").predict_proba(planted_graph.edges)
    assert [layer.weight.shape[2] for layer in model.network_.layers][: len(widths)] == list(widths)
    assert proba[:, 1].mean() == pytest.approx(np.mean(planted_graph.sign > 0), abs=0.03)


@pytest.mark.parametrize(("model_class", "min_auc"), [*zip(MODEL_CLASSES, (0.86, 0.91, 0.915), strict=True)])
def test_on_public_data(load_public_dataset, model_class, min_auc):
    assert (
        sgl.evaluate(model_class(), load_public_dataset("wiki_elec"), balance=True).metrics["auc"] >= min_auc
    )


@pytest.mark.parametrize("positive_fraction", [0.5, 0.8])
def test_a_hub_of_one_time_raters_does_not_dominate_the_code(planted_graph, positive_fraction):
    hub_signs = np.where(np.random.default_rng(0).random(12_000) < positive_fraction, 1, -1)
    graph = sgl.SignedGraph.from_edges(
        np.r_[planted_graph.source, 10**5 + np.arange(12_000)],
        np.r_[planted_graph.target, np.full(12_000, -1)],
        np.r_[planted_graph.sign, hub_signs],
    )
    scores = sgl.evaluate(sgl.DBNUnsupervisedPredictor(), graph).predictions.query("target != -1")
    assert compute_auc(scores["true_sign"].to_numpy(), scores["p_positive"].to_numpy()) > 0.7


@pytest.mark.parametrize("options", [{"widths": 26}, {"widths": [0]}, {"epochs": 0}, {"learning_rate": 1e6}])
def test_invalid_parameters(planted_graph, options):
    with pytest.raises(sgl.SglError, match=r"widths|epochs|diverged"):
        sgl.DBNPredictor(**options).fit(planted_graph)
