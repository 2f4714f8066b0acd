"""Train a custom PyG model on sgl's features. Run it with `python examples/train_pyg.py`."""

import sys

if sys.version_info >= (3, 15):
    sys.exit("PyTorch Geometric 2.8 cannot build message-passing layers on Python 3.15: use Python 3.14")

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.nn import GINEConv

import sgl


class SignClassifier(torch.nn.Module):
    """One message-passing layer, then an MLP on both endpoints' embeddings and the pair's counts."""

    def __init__(self, width=16):
        super().__init__()
        count_width = len(sgl.FEATURE_NAMES)
        update = torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.Tanh())
        self.convolution = GINEConv(update, edge_dim=count_width + 1, aggr="mean")
        self.head = torch.nn.Sequential(
            torch.nn.Linear(2 * width + count_width, 32), torch.nn.SiLU(), torch.nn.Linear(32, 1)
        )
        self.width = width

    def forward(self, data):
        edge_inputs = torch.cat([data.edge_features.log1p(), data.edge_sign[:, None]], dim=1)
        node_inputs = edge_inputs.new_zeros(data.num_nodes, self.width)
        embeddings = self.convolution(node_inputs, data.edge_index, edge_inputs)
        source, target = data.edge_label_index
        pair_inputs = [embeddings[source], embeddings[target], data.edge_label_features.log1p()]
        return self.head(torch.cat(pair_inputs, dim=1))[:, 0]


torch.manual_seed(0)
graph = sgl.generate_graph(20_000)  # or sgl.read_graph("ratings.csv")
is_test = np.random.default_rng(0).random(graph.num_edges) < 0.2
train_graph, test_graph = graph.subgraph(~is_test), graph.subgraph(is_test)

folds = list(sgl.pyg_folds(train_graph))  # no feature depends on its fold's supervision edges
model = SignClassifier()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for data in folds * 15:
    optimizer.zero_grad()
    torch.nn.functional.binary_cross_entropy_with_logits(model(data), data.edge_label).backward()
    optimizer.step()

test_data = sgl.pyg_batch(train_graph, test_graph)
auc = roc_auc_score(test_data.edge_label, model(test_data).detach())
print(f"test AUC {auc:.3f}")
