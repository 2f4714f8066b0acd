"""A graph that is built from CUDA tensors equals the one from the same host arrays, and stays on the GPU."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import sgl
from sgl.graph import assign_folds
from sgl.utils import to_numpy
from tests.backends.emulated_gpu import emulate_gpu
from tests.conftest import parametrize_backends

MAX_SCALAR_BYTES = 1024  # flags, sizes and the 16 relation counts


def generate_rows(seed, row_count=400, node_count=14):
    """Rows with repeats, self-loops, zeros, blanks, and missing and equal times."""
    rng = np.random.default_rng(seed)
    source, target = 10**12 - 7 * rng.integers(node_count, size=(2, row_count))
    return (
        source,
        target,
        rng.choice([-3, -1, 0, 1, 2, np.nan], row_count),
        rng.choice([np.nan, 1, 2, 3], row_count),
    )


@parametrize_backends("emulated", "cuda")
@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"directed": False},
        {"zero": "neutral"},
        {"bipartite": True},
        {"positive": [2], "negative": [-3, -1]},
    ],
)
def test_rows_are_cleaned_as_on_the_host(backend_device, has_times, options):
    for seed, row_count in enumerate((12, 100, 400)):
        rows = generate_rows(seed, row_count)
        graphs = [
            sgl.SignedGraph.from_edges(*columns[:3], time=columns[3] if has_times else None, **options)
            for columns in (rows, [torch.as_tensor(column, device=backend_device) for column in rows])
        ]
        assert [graph.device for graph in graphs] == ["cpu", backend_device]
        pd.testing.assert_frame_equal(*map(sgl.to_pandas, graphs))
        np.testing.assert_array_equal(*(graph.nodes.values for graph in graphs))
        assert graphs[0].row_counts == graphs[1].row_counts
        assert graphs[0].blank_rows.tolist() == graphs[1].blank_rows.tolist()
        host, device = (graph.get_index() for graph in graphs)
        np.testing.assert_array_equal(assign_folds(host, 3), to_numpy(assign_folds(device, 3)))
        np.testing.assert_array_equal(
            host.adjacency.relation_counts[:, 1:], device.adjacency.relation_counts[:, 1:]
        )


@parametrize_backends("emulated", "cuda")
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([0, 1], [1, 0], [1, 0]), "0 is ambiguous"),
        (([0, 1], [1, 2], [1, 5]), "range from 1 to 5"),
        (([0, 1], [1, 2], [1, np.inf]), "infinite at position 1"),
        (([0, 1], [1, 2], [1]), r"shape \(1,\)"),
        (([0, 1], [0, 1], [1, -1]), "no edges"),
        (([0, 1], [1, 0], [1, 1]), "identical mirror"),
    ],
)
def test_invalid_tensors_get_the_hosts_errors(backend_device, columns, message):
    with pytest.raises(sgl.SglError, match=message):
        sgl.SignedGraph.from_edges(*(torch.tensor(column, device=backend_device) for column in columns))


@parametrize_backends("emulated", "cuda")
def test_host_code_reads_a_resident_graph(backend_device, tmp_path):
    host = sgl.generate_graph(300)
    columns = *np.asarray(host.edges).T.copy(), host.sign > 0
    graph = sgl.SignedGraph.from_edges(
        *(torch.as_tensor(column, device=backend_device) for column in columns)
    )
    np.testing.assert_array_equal(replace(graph, directed=True).sign, host.sign)
    for rows in (slice(None, None, -2), host.sign > 0, [5, 3], torch.tensor([7], device=backend_device)):
        assert graph.subgraph(rows).edges.tolist() == host.subgraph(rows).edges.tolist()
    model = sgl.LogisticPredictor(device="cpu").fit(graph)
    model.save(tmp_path / "model")
    expected = copy.deepcopy(model).fit(sgl.SignedGraph.from_edges(*columns)).predict_table(host.edges)
    pd.testing.assert_frame_equal(
        sgl.load_model(tmp_path / "model", "cpu").predict_table(graph.edges), expected
    )


@pytest.mark.parametrize("bipartite", [False, True])
def test_cuda_tensors_go_in_and_come_out_with_no_host_copy(bipartite):
    rows = generate_rows(0, 3000, 300)
    host = sgl.SignedGraph.from_edges(*rows[:3], time=rows[3], bipartite=bipartite)
    pairs = np.stack([rows[1][:500], rows[0][:500] + 7], axis=1)

    def compute_outputs(graph, pairs, device):
        data, fold = sgl.to_pyg(graph), next(sgl.pyg_folds(graph, device=device))
        data.edge_label_index = data.edge_index[:, ::7]
        batch = sgl.pyg_batch(graph.subgraph(slice(900)), graph.subgraph(slice(900, 1000)), device)
        loader, transformed = sgl.OutOfFoldLoader(graph, device=device), sgl.AddSignedFeatures()(data)
        return [
            *(sgl.edge_features(graph, queries, device) for queries in (pairs, graph.edges[5:50])),
            *loader.rows,
            *(
                item[key]
                for item in (fold, batch, transformed)
                for key in ("edge_sign", "edge_label_features")
            ),
        ]

    expected = compute_outputs(host, pairs, "cpu")
    with emulate_gpu() as gpu:
        *columns, time, device_pairs = (torch.as_tensor(array, device="cuda") for array in (*rows, pairs))
        gpu.events.clear()
        graph = sgl.SignedGraph.from_edges(*columns, time=time, bipartite=bipartite)
        outputs = compute_outputs(graph, device_pairs, "auto")
        assert gpu.events["bytes of downloads"] < MAX_SCALAR_BYTES
        assert gpu.events["bytes of uploads"] < 12_000  # the kernels' tables
        assert all(output.is_cuda for output in outputs)
        torch.testing.assert_close([output.cpu() for output in outputs], expected)


def test_a_copy_holds_no_index_and_no_cuda_tensor():
    """Process pools memory-map large arrays as read-only, which the indexes' kernels reject."""
    rows = generate_rows(0)
    with emulate_gpu():
        graph = sgl.SignedGraph.from_edges(*(torch.as_tensor(column, device="cuda") for column in rows[:3]))
        expected = sgl.edge_features(graph, graph.edges.tolist()).cpu()
        graph.find_edges(graph.source, graph.target)
        copied = copy.deepcopy(graph)
    assert (copied.device, copied.blank_rows.device, "_indexes" in vars(copied)) == ("cpu", "cpu", False)
    assert torch.equal(sgl.edge_features(copied, copied.edges.tolist(), "cpu"), expected)
    assert copied.subgraph(torch.tensor([3])).num_edges == 1
