from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import sgl
from sgl.negative.features import PaperFeatures
from sgl.negative.samples import compute_evidence
from sgl.negative.svm import compute_balance_penalty, solve_svm
from tests.graphs import build_graph
from tests.oracles import generate_random_edges


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("Cb", [0, 0.1, 3])
def test_svm_matches_the_papers_dual(Cb, directed):
    rng, pair_count, labeled_count = np.random.default_rng(int(10 * Cb)), 30, 20
    edges = dict.fromkeys(generate_random_edges(0, node_count=9, density=0.35, directed=directed), 1)
    links = build_graph(edges, directed)
    unlinked = [
        (u, v)
        for u, v in permutations(range(9), 2)
        if (u, v) not in edges and (directed or (v, u) not in edges)
    ]
    pairs = [unlinked[index] for index in rng.permutation(len(unlinked))[:pair_count]]
    x, y = rng.normal(size=(pair_count, 4)), np.resize([1.0, -1.0], labeled_count)
    x[:labeled_count, 0] += y
    costs = np.where(y > 0, 0.5 * rng.uniform(0.2, 1, labeled_count), 1)

    adjacency = np.zeros((pair_count, pair_count))
    for (a, (i, target_a)), (b, (j, target_b)) in combinations(enumerate(pairs), 2):
        adjacency[a, b] = adjacency[b, a] = target_a == target_b and ((i, j) in edges or (j, i) in edges)
    assert adjacency.any()
    laplacian, gram = np.diag(adjacency.sum(1)) - adjacency, x @ x.T
    expansion = np.linalg.solve(
        np.eye(pair_count) + Cb * laplacian @ gram, np.eye(pair_count, labeled_count) * y
    )
    quadratic = y[:, None] * (gram @ expansion)[:labeled_count]
    dual = minimize(
        lambda beta: (beta @ quadratic @ beta / 2 - beta.sum(), quadratic @ beta - 1),
        np.zeros(labeled_count),
        jac=True,
        bounds=[(0, cost) for cost in costs],
        constraints={"type": "eq", "fun": lambda beta: beta @ y},
        options={"ftol": 1e-14, "maxiter": 500},
    )

    penalty = Cb * compute_balance_penalty(links, *links.locate_pairs(pairs), x)
    np.testing.assert_allclose(penalty, Cb * x.T @ laplacian @ x, atol=1e-9)
    w, b = solve_svm(x[:labeled_count], y, costs, penalty)
    np.testing.assert_allclose(w, x.T @ expansion @ dual.x, atol=1e-5)
    primal = w @ (w + penalty @ w) / 2 + costs @ np.maximum(0, 1 - y * (x[:labeled_count] @ w + b))
    assert primal == pytest.approx(-dual.fun, abs=1e-6)


@pytest.fixture
def forum():
    """a rates x very negatively and y mildly. Its neighbor f rates both negatively; g joins a to y and z."""
    links = sgl.SignedGraph.from_edges(["a", "a", "g", "a", "g"], ["f", "g", "z", "h", "y"])
    opinions = [-1, -0.5, 1, -0.5, -1, -0.25, -1, -1, -0.5, -1]
    rows = pd.DataFrame({"source": list("aaaaaffaxx"), "target": list("xxxyzxyfax"), "opinion": opinions})
    return sgl.SABTFinder().build_forum(links, rows)


def test_evidence_matches_a_worked_example(forum):
    pairs = ["".join(pair) for pair in forum.interaction_graph.edges]
    assert pairs == ["ax", "ay", "az", "fx", "fy", "af", "xa"]
    evidence = compute_evidence(forum, "majority", "cpu")
    assert evidence.count.tolist() == [2, 1, 1, 1, 1, 1, 1]
    np.testing.assert_allclose(evidence.intensity, [1, 1 / 3, 2 / 3, 1 / 4, 1, 2 / 3, 1])
    np.testing.assert_allclose(evidence.compute_reliability()[:2], [0.5, (1 - 1 / np.log2(3)) / 3])
    assert evidence.is_balanced.tolist() == [True, True, False, True, True, False, True]
    assert evidence.is_sample.tolist() == [True, False, False, False, True, False, True]
    assert not compute_evidence(forum, "strict", "cpu").is_balanced[1]


def test_features_match_a_worked_example(forum):
    evidence = compute_evidence(forum, "majority", "cpu")
    weights, pair = evidence.compute_reliability(), forum.links.locate_pairs([("a", "y")])
    groups, with_own_sentiment = (
        PaperFeatures(forum, evidence.is_sample, weights, own_sentiment, "cpu")(*pair)
        for own_sentiment in (False, True)
    )
    degrees, triangles, content_counts, opinions = [3, 0, 0, 1], [0, 0], [6, 0], [1, 4, 0, 1, 0, 0, 0, 1]
    expected_f1 = [*degrees, *triangles, *content_counts, *opinions]
    np.testing.assert_allclose(np.expm1(groups["F1"][0]), expected_f1, atol=1e-6)
    assert groups["F2"][0].tolist() == [0, 0, 2, 0, 0, 0, 0]
    np.testing.assert_allclose(with_own_sentiment["F2"][0, -4:], [0, np.log(2), 0, 0.5])
    unit_weight = weights[4]  # of a sample with count 1 and intensity 1
    expected_f3 = [0.5, unit_weight, 0, unit_weight, 1, unit_weight] + [0] * 14
    np.testing.assert_allclose(np.expm1(groups["F3"][0, :20]), expected_f3, rtol=1e-5)


def test_chunks_change_no_score(monkeypatch):
    forum = sgl.generate_forum(2000)[:2]
    expected = sgl.SABTFinder().fit(*forum).predict_proba()
    monkeypatch.setattr("sgl.negative.sabt._MIN_CHUNK_SIZE", 100)
    monkeypatch.setattr("sgl.negative.polarity._BLOCK_TEXTS", 300)
    np.testing.assert_allclose(sgl.SABTFinder().fit(*forum).predict_proba(), expected, atol=1e-6)
