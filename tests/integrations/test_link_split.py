"""AddSignedFeatures after PyG's RandomLinkSplit, under each of that class's options."""

import numpy as np
import pytest
import torch
from torch_geometric import seed_everything
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

import sgl
from tests.oracles import count_by_brute_force


def generate_data(directed):
    graph = sgl.generate_graph(120, seed=2)
    data = sgl.to_pyg(sgl.SignedGraph.from_edges(graph.source, graph.target, graph.sign, directed=directed))
    data.num_nodes = 60  # isolated nodes, so that negative sampling finds unlinked pairs
    del data.node_id
    return data


def list_pairs(index):
    return list(map(tuple, index.T.tolist()))


def split_links(data, **options):
    seed_everything(0)
    return RandomLinkSplit(**options)(data)


def assert_features_match_oracle(split, directed, label_names):
    """Compare the features with brute-force counts on the message edges that are not supervision edges."""
    result = sgl.AddSignedFeatures()(split)
    supervision = {pair for name in label_names for pair in list_pairs(split[f"{name}_index"])}
    supervision |= set() if directed else {pair[::-1] for pair in supervision}
    signs = dict(zip(list_pairs(split.edge_index), split.edge_sign.tolist(), strict=True))
    messages = {
        pair: sign
        for pair, sign in signs.items()
        if pair not in supervision and (directed or pair[0] < pair[1])
    }
    assert result.edge_sign.tolist() == [0 if pair in supervision else sign for pair, sign in signs.items()]
    for name in ("edge", *label_names):
        expected = [
            count_by_brute_force(messages, *pair, directed)
            for pair in list_pairs(split[f"{name}_index"])[:12]
        ]
        assert result[f"{name}_features"][:12].tolist() == expected
    assert all(torch.equal(result[name], split[name]) for name in label_names)


@pytest.mark.parametrize(
    ("directed", "is_undirected"), [(True, False), (False, True), (False, False), (True, True)]
)
@pytest.mark.parametrize("split_labels", [False, True])
@pytest.mark.parametrize("key", ["edge_label", "y"])
@pytest.mark.parametrize(
    "sampling_options", [{}, {"add_negative_train_samples": False}, {"neg_sampling_ratio": 0}]
)
def test_supervision_signs_are_hidden(directed, is_undirected, split_labels, key, sampling_options):
    data = generate_data(directed)
    data[key] = (data.edge_sign > 0).long()
    options = {"is_undirected": is_undirected, "split_labels": split_labels, "key": key, **sampling_options}
    for split in split_links(data, disjoint_train_ratio=0.3, **options):
        names = [name for name in (key, f"pos_{key}", f"neg_{key}") if f"{name}_index" in split]
        if directed or is_undirected:
            assert_features_match_oracle(split, directed and not is_undirected, names)
        else:  # the split leaves the mirrors of supervision edges among the messages
            result = sgl.AddSignedFeatures()(split)
            pairs = set(list_pairs(split[f"{names[0]}_index"].flip(0)))
            is_mirror = torch.tensor([pair in pairs for pair in list_pairs(split.edge_index)])
            assert is_mirror.any()
            assert not result.edge_sign[is_mirror].any()
    if directed or is_undirected:
        with pytest.raises(sgl.SglError, match="disjoint_train_ratio"):
            sgl.AddSignedFeatures()(split_links(data, **options)[0])


@pytest.mark.parametrize("split_labels", [False, True])
@pytest.mark.parametrize("neg_sampling_ratio", [0, 1])
def test_shifted_labels_are_never_read_as_message_signs(split_labels, neg_sampling_ratio):
    data = generate_data(directed=True)
    data.edge_sign = data.edge_sign.long()
    options = {
        "split_labels": split_labels,
        "neg_sampling_ratio": neg_sampling_ratio,
        "disjoint_train_ratio": 0.5,
    }
    for split in split_links(data, key="edge_sign", **options):
        with pytest.raises(sgl.SglError, match="key='edge_label'"):
            sgl.AddSignedFeatures()(split)


def test_supervision_signs_are_hidden_in_reverse_edge_types():
    rng, data = np.random.default_rng(0), HeteroData()
    data["user"].num_nodes, data["item"].num_nodes = 10, 14
    data["user", "rates", "item"].edge_index = torch.tensor(
        np.stack(np.divmod(rng.permutation(140)[:60], 14))
    )
    data["user", "rates", "item"].edge_sign = torch.tensor(rng.choice([-1, 1], 60))
    data = ToUndirected()(data)
    graph = sgl.from_pyg(data)
    assert (graph.bipartite, graph.edges.tolist()) == (True, data["rates"].edge_index.T.tolist())
    forward, backward = data.edge_types
    for options in ({"rev_edge_types": backward}, {}):
        for split in split_links(data, edge_types=forward, disjoint_train_ratio=0.3, **options):
            result, store = sgl.AddSignedFeatures()(split), split[forward]
            signs = zip(list_pairs(store.edge_index), store.edge_sign.tolist(), strict=True)
            messages = {(u, v + 10): sign for (u, v), sign in signs}
            pairs = list_pairs(store.edge_label_index)
            expected = [count_by_brute_force(messages, u, v + 10) for u, v in pairs]
            assert result[forward].edge_label_features.tolist() == expected
            is_supervised = [pair in pairs for pair in list_pairs(split[backward].edge_index.flip(0))]
            assert (result[backward].edge_sign == 0).tolist() == is_supervised
    assert data[backward].edge_sign.all()


def test_time_attribute_orders_repeated_edges():
    data = Data(
        edge_index=torch.tensor([[0, 0, 1], [1, 1, 3]]), edge_sign=torch.tensor([1, -1, -1]), num_nodes=4
    )
    graph = sgl.from_pyg(data.clone().update({"time": torch.tensor([9, 2, 5])}))
    assert (graph.sign.tolist(), graph.time.tolist()) == ([1, -1], [9, 5])
    assert sgl.from_pyg(data.clone().update({"time": torch.arange(4)})).time is None  # one for each node


def test_undirected_graph_split_as_directed_requires_the_directed_option():
    graph = sgl.generate_graph(1000)
    data = sgl.to_pyg(sgl.SignedGraph.from_edges(graph.source, graph.target, graph.sign, directed=False))
    del data.directed
    for split in split_links(data, disjoint_train_ratio=0.3):
        with pytest.raises(sgl.SglError, match="directed=false"):
            sgl.AddSignedFeatures()(split)
