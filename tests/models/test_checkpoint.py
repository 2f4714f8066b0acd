import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sgl
from sgl.models.checkpoint import FORMAT, read_checkpoint, write_checkpoint
from tests.conftest import mark_pyg_models


@pytest.fixture
def model_directory(tmp_path, planted_graph):
    names = np.array([f"é{node}\n" for node in range(planted_graph.num_nodes)])
    graph = sgl.SignedGraph.from_edges(
        names[planted_graph.source], names[planted_graph.target], planted_graph.sign
    )
    sgl.LogisticPredictor(seed=np.int64(1)).fit(graph).save(tmp_path / "model")
    return tmp_path / "model"


def test_text_ids_round_trip(model_directory, planted_graph):
    assert sgl.load_model(model_directory).graph_.edges[5].tolist() == [
        f"é{node}\n" for node in planted_graph.edges[5]
    ]


def test_saving_replaces_a_model_and_nothing_else(model_directory, write_file):
    model = sgl.load_model(model_directory)
    model.save(model_directory)
    (model_directory / "notes.txt").write_text("mine")
    for path in (model_directory, model_directory.parent, write_file("mine")):
        with pytest.raises(sgl.SglError, match="choose another path"):
            model.save(path)
    assert (model_directory / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["model.json", "graph.safetensors", "weights.safetensors"])
def test_any_damage_is_detected(model_directory, name):
    content = (model_directory / name).read_bytes()
    changed = content.replace(b'"seed": 1', b'"seed": 2')[:-3] + bytes([content[-3] ^ 1]) + content[-2:]
    for damaged in (b"", b"[]", content[: len(content) // 2], changed):
        (model_directory / name).write_bytes(damaged)
        with pytest.raises(sgl.SglError, match="damaged"):
            sgl.load_model(model_directory)
    (model_directory / name).unlink()
    with pytest.raises(sgl.SglError, match=name):
        sgl.load_model(model_directory)


def test_a_newer_format_is_rejected(model_directory):
    (model_directory / "model.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(sgl.SglError, match="upgrade sgl"):
        sgl.load_model(model_directory)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda checkpoint, graph: (checkpoint, replace(graph, target=graph.target + 10**6)),
        lambda checkpoint, graph: (checkpoint, replace(graph, sign=graph.sign * 9)),
        lambda checkpoint, graph: (checkpoint, replace(graph, sign=graph.sign[1:])),
        lambda checkpoint, graph: (checkpoint, graph.subgraph(np.zeros(2, int))),
        lambda checkpoint, graph: (
            replace(checkpoint, weights=checkpoint.weights | {"model.coef": np.ones(3)}),
            graph,
        ),
        lambda checkpoint, graph: (
            replace(checkpoint, weights=checkpoint.weights | {"model.coef": np.full(26, np.nan)}),
            graph,
        ),
        lambda checkpoint, graph: (replace(checkpoint, parameters={"colour": "red"}), graph),
    ],
)
def test_invalid_content_with_a_valid_checksum(model_directory, corrupt):
    write_checkpoint(*corrupt(*read_checkpoint(model_directory)), model_directory)
    with pytest.raises(sgl.SglError, match="damaged"):
        sgl.load_model(model_directory)


FORMAT_1 = Path(__file__).with_name("format1")
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


@pytest.mark.parametrize("name", mark_pyg_models(EXPECTED["logits"]))
def test_format_1_predictions_are_unchanged(name, tmp_path):
    """Never write these directories again: a change that breaks them breaks what users have saved."""
    model, expected = sgl.load_model(FORMAT_1 / name, "cpu"), np.array(EXPECTED["logits"][name])
    logits, graph = model.decision_function(EXPECTED["pairs"]), model.graph_
    # Except in `structural`, a known pair's saved prediction came from weights that trained on it.
    is_unchanged = (graph.get_signs(*graph.locate_pairs(EXPECTED["pairs"])) == 0) | (name == "structural")
    assert is_unchanged.sum() >= 4
    np.testing.assert_allclose(logits[is_unchanged], expected[is_unchanged], atol=1e-3)
    model.save(tmp_path / "model")
    resaved = sgl.load_model(tmp_path / "model", "cpu").decision_function(EXPECTED["pairs"])
    np.testing.assert_allclose(resaved, logits, atol=1e-5)


def test_a_format_1_model_scores_known_pairs_as_a_new_fit_does(tmp_path):
    checkpoint, graph = read_checkpoint(FORMAT_1 / "logistic")
    checkpoint.weights["known_logits"] = 9 * graph.sign.astype(np.float32)  # as a model that had leaked them
    write_checkpoint(checkpoint, graph, tmp_path / "model")
    known = graph.edges[graph.sign != 0]
    expected = (
        sgl.LogisticPredictor(**checkpoint.parameters, device="cpu").fit(graph).decision_function(known)
    )
    np.testing.assert_allclose(sgl.load_model(tmp_path / "model", "cpu").decision_function(known), expected)


def test_a_saved_model_scores_known_pairs_without_a_fit(model_directory, monkeypatch):
    monkeypatch.setattr(sgl.LogisticPredictor, "_fit_counts", lambda *_: pytest.fail("it was refitted"))
    model = sgl.load_model(model_directory)
    assert np.isfinite(model.decision_function(model.graph_.edges)).all()


ARRAY_CORRUPTIONS = [
    lambda array: array[:0],
    lambda array: array[None],
    lambda array: array.astype(np.int64),
    lambda array: array * np.nan,
    lambda array: np.concatenate([array, array]),
    lambda array: array.T,
    lambda array: -5 - np.abs(array),
]
FORGED_PARAMETERS = [None, -1, 0, 10**30, 1.5, "x", [], [4096] * 16, {}]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", mark_pyg_models(EXPECTED["logits"]))
def test_a_forged_model_is_rejected_or_works(name, tmp_path):
    rng, rejected_count = random.Random(name), 0
    checkpoint, graph = read_checkpoint(FORMAT_1 / name)
    unknown_pairs = np.array(EXPECTED["pairs"])[graph.find_edges(*graph.locate_pairs(EXPECTED["pairs"])) < 0]
    for trial in range(30):
        if trial % 3:
            key = rng.choice(sorted(checkpoint.weights))
            forged = replace(
                checkpoint,
                weights=checkpoint.weights | {key: rng.choice(ARRAY_CORRUPTIONS)(checkpoint.weights[key])},
            )
        else:
            parameters = {rng.choice(sorted(checkpoint.parameters)): rng.choice(FORGED_PARAMETERS)}
            forged = replace(checkpoint, parameters=checkpoint.parameters | parameters)
        write_checkpoint(forged, graph, tmp_path / "model")
        try:
            logits = sgl.load_model(tmp_path / "model", "cpu").decision_function(unknown_pairs)
        except sgl.SglError:
            rejected_count += 1
            continue
        assert np.isfinite(logits).all()
    assert rejected_count


@pytest.mark.parametrize(
    "corrupt", [lambda array: array[:3], lambda array: array * np.nan, lambda array: -5 - array]
)
def test_the_typical_counts_are_validated(corrupt, tmp_path):
    checkpoint, graph = read_checkpoint(FORMAT_1 / "logistic")
    checkpoint.weights["model.typical"] = corrupt(checkpoint.weights["model.typical"])
    write_checkpoint(checkpoint, graph, tmp_path / "model")
    with pytest.raises(sgl.SglError, match="damaged"):
        sgl.load_model(tmp_path / "model")


@pytest.mark.parametrize(
    "name", ["sgl.models.logistic.LogisticPredictor", "os.system", "../task/fit", "sabt"]
)
def test_a_checkpoint_can_name_only_a_registered_sign_model(name, tmp_path):
    checkpoint, graph = read_checkpoint(FORMAT_1 / "logistic")
    write_checkpoint(replace(checkpoint, model=name), graph, tmp_path / "model")
    with pytest.raises(sgl.SglError, match="unknown model"):
        sgl.load_model(tmp_path / "model")


def test_an_unregistered_model_is_not_saved_as_its_base_class(planted_graph, tmp_path):
    class Subclass(sgl.LogisticPredictor):
        pass

    with pytest.raises(sgl.SglError, match="Subclass cannot be saved"):
        Subclass().fit(planted_graph).save(tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_model_with_an_undeclared_weight_is_not_saved(planted_graph, tmp_path, monkeypatch):
    monkeypatch.setattr(sgl.LogisticPredictor, "_weight_shapes", {"intercept": 1})
    with pytest.raises(sgl.SglError, match="_weight_shapes lacks 'coef'"):
        sgl.LogisticPredictor().fit(planted_graph).save(tmp_path / "model")
