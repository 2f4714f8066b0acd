"""PyTorch Geometric: converters, and features that exclude the supervision edges."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from sgl.backends import report_out_of_memory, resolve_data_device, resolve_device
from sgl.features import count_on_device
from sgl.graph import GraphView, NodeIds, SignedGraph, split_by_fold
from sgl.graph.cleaning import reject_mirrored_graph
from sgl.graph.columns import get_stored
from sgl.graph.ids import BipartiteIds, Endpoints
from sgl.io.converters import build_node_ids, from_indexed_edges
from sgl.nn.geometric import BaseTransform, Data, HeteroData
from sgl.utils import (
    Array,
    SglError,
    cast_array,
    get_device,
    get_namespace,
    to_device,
    to_numpy,
    validate_choice,
)

_SIGN_ATTRIBUTES = ("edge_sign", "edge_weight", "edge_attr")
# Splitting an undirected graph with is_undirected=False leaves only some of its message edges mirrored.
_MAX_MIRRORED_FRACTION_AFTER_SPLIT = 0.2


def to_pyg(graph: SignedGraph) -> Data:
    """Convert a graph to PyG's `Data`.

    Args:
        graph: The graph. An undirected edge is listed in both directions, as PyG expects.

    Returns:
        `Data` with `edge_index`, `edge_sign` (the rating, or 0 if unknown), `edge_time`, `node_id` and
        `directed`. The first `source_count` nodes of a bipartite graph are its sources. The tensors are on
        `graph.device`.
    """
    index, to_tensor = graph.get_index(), partial(torch.as_tensor, device=graph.device)
    (strength,), (ids,) = get_stored(graph, "strength"), get_stored(graph.nodes, "values")
    source, target, rows = index.list_directed_edges()
    ratings = index.sign if strength is None else index.sign * strength
    return Data(
        edge_index=torch.stack([to_tensor(source), to_tensor(target)]).long(),
        edge_sign=to_tensor(ratings[rows]).float(),
        edge_time=None if index.time is None else to_tensor(index.time[rows]),
        node_id=ids.tolist() if ids.dtype == object else to_tensor(cast_array(ids, "int64", copy=True)),
        num_nodes=graph.num_nodes,
        directed=graph.directed,
        source_count=graph.nodes.get_side(1)[1] or None,
    )


def from_pyg(
    data: Data | HeteroData,
    sign: str | None = None,
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    zero: str | None = None,
) -> SignedGraph:
    """Convert PyG's `Data` or `HeteroData` to a graph.

    Args:
        data: The data. A `HeteroData` must have one signed edge type, apart from its reverse.
        sign: The name of the sign attribute, if not edge_sign, edge_weight or edge_attr.
        directed, zero: As in `SignedGraph.from_edges`.
        bipartite: Whether the two rows of `edge_index` index different nodes. By default, true if the edge
            type joins two node types, or if `to_pyg` made the data from a bipartite graph.

    Returns:
        The graph of `edge_index`, with the times in `edge_time` or in an edge-level `time`.

    Raises:
        SglError: If the edges or signs are missing or invalid, or are ambiguous without an option.
    """
    validate_choice("bipartite", bipartite, (None, True, False))
    store, ids = _select_edge_store(data, sign), getattr(data, "node_id", None)
    attribute = _find_sign_attribute(store, sign)
    if isinstance(data, HeteroData) or not isinstance(data.get("source_count"), int) or bipartite is False:
        nodes, offset = _build_nodes(data, store, ids, bipartite)
        endpoints = _to_node_indices(store.edge_index, nodes, offset)
    else:
        offset = data.source_count
        sides = (data.node_id[:offset], offset), (data.node_id[offset:], data.num_nodes - offset)
        nodes = BipartiteIds(*(build_node_ids(*side) for side in sides))
        oriented = torch.stack(store.edge_index.aminmax(dim=0))  # turns mirrors from source to target
        endpoints = _to_node_indices(oriented, nodes, 0)
    return _build_graph(store, attribute, nodes, endpoints, directed, zero)


@dataclass(eq=False, repr=False)
class AddSignedFeatures(BaseTransform):
    """Attach the 26 counts, computed from the message edges alone.

    `edge_features` gets a row for each column of `edge_index`, and `NAME_features` one for each column of a
    supervision index `NAME_index`, such as `edge_label_index` or `pos_edge_label_index`. A message edge that
    is also a supervision edge is excluded from every count, and its signs and weights are set to 0 in the
    result, so that a network cannot read them either. Labels are never read or changed.

    Args:
        sign, directed, zero, bipartite: As in `from_pyg`.
        device: The device that computes the counts. By default, that of `edge_index`.

    Raises:
        SglError: When called, if `from_pyg` rejects the data or every message edge is a supervision edge.
    """

    sign: str | None = None
    directed: bool | None = None
    zero: str | None = None
    device: Any = None
    bipartite: bool | None = None

    @report_out_of_memory()
    def forward(self, data: Data | HeteroData) -> Data | HeteroData:
        store = _select_edge_store(data, self.sign)
        attribute, label_names = _find_sign_attribute(store, self.sign), _list_label_names(store)
        nodes, offset = _build_nodes(data, store, None, self.bipartite)
        names = ("edge", *label_names)
        endpoints = {name: _to_node_indices(store[f"{name}_index"], nodes, offset) for name in names}
        directed = self.directed
        if directed is None and label_names and not offset and _is_undirected_split(store.edge_index):
            directed = False
        graph = _build_graph(store, attribute, nodes, endpoints["edge"], directed, self.zero)
        hidden_keys = None
        if label_names:
            if directed is None and "directed" not in store:
                reject_mirrored_graph(
                    graph.get_index().adjacency.relation_counts, _MAX_MIRRORED_FRACTION_AFTER_SPLIT
                )
            xp = get_namespace(graph.get_index().sign)
            label_keys = xp.concatenate([graph.compute_pair_keys(*endpoints[name]) for name in label_names])

            def find_supervision_edges(source: Array, target: Array) -> Array:
                return xp.isin(graph.compute_pair_keys(source, target), label_keys)

            is_hidden = find_supervision_edges(*endpoints["edge"])
            if is_hidden.all():
                raise SglError("all message edges are supervision edges: split with disjoint_train_ratio > 0")
            _hide_signs(store, attribute, is_hidden)
            for reverse_store in _list_reverse_stores(data, store):
                reversed_endpoints = _to_node_indices(reverse_store.edge_index.flip(0), nodes, offset)
                _hide_signs(reverse_store, attribute, find_supervision_edges(*reversed_endpoints))
            if is_hidden.any():
                edges = get_stored(graph, "source", "target")
                hidden_keys = cast_array(find_supervision_edges(*edges), "int8")
        device = resolve_device(self.device or store.edge_index.device)
        keys = None if hidden_keys is None else to_device(hidden_keys, device)
        _add_features(store, GraphView(graph.get_index(device), keys, start=1), endpoints)
        return data


def pyg_folds(graph: SignedGraph, seed: int = 0, device: Any = "auto") -> Iterator[Data]:
    """Split a graph into folds for training a PyG model.

    Args:
        graph: The training graph.
        seed: The seed of the fold assignment.
        device: The device that computes the counts.

    Yields:
        For each fold, a `pyg_batch` with the fold as its supervision edges and the rest as its message edges.

    Raises:
        SglError: If `seed` or `device` is invalid.
    """
    for view, rows in split_by_fold(graph.get_index(resolve_data_device(device, graph)), seed):
        data, supervision = to_pyg(graph.subgraph(view.is_visible)), graph.subgraph(rows)
        if data.num_edges == 0:
            raise SglError("one fold holds every edge, so no message edge remains")
        _add_supervision(data, get_stored(supervision, "source", "target", "sign"))
        _add_features(data, view, {name: data[f"{name}_index"].int() for name in ("edge", "edge_label")})
        yield data


def pyg_batch(messages: SignedGraph, supervision: SignedGraph, device: Any = "auto") -> Data:
    """Build the `Data` of one training or test step.

    Args:
        messages: The graph of the message edges.
        supervision: The graph whose signed edges are the supervision edges.
        device: The device that computes the counts.

    Returns:
        `to_pyg(messages)` with `edge_label_index`, `edge_label` (1 for a positive edge, 0 for a negative one)
        and the features of `AddSignedFeatures`.

    Raises:
        SglError: If a supervision edge has a node that `messages` lacks, or no message edge remains.
    """
    signed = supervision.subgraph(supervision.get_index().sign != 0)
    source, target = messages.locate_pairs(signed.edges, messages.device)
    if ((source == messages.num_nodes) | (target == messages.num_nodes)).any():
        raise SglError("a supervision edge has an endpoint outside the message graph: use graph.subgraph")
    data = to_pyg(messages)
    _add_supervision(data, [source, target, signed.get_index().sign])
    device = resolve_data_device(device, messages)
    return AddSignedFeatures(directed=messages.directed, zero="unknown", device=device)(data)


def _add_supervision(data: Data, columns: list[Array]) -> None:
    source, target, sign = (torch.as_tensor(column, device=data.edge_index.device) for column in columns)
    data.edge_label_index, data.edge_label = torch.stack([source, target]).long(), (sign > 0).float()


def _add_features(store: Any, view: GraphView, endpoints: Mapping[str, Any]) -> None:
    """Set `NAME_features` for each name and its pairs of int32 node indices."""
    for name, pairs in endpoints.items():
        counts = count_on_device(view, *(to_device(nodes, view.index.device) for nodes in pairs))
        store[f"{name}_features"] = torch.as_tensor(counts, device=store[f"{name}_index"].device)


def _list_label_names(store: Any) -> list[str]:
    """List each NAME that has a supervision index NAME_index, whatever `key=` RandomLinkSplit was given."""
    names = [key.removesuffix("_index") for key in store if key.endswith("_index") and key != "edge_index"]
    indices = {name: store[f"{name}_index"] for name in names if name in store or name.endswith("label")}
    return [name for name, index in indices.items() if torch.is_tensor(index) and index.shape[:-1] == (2,)]


def _find_sign_attribute(store: Any, sign: str | None) -> str:
    label_names, candidates = _list_label_names(store), (sign,) if sign else _SIGN_ATTRIBUTES
    for name in candidates:
        if {name, f"pos_{name}"} & set(label_names):
            raise SglError(
                f"{name} holds supervision labels, which RandomLinkSplit(key='{name}') shifts by 1 and "
                "puts in place of the message edges' signs: split with key='edge_label', on a copy of the "
                "signs as 0 and 1, or name another attribute with sign="
            )
        if name in store:
            return name
    raise SglError(f"the Data has no {' or '.join(candidates)}: name the sign attribute with sign=")


def _select_edge_store(data: Data | HeteroData, sign: str | None) -> Any:
    """Return the edge storage that holds the signed edges."""
    if not isinstance(data, HeteroData):
        if not isinstance(data, Data) or data.edge_index is None:
            raise SglError(f"expected a HeteroData or a Data with edge_index, not this {type(data).__name__}")
        return data.edge_stores[0]
    candidates = (sign,) if sign else _SIGN_ATTRIBUTES
    signed_stores = [store for store in data.edge_stores if any(name in store for name in candidates)]
    stores = [store for store in data.edge_stores if _list_label_names(store)]
    stores = stores or [store for store in signed_stores if not store._key[1].startswith("rev_")]
    if len(stores) != 1:
        raise SglError(
            f"the HeteroData has {len(stores)} signed or supervised edge types, and needs one: see its "
            "edge_type_subgraph, or name the sign attribute with sign="
        )
    return stores[0]


def _list_reverse_stores(data: Data | HeteroData, store: Any) -> list[Any]:
    """List the other edge types that can hold the edges of `store` reversed, as `rev_edge_types` do."""
    return [
        other
        for other in data.edge_stores
        if other is not store and other._key[::2] == store._key[::-2]
        if store.is_bipartite()
        or other._key[1].startswith("rev_")
        or torch.equal(other.edge_index, store.edge_index.flip(0))
    ]


def _is_undirected_split(edge_index: torch.Tensor) -> bool:
    """RandomLinkSplit(is_undirected=True) appends the mirror of each edge, regardless of `directed`."""
    half = edge_index.shape[1] // 2
    return torch.equal(edge_index[:, :half], edge_index[:, half:].flip(0))


def _hide_signs(store: Any, attribute: str, is_hidden: Array) -> None:
    for name in ({attribute, *_SIGN_ATTRIBUTES} & set(store.keys())) - set(_list_label_names(store)):
        store[name] = store[name].clone()
        store[name][torch.as_tensor(is_hidden, device=store[name].device)] = 0


def _build_nodes(
    data: Data | HeteroData, store: Any, ids: Any, bipartite: bool | None
) -> tuple[NodeIds, int]:
    """Return the nodes, and the offset that converts the second row of an edge index to node indices."""
    if isinstance(data, HeteroData):
        if not all(side in data.node_types and data[side].num_nodes for side in store._key[::2]):
            raise SglError(f"set num_nodes for both node types of {store._key}")
        sides = [build_node_ids(data[side].get("node_id"), data[side].num_nodes) for side in store._key[::2]]
        bipartite = store.is_bipartite() if bipartite is None else bipartite
    else:
        sides = [build_node_ids(ids, data.num_nodes)] * 2
        bipartite = bipartite and "source_count" not in data  # `to_pyg` has already offset the targets
    return (BipartiteIds(*sides), len(sides[0])) if bipartite else (sides[0], 0)


def _build_graph(
    store: Any, attribute: str, nodes: NodeIds, endpoints: Endpoints, directed: bool | None, zero: str | None
) -> SignedGraph:
    rating, time = to_device(store[attribute], get_device(store[attribute])), store.get("edge_time")
    rating = rating[:, 0] if rating.shape[1:] == (1,) else rating
    if time is None and "time" in store and store.is_edge_attr("time"):
        time = store["time"]
    if directed is None and "directed" in store:
        directed = bool(to_numpy(store["directed"]).any())  # a Batch has one for each graph
    return from_indexed_edges(nodes, endpoints[0], endpoints[1], rating, time, directed, zero)


def _to_node_indices(index: torch.Tensor, nodes: NodeIds, offset: int) -> Endpoints:
    """The rows of an edge index as int32 node indices, on the same device."""
    source, target = to_device(index, get_device(index))
    nodes.validate_endpoints(source, target := target + offset)
    return cast_array(source, "int32", copy=True), cast_array(target, "int32")
