import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import sgl
from sgl.evaluation import compute_auc
from sgl.graph import NodeIds, sample_test_mask
from sgl.transfer.factorization import factorize_graphs
from sgl.transfer.paper import NMTFPredictor, SourceOnlyPredictor, SPBBTLPredictor
from sgl.transfer.predictor import TransferPredictor

MODELS = {
    "transfer": TransferPredictor(),
    "sp_bbtl": SPBBTLPredictor(),
    "sp_bbtl-source": SPBBTLPredictor(rebuild="source"),
    "source_only": SourceOnlyPredictor(),
    "nmtf": NMTFPredictor(iterations=10),
}


@pytest.fixture(
    params=[
        *((name, "cpu") for name in MODELS),
        *(pytest.param((name, "cuda"), marks=pytest.mark.gpu) for name in MODELS),
    ],
    ids="-".join,
)
def model(request):
    if request.param[0].startswith("sp_bbtl"):
        pytest.importorskip("ortools")
    return clone(MODELS[request.param[0]]).set_params(device=request.param[1])


def generate_degree_signed_graph(seed):
    """Edges to nodes of high in-degree tend to be positive, so unsigned features predict the signs."""
    graph = sgl.generate_graph(1000, seed)
    log_degree = np.log(np.bincount(graph.target)[graph.target])
    noise = np.random.default_rng(seed).normal(0, 0.5, graph.num_edges)
    sign = np.where(log_degree + noise > np.quantile(log_degree, 0.3), 1, -1)
    return sgl.SignedGraph.from_edges(graph.source, graph.target, sign)


@pytest.fixture(scope="module")
def source():
    return generate_degree_signed_graph(1)


@pytest.fixture(scope="module")
def target():
    return generate_degree_signed_graph(2)


def flip_signs(graph, rows=slice(None)):
    sign = graph.sign.copy()
    sign[rows] *= -1
    return replace(graph, sign=sign)


def test_blind_learns_from_the_source_and_reads_no_sign_of_the_target(model, source, target, capsys):
    rng_state = torch.get_rng_state()
    unsigned = sgl.SignedGraph.from_edges(target.edges[:, 0], target.edges[:, 1])
    expected = model.fit(source, unsigned).predict_proba(target.edges)
    assert model.setting_ == "blind" and compute_auc(target.sign, expected[:, 1]) > 0.8
    np.testing.assert_allclose(expected.sum(axis=1), 1)
    assert capsys.readouterr() == ("", "") and torch.equal(rng_state, torch.get_rng_state())
    for signed_target in (target, flip_signs(target, slice(0, None, 2))):
        model.set_params(setting="blind").fit(source, signed_target)
        np.testing.assert_array_equal(model.predict_proba(target.edges), expected)
    model.fit(flip_signs(source), unsigned)
    assert compute_auc(target.sign, model.decision_function(target.edges)) < 0.2


def test_context_reads_the_known_signs(model, planted_graph):
    target = sgl.generate_graph(1500, 5)
    hidden = sample_test_mask(target, 0.2, 0)
    logits = model.fit(planted_graph, target.hide_signs(hidden)).decision_function(target.edges[hidden])
    assert model.setting_ == "context" and compute_auc(target.sign[hidden], logits) > 0.7


def test_auto_setting_is_blind_with_too_few_signs_or_one_class(source, target):
    for hidden in (target.sign > 0, np.arange(target.num_edges) > 7):
        assert SourceOnlyPredictor().fit(source, target.hide_signs(hidden)).setting_ == "blind"


def test_undirected_source_of_a_directed_target_has_minimum_trust_and_needs_blind(source, target):
    undirected = sgl.from_pandas(sgl.to_pandas(source), directed=False)
    assert TransferPredictor(setting="blind").fit(undirected, target).trust_ == 0.1
    with pytest.raises(sgl.SglError, match="source 1 is undirected"):
        TransferPredictor().fit(undirected, target)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "sp_bbtl-source"])
def test_prediction_of_a_signed_pair_ignores_its_own_sign(name, source, target):
    logits = [
        clone(MODELS[name]).fit(source, graph).decision_function(target.edges[[40]])
        for graph in (target, flip_signs(target, 40))
    ]
    np.testing.assert_array_equal(*logits)


@pytest.mark.parametrize("setting", ["blind", "context"])
def test_several_sources_with_an_undirected_target_and_unseen_nodes(model, source, setting):
    edges = generate_degree_signed_graph(3).subgraph(slice(300))
    ids = [[f"n{node}" for node in nodes] for nodes in (edges.source, edges.target)]
    target = sgl.SignedGraph.from_edges(*ids, edges.sign, directed=False)
    model.set_params(setting=setting).fit(
        [source, generate_degree_signed_graph(4).hide_signs(np.arange(100))], target
    )
    pairs = [("n3", "n9"), ("n9", "n3"), ("new", "n3"), ("new", "newer")]
    table = copy.deepcopy(model).predict_table(pairs)
    assert list(zip(table["source"], table["target"], strict=True)) == pairs and len(model.likeness_) == 2
    assert table["p_positive"].between(0, 1).all() and list(table["sign"]) == list(model.predict(pairs))
    assert table["p_positive"][0] == pytest.approx(table["p_positive"][1])
    assert model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize("sign", [None, [1]])
def test_minimal_graphs_give_finite_logits(model, sign):
    model.fit(sgl.SignedGraph.from_edges([0, 1], [1, 2], [1, -1]), sgl.SignedGraph.from_edges([0], [1], sign))
    assert np.isfinite(model.decision_function([(0, 1), (1, 0)])).all()


def test_negative_share_shifts_probabilities_and_keeps_their_order(source, target):
    default = TransferPredictor(setting="blind").fit(source, target)
    shifted = TransferPredictor(setting="blind", negative_share=0.6).fit(source, target)
    assert default.predict_proba(target.edges)[:, 0].mean() == pytest.approx(np.mean(source.sign < 0))
    assert shifted.predict_proba(target.edges)[:, 0].mean() == pytest.approx(0.6)
    assert np.ptp(default.decision_function(target.edges) - shifted.decision_function(target.edges)) < 1e-9


def test_sp_bbtl_equals_source_only_with_exact_atoms_unless_alpha_is_small(source):
    def compute_logits(model):
        return model.set_params(setting="blind").fit(source, replace(source)).decision_function(source.edges)

    expected = compute_logits(SourceOnlyPredictor())
    for rebuild in ("target", "source"):
        np.testing.assert_allclose(compute_logits(SPBBTLPredictor(rebuild=rebuild)), expected, atol=1e-6)
    assert np.ptp(compute_logits(SPBBTLPredictor(alpha=0.1))) < 0.2 * np.ptp(expected)


def test_sp_bbtl_solves_both_directions_of_an_undirected_target_in_one_call(source, target):
    undirected = sgl.SignedGraph.from_edges(target.source, target.target, directed=False)
    model = SPBBTLPredictor().fit(source, undirected)
    logits = model.decision_function(undirected.edges[:10])
    assert len(model.codes_.status) == 20
    directed_logits = model.codes_.code @ model.atoms_ @ model.coef_ + model.intercept_
    np.testing.assert_allclose(logits, (directed_logits[:10] + directed_logits[10:]) / 2)


def test_factorization_recovers_planted_blocks():
    u, v = np.nonzero(np.kron(np.eye(2), np.ones((8, 8))) - np.eye(16))
    graph = sgl.SignedGraph.from_edges(u, v, directed=True)
    factors, middle = factorize_graphs([graph, graph], rank=2, iterations=200, penalty=0.01, seed=0)
    for left, right in factors:
        np.testing.assert_allclose(left.sum(axis=1), [1] * 16 + [0])
        reconstruction = (left @ middle @ right.T)[:16, :16]
        np.testing.assert_allclose(reconstruction, np.kron(np.eye(2), np.full((8, 8), 7 / 8)), atol=0.1)


def test_auc_on_real_networks(load_public_dataset):
    source, target = load_public_dataset("wiki_elec"), load_public_dataset("bitcoin_otc")
    hidden = sample_test_mask(target, 0.2, 1)
    for setting, min_auc in (("blind", 0.8), ("context", 0.93)):
        model = TransferPredictor(setting=setting, seed=1).fit(source, target.hide_signs(hidden))
        assert compute_auc(target.sign[hidden], model.decision_function(target.edges[hidden])) > min_auc


def test_invalid_input_raises_and_leaves_the_model_unfitted(source, target):
    unsigned = target.hide_signs(target.sign != 0)
    positive_only = source.subgraph(source.sign > 0)
    for model, graphs, message in (
        (TransferPredictor(), (unsigned, target), "no signed edges in the source"),
        (TransferPredictor(), ([source, positive_only], target), "in source 2 are positive"),
        (SourceOnlyPredictor(), (target, target), "target itself"),
        (TransferPredictor(), ([], target), "takes a SignedGraph"),
        (TransferPredictor(), (source, "edges.csv"), "takes a SignedGraph"),
        (TransferPredictor(), (source, target.subgraph(slice(0))), "no edges"),
        (TransferPredictor(setting="context"), (source, unsigned), "needs some signs"),
        (TransferPredictor(setting="unknown"), (source, target), "setting=unknown"),
        (TransferPredictor(trust=2), (source, target), "trust=2"),
        (TransferPredictor(negative_share=1), (source, target), "negative_share=1"),
        (SPBBTLPredictor(k=0), (source, target), "k=0"),
        (SPBBTLPredictor(rebuild="both"), (source, target), "rebuild=both"),
        (NMTFPredictor(rank=0), (source, target), "rank=0"),
    ):
        with pytest.raises(sgl.SglError, match=message):
            model.fit(*graphs)
        with pytest.raises(NotFittedError):
            model.predict([(0, 1)])


def test_ids_shared_by_source_and_target_do_not_affect_logits():
    source = sgl.generate_graph(600, seed=1)
    target = source.hide_signs(np.arange(0, 600, 3))
    renamed = replace(source, nodes=NodeIds(source.nodes.values + 10**6))
    scores = [
        sgl.TransferPredictor().fit(graph, target).decision_function(target.edges)
        for graph in (source, renamed)
    ]
    np.testing.assert_allclose(*scores, atol=1e-4)
