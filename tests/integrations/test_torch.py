import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

import sgl
from sgl.graph import assign_folds
from tests.conftest import parametrize_backends
from tests.graphs import build_graph
from tests.oracles import count_by_brute_force, generate_random_edges


@pytest.mark.parametrize("directed", [True, False])
def test_transform_excludes_supervision_edges(directed):
    edges = generate_random_edges(2, directed=directed)
    pairs = list(edges)
    index, sign = torch.tensor(pairs).T, torch.tensor(list(edges.values()))
    label_pairs = [*pairs[:5], pairs[5] if directed else pairs[5][::-1]]
    data = Data(
        edge_index=index, edge_attr=sign[:, None], edge_label_index=torch.tensor(label_pairs).T, num_nodes=14
    )
    result = sgl.AddSignedFeatures(directed=directed)(data)
    messages = {pair: edges[pair] for pair in pairs[6:]}
    assert result.edge_features.tolist() == [
        count_by_brute_force(messages, *pair, directed) for pair in pairs
    ]
    assert result.edge_label_features.tolist() == [
        count_by_brute_force(messages, *pair, directed) for pair in label_pairs
    ]
    assert result.edge_attr[:, 0].tolist() == [0] * 6 + list(messages.values())
    assert data.edge_attr[:, 0].tolist() == list(edges.values())


def test_transform_requires_message_edges(planted_graph):
    data = sgl.to_pyg(planted_graph)
    data.edge_label_index = data.edge_index
    with pytest.raises(sgl.SglError, match="disjoint_train_ratio"):
        sgl.AddSignedFeatures()(data)


def test_folds_supervise_each_edge_once(planted_graph):
    supervised = {}
    for data in sgl.pyg_folds(planted_graph):
        labels = dict(
            zip(map(tuple, data.edge_label_index.T.tolist()), data.edge_label.tolist(), strict=True)
        )
        assert labels.keys().isdisjoint([*map(tuple, data.edge_index.T.tolist()), *supervised])
        supervised |= labels
    assert [supervised[tuple(pair)] for pair in planted_graph.edges.tolist()] == (
        planted_graph.sign > 0
    ).tolist()


def test_loader_computes_out_of_fold_counts():
    edges = generate_random_edges(3)
    graph, pairs = build_graph(edges), list(edges)
    folds, loader = assign_folds(graph, 4), sgl.OutOfFoldLoader(graph, batch_size=16, seed=4)
    batches = list(loader)
    features, label, rows = (torch.cat(column).tolist() for column in zip(*batches, strict=True))
    assert len(batches) == len(loader)
    assert sorted(rows) == np.flatnonzero(graph.sign).tolist()
    assert rows[:16] != next(iter(loader)).edge.tolist()
    assert label == (graph.sign[rows] > 0).tolist()
    for row, counts in zip(rows, features, strict=True):
        context_edges = {
            pair: edges[pair]
            for pair, fold in zip(pairs, folds, strict=True)
            if fold != folds[row] or not edges[pair]
        }
        assert counts == count_by_brute_force(context_edges, *pairs[row])


@pytest.mark.pyg_layers
def test_example_reaches_the_expected_auc():
    assert runpy.run_path(Path(__file__).parents[2] / "examples" / "train_pyg.py")["auc"] > 0.78


@parametrize_backends("emulated", "cuda")
def test_loader_and_transform_give_equal_counts_on_cpu_and_gpu(backend_device):
    planted_graph = sgl.generate_graph(600)
    gpu_loader, cpu_loader = (sgl.OutOfFoldLoader(planted_graph, device=device) for device in ("cuda", "cpu"))
    assert all(column.is_cuda for column in next(iter(gpu_loader)))
    assert torch.equal(gpu_loader.rows.features.cpu(), cpu_loader.rows.features)
    data = sgl.to_pyg(planted_graph)
    data.edge_label_index = data.edge_index[:, ::7]
    expected, result = (sgl.AddSignedFeatures()(data.clone().to(device)) for device in ("cpu", "cuda"))
    for name in ("edge_features", "edge_label_features", "edge_sign"):
        assert result[name].is_cuda
        assert torch.equal(result[name].cpu(), expected[name])
