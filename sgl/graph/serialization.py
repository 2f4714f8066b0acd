"""Conversion between a graph and named arrays, for checkpoints and the cache."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sgl.graph.ids import BipartiteIds, NodeIds
from sgl.graph.signed_graph import SignedGraph

Arrays = dict[str, np.ndarray]

_DTYPES = {"source": "int32", "target": "int32", "sign": "int8", "time": "float64", "strength": "float32"}


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def serialize_graph(graph: SignedGraph) -> Arrays:
    nodes, names = graph.nodes, [name for name in _DTYPES if getattr(graph, name) is not None]
    arrays = {name: np.asarray(getattr(graph, name), _DTYPES[name]) for name in names}
    if isinstance(nodes, BipartiteIds):
        return arrays | _encode_ids(nodes.sources, "source_") | _encode_ids(nodes.targets, "target_")
    return arrays | _encode_ids(nodes, "")


def _encode_ids(nodes: NodeIds, prefix: str) -> Arrays:
    if nodes.values.dtype != object:
        return {f"{prefix}ids": nodes.values}
    buffers = pa.array(nodes.values, pa.large_string()).buffers()
    offsets, text = np.frombuffer(buffers[1], np.int64), np.frombuffer(buffers[2], np.uint8)
    return {f"{prefix}id_offsets": offsets, f"{prefix}id_text": text}


def _decode_ids(arrays: Arrays, prefix: str) -> NodeIds:
    if f"{prefix}ids" in arrays:
        ids = arrays[f"{prefix}ids"].astype(np.int64, casting="equiv").ravel()
    else:
        offsets, text = (pa.py_buffer(arrays[prefix + name]) for name in ("id_offsets", "id_text"))
        strings = pa.LargeStringArray.from_buffers(offsets.size // 8 - 1, offsets, text)
        strings.validate(full=True)
        ids = strings.to_numpy(False)
    require(pd.Index(ids).is_unique, "an id is repeated")
    return NodeIds(ids)


def deserialize_graph(arrays: Arrays, directed: bool) -> SignedGraph:
    """Rebuild a graph, or raise ValueError. The kernels check no bounds, so this checks every invariant."""
    if any(name.startswith("target_id") for name in arrays):
        nodes: NodeIds = BipartiteIds(_decode_ids(arrays, "source_"), _decode_ids(arrays, "target_"))
    else:
        nodes = _decode_ids(arrays, "")
    columns: dict[str, Any] = {name: arrays[name] for name in _DTYPES if name in arrays}
    graph = SignedGraph(nodes, directed=directed, **columns)
    for name, column in columns.items():
        expected = _DTYPES[name], (graph.num_edges,)
        require((column.dtype, column.shape) == expected, f"{name} has the wrong dtype or shape")
    nodes.validate_endpoints(graph.source, graph.target)
    require(graph.sign.min() >= -1 and graph.sign.max() <= 1, "a sign is out of range")
    require((graph.source != graph.target).all(), "the graph has a self-loop")
    require(not graph.adjacency.has_repeats, "an edge is repeated")
    return graph
