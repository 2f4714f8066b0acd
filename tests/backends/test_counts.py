"""The counts of every back end, compared with the same oracles."""

import mmap
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import torch

import sgl
from sgl.backends import fill_counts
from sgl.backends.cuda.counts import BINS
from sgl.graph import GraphView
from sgl.graph.index import ALL_LATER_KEYS
from sgl.utils import create_full, to_device, to_numpy
from tests.backends.complexity import run_with_timeout
from tests.backends.emulated_gpu import DeviceTensor, use_backend
from tests.conftest import parametrize_backends
from tests.graphs import build_graph
from tests.oracles import count_by_brute_force, generate_random_edges


def count_pairs(device, graph, pairs, dtype="float32", weights=None, **view_options):
    source, target = graph.locate_pairs(pairs, device)
    out, weights = (
        create_full(source, (len(pairs), 26), -1, dtype),
        weights if weights is None else to_device(weights, device),
    )
    fill_counts(GraphView(graph.get_index(device), **view_options), source, target, out, weights)
    return to_numpy(out)


@parametrize_backends()
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_counts_equal_brute_force(backend_device, directed, seed):
    edges = generate_random_edges(seed, density=(0.1, 0.3, 0.6, 0.9)[seed], directed=directed)
    pairs = [(u, v) for u in range(16) for v in range(16)]  # nodes 14 and 15 are unseen
    to_id = (int, lambda node: f"n{node}", lambda node: 10**15 - 7919 * node, lambda node: -node)[seed]
    counts = count_pairs(
        backend_device, build_graph(edges, directed, to_id), [(to_id(u), to_id(v)) for u, v in pairs]
    )
    assert counts.tolist() == [count_by_brute_force(edges, u, v, directed) for u, v in pairs]


@parametrize_backends()
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("key_type", "span"), [(np.int8, 1), (np.int32, ALL_LATER_KEYS)])
@pytest.mark.parametrize("node_count", [14, 130])
def test_a_view_counts_as_if_its_hidden_edges_were_absent(
    backend_device, directed, key_type, span, node_count
):
    edges, rng = generate_random_edges(1, node_count, 0.6, directed), np.random.default_rng(0)
    graph, keys = build_graph(edges, directed), rng.integers(-1, 4, len(edges), key_type)
    visible = {
        pair: edges[pair]
        for pair, key in zip(map(tuple, graph.edges.tolist()), keys, strict=True)
        if not 2 <= key < 2 + span
    }
    pairs = [(u, v) for u in range(5) for v in (*range(5), 200)]
    counts = count_pairs(
        backend_device, graph, pairs, keys=to_device(keys, backend_device), start=2, span=span
    )
    assert counts.tolist() == [count_by_brute_force(visible, u, v, directed) for u, v in pairs]


@parametrize_backends()
def test_long_lists_equal_brute_force(backend_device):
    edges = generate_random_edges(5, node_count=130, density=0.7)
    pairs = [(1, 2), (3, 4), (2, 1), (4, 3), (1, 2), (5, 200), (2, 1)]
    counts = count_pairs(backend_device, build_graph(edges), pairs, "int32")
    assert counts.tolist() == [count_by_brute_force(edges, *pair) for pair in pairs]


@parametrize_backends("emulated", "cuda")
@pytest.mark.parametrize("bin_index", range(len(BINS)))
def test_each_kernel_equals_brute_force(backend_device, bin_index, monkeypatch):
    bins = [(*row[:2], -1 if index < bin_index else 2**31) for index, row in enumerate(BINS)]
    monkeypatch.setattr("sgl.backends.cuda.counts.BINS", bins)
    edges = generate_random_edges(bin_index, node_count=50, density=0.4)
    pairs = [(u, v) for u in (0, 1, 50) for v in range(0, 52, 4)]
    counts = count_pairs(backend_device, build_graph(edges), pairs)
    assert counts.tolist() == [count_by_brute_force(edges, *pair) for pair in pairs]


@parametrize_backends()
@pytest.mark.parametrize(("node_count", "density"), [(12, 0.3), (40, 0.5), (130, 0.7), (1200, 0.9)])
def test_weighted_triads_equal_dense_products(backend_device, node_count, density):
    rng, shape = np.random.default_rng(node_count), (node_count, node_count)
    matrix = rng.normal(size=shape) * (rng.random(shape) < density) * (1 - np.eye(node_count))
    matrix[8:, 8:] = 0
    graph = sgl.from_scipy(matrix)
    pairs = np.array([(u, v) for u in range(5) for v in (0, 1, 2, 3, 9)])
    counts = count_pairs(backend_device, graph, pairs, weights=graph.strength)
    by_sign = {"p": matrix.clip(0), "n": (-matrix).clip(0)}
    for column, (u_direction, v_direction, _, u_sign, v_sign) in enumerate(sgl.FEATURE_NAMES[10:], 10):
        left = by_sign[u_sign] if u_direction == "f" else by_sign[u_sign].T
        right = by_sign[v_sign].T if v_direction == "f" else by_sign[v_sign]
        expected = (left[pairs[:, 0]] * right[pairs[:, 1]]).sum(1)
        np.testing.assert_allclose(counts[:, column], expected, rtol=1e-4)
    np.testing.assert_array_equal(counts[:, :10], count_pairs("cpu", graph, pairs)[:, :10])


@pytest.mark.parametrize("backend", ["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_two_hubs_with_a_million_common_neighbors(backend):
    """Comparing every entry of one list with every entry of the other would take 10^12 steps."""

    def check_counts(n):
        leaves, u, v = np.arange(2, n + 2), np.zeros(n, int), np.ones(n, int)
        source, target = np.concatenate([u, leaves, leaves, v]), np.concatenate([leaves, u, v, leaves])
        graph = sgl.SignedGraph.from_edges(source, target, np.repeat([1, 1, -1, 1], n), directed=True)
        with use_backend(backend) as device:
            counts = dict(zip(sgl.FEATURE_NAMES, count_pairs(device, graph, [(0, 1)])[0], strict=True))
        expected = dict.fromkeys(counts, 0) | {"common_nodes": n, "common_edges": 4 * n}
        expected |= dict.fromkeys(["u_out_pos", "u_in_pos", "v_out_pos", "v_in_neg"], n)
        assert counts == expected | dict.fromkeys(["ff_pn", "fb_pp", "bf_pn", "bb_pp"], n)

    run_with_timeout(check_counts, 1_000_000)


@parametrize_backends("cpu", "cuda")
def test_a_star_with_a_million_leaves(backend_device):
    """Scanning the hub's list for each edge would take 10^12 steps."""

    def check_counts(n):
        graph = sgl.SignedGraph.from_edges(np.zeros(n, int), np.arange(1, n + 1), np.ones(n))
        counts = count_pairs(backend_device, graph, graph.edges)
        assert (counts[:, 0] == n - 1).all()
        assert not counts[:, 1:].any()

    run_with_timeout(check_counts, 1_000_000)


@parametrize_backends("emulated", "cuda")
def test_cuda_equals_cpu_on_a_heavy_tailed_graph(backend_device):
    graph = sgl.generate_graph(200_000, seed=2)
    pairs = graph.edges[np.r_[0:60, 60 : graph.num_edges : 150]]
    np.testing.assert_array_equal(count_pairs(backend_device, graph, pairs), count_pairs("cpu", graph, pairs))


@parametrize_backends("cpu", "cuda")
@pytest.mark.parametrize("name", ["generated", "wiki_elec"])
def test_counts_equal_sparse_products(backend_device, name, load_public_dataset):
    graph = sgl.generate_graph(60_000) if name == "generated" else load_public_dataset(name)
    u, v, n = graph.source, graph.target, graph.num_nodes
    counts = dict(zip(sgl.FEATURE_NAMES, count_pairs(backend_device, graph, graph.edges).T, strict=True))
    matrix = {
        letter: scipy.sparse.csr_array(((graph.sign == sign).astype(np.int32), (u, v)), (n, n))
        for letter, sign in (("p", 1), ("n", -1))
    }

    def gather_at_edges(array):
        return np.asarray(array.tocsr()[u, v]).ravel()

    def multiply_at_edges(left, right):
        product = left.tocsr() @ right.tocsr()
        return gather_at_edges(product.multiply(matrix["p"] + matrix["n"]))

    for letter, suffix in (("p", "pos"), ("n", "neg")):
        matrix[letter].eliminate_zeros()
        own_edge = gather_at_edges(matrix[letter])
        out_degree, in_degree = matrix[letter].sum(axis=1), matrix[letter].sum(axis=0)
        np.testing.assert_array_equal(counts[f"u_out_{suffix}"], out_degree[u] - own_edge)
        np.testing.assert_array_equal(counts[f"u_in_{suffix}"], in_degree[u])
        np.testing.assert_array_equal(counts[f"v_out_{suffix}"], out_degree[v])
        np.testing.assert_array_equal(counts[f"v_in_{suffix}"], in_degree[v] - own_edge)
    for triad in sgl.FEATURE_NAMES[10:]:
        u_direction, v_direction, _, u_sign, v_sign = triad
        left = matrix[u_sign] if u_direction == "f" else matrix[u_sign].T
        right = matrix[v_sign] if v_direction == "f" else matrix[v_sign].T
        np.testing.assert_array_equal(counts[triad], multiply_at_edges(left, right))
    links = matrix["p"] + matrix["n"] + matrix["p"].T + matrix["n"].T
    linked = links.sign()
    np.testing.assert_array_equal(counts["common_nodes"], multiply_at_edges(linked, linked))
    np.testing.assert_array_equal(
        counts["common_edges"], multiply_at_edges(links, linked) + multiply_at_edges(linked, links)
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs an 8 GiB mapping that is allocated lazily")
@parametrize_backends("cpu", "emulated")
def test_entry_offsets_beyond_int32(backend_device, planted_graph):
    graph, pairs = planted_graph.subgraph(slice(None)), planted_graph.edges[:60]
    adjacency, shift = graph.get_index(backend_device).adjacency, 2**31 - 1000
    entries = to_numpy(adjacency.entries)
    shifted = np.frombuffer(mmap.mmap(-1, 4 * (shift + len(entries)), mmap.MAP_PRIVATE), entries.dtype)
    shifted[shift:] = entries
    adjacency.entries = shifted if backend_device == "cpu" else DeviceTensor(torch.from_numpy(shifted))
    adjacency.starts = adjacency.starts + shift
    expected = count_pairs("cpu", planted_graph, pairs)
    assert expected[:, 8].any()
    np.testing.assert_array_equal(count_pairs(backend_device, graph, pairs), expected)


def test_counting_on_the_cpu_does_not_import_torch():
    script = "import sys, sgl; sgl.training_table(sgl.generate_graph(200), device='cpu'); "
    subprocess.run([sys.executable, "-c", script + "assert 'torch' not in sys.modules"], check=True)
