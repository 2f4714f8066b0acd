"""Conversion to and from pandas, SciPy and NetworkX. A round trip keeps ratings, unknown signs and times."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from sgl.graph import NodeIds, Pairs, SignedGraph
from sgl.graph.cleaning import convert_to_numbers, convert_to_signs, is_boolean
from sgl.graph.ids import BipartiteIds, index_nodes, validate_node_count
from sgl.io.columns import ENDPOINTS, ROLES, Columns
from sgl.io.formats import orient_edges, sum_duplicates
from sgl.io.matrices import build_matrix_options
from sgl.io.readers import build_graph
from sgl.io.typed_tables import read_frame
from sgl.utils import Array, SglError, cast_array, format_option, validate_choice

_TAGGED_IDS = "(side, id)"


def from_pandas(
    frame: pd.DataFrame,
    *,
    columns: Columns | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    matrix: bool | None = None,
    zero: str | None = None,
    positive: Any = None,
    negative: Any = None,
    dayfirst: bool | None = None,
) -> SignedGraph:
    """Read a DataFrame as `read_graph` reads the same table in a file: NaN is unknown, and 0 is neutral.

    Args:
        frame: A table of edges or an adjacency matrix.
        columns, directed, bipartite, matrix, zero, positive, negative, dayfirst: See `read_graph`.

    Returns:
        The graph.

    Raises:
        SglError: If the table is invalid, or ambiguous without an option that the message names.
    """
    table = read_frame(frame, columns, ROLES, build_matrix_options(matrix, columns, zero, negative))
    return build_graph(table, directed, bipartite, zero, positive, negative, dayfirst)


def to_pandas(graph: SignedGraph) -> pd.DataFrame:
    """Convert `graph` to a table of edges.

    Returns:
        The columns `source`, `target`, `sign` (the rating; NaN if unknown) and, if the graph has times,
        `time`. The frame's `attrs` record `directed` and `bipartite`.
    """
    frame = graph.edges.to_frame().assign(sign=get_ratings(graph))
    if not graph.sign.all():
        frame["sign"] = frame["sign"].where(graph.sign != 0)
    if graph.time is not None:
        frame["time"] = graph.time
    frame.attrs.update(directed=graph.directed, bipartite=graph.bipartite)
    return frame


def from_scipy(
    matrix: Any,
    ids: Any = None,
    *,
    directed: bool | None = None,
    bipartite: bool | None = None,
    zero: str | None = None,
) -> SignedGraph:
    """Read an adjacency matrix. Duplicate entries are summed, and a stored zero is an unknown sign.

    Args:
        matrix: A sparse or dense matrix whose entry [i, j] is i's rating of j.
        ids: The row ids or, if bipartite, the pair (row ids, column ids). By default, the indices.
        bipartite: Whether rows and columns are different nodes. By default, if the matrix is not square.
        directed, zero: See `read_graph`.

    Returns:
        A graph whose nodes are in the order of the matrix.

    Raises:
        SglError: If the matrix is complex, or its shape does not match `ids` or `bipartite`.
    """
    validate_choice("bipartite", bipartite, (None, True, False))
    entries = sum_duplicates(scipy.sparse.coo_array(matrix))
    row_count, column_count = shape = entries.shape
    if row_count == column_count and not bipartite:
        nodes, offset = build_node_ids(ids, row_count), 0
    elif bipartite is False:
        raise SglError(f"{format_option('bipartite')}=False needs a square matrix, not one of shape {shape}")
    elif ids is not None and (len(ids) != 2 or np.isscalar(ids[0])):
        raise SglError("ids must be a pair for a bipartite matrix: (row ids, column ids)")
    else:
        sides = map(build_node_ids, (None, None) if ids is None else ids, shape)
        nodes, offset = BipartiteIds(*sides), row_count
    return from_indexed_edges(nodes, entries.row, entries.col + offset, entries.data, None, directed, zero)


def to_scipy(graph: SignedGraph) -> scipy.sparse.csr_array:
    """Convert `graph` to a sparse adjacency matrix of ratings, which is symmetric if it is undirected.

    Returns:
        A matrix whose rows and columns are `graph.nodes.values`. If the graph is bipartite, its rows are
        `graph.nodes.sources.values` and its columns are `graph.nodes.targets.values`.
    """
    ratings = get_ratings(graph)
    if isinstance(graph.nodes, BipartiteIds):
        shape = len(graph.nodes.sources), len(graph.nodes.targets)
        return scipy.sparse.csr_array((ratings, (graph.source, graph.target - shape[0])), shape=shape)
    source, target, rows = graph.list_directed_edges()
    return scipy.sparse.csr_array((ratings[rows], (source, target)), shape=(graph.num_nodes,) * 2)


def from_networkx(network: Any, sign: str | None = None, time: str = "time", **options: Any) -> SignedGraph:
    """Read the edges of a NetworkX graph.

    Args:
        network: The graph. With `bipartite=True`, nodes whose attribute `bipartite` is 1 are the targets.
        sign: The edge attribute that holds the rating. By default, "sign" or else "weight".
        time: The edge attribute that holds the time, if any edge has it.
        **options: Passed to `SignedGraph.from_edges`.

    Returns:
        A graph that is directed if `network` is, unless `options` override that.

    Raises:
        SglError: If no edge has the attribute `sign`, or a bipartite graph's sides cannot be determined.
    """
    edges = list(network.edges(data=True))
    names = {name for *_, attributes in edges for name in attributes}
    if sign is not None and sign not in names:
        raise SglError(f"no edge has the attribute '{sign}'")
    sign = sign or ("sign" if "sign" in names else "weight")
    has_tagged_ids = network.graph.get("node_keys") == _TAGGED_IDS
    options = {"directed": network.is_directed(), "bipartite": has_tagged_ids, **options}
    if options["bipartite"]:
        sides, option = dict(network.nodes(data="bipartite")), format_option("bipartite")
        if not network.is_directed() and None in sides.values():
            raise SglError(f"{option}=True needs a DiGraph, or the node attribute `bipartite`, 0 or 1")
        edges = orient_edges(edges, sides)
    source, target = ([edge[side][1] if has_tagged_ids else edge[side] for edge in edges] for side in (0, 1))
    times = [edge[2].get(time) for edge in edges] if time in names else None
    ratings = [edge[2].get(sign) for edge in edges]
    return SignedGraph.from_edges(source, target, ratings, time=times, **options)


def to_networkx(graph: SignedGraph) -> Any:
    """Convert `graph` to NetworkX, with the columns of `to_pandas` as edge attributes.

    Returns:
        A DiGraph, or a Graph if undirected. A bipartite graph's nodes are ("source", id) and
        ("target", id), with the attribute `bipartite`, 0 or 1.
    """
    import networkx

    frame, graph_type = to_pandas(graph), networkx.DiGraph if graph.directed else networkx.Graph
    if graph.bipartite:
        frame = frame.assign(**{role: [(role, node) for node in frame[role].tolist()] for role in ENDPOINTS})
    network = networkx.from_pandas_edgelist(frame, edge_attr=True, create_using=graph_type)
    if graph.bipartite:
        network.graph["node_keys"] = _TAGGED_IDS
        for (role, _), attributes in network.nodes(data=True):
            attributes["bipartite"] = ENDPOINTS.index(role)
    return network


def get_ratings(graph: SignedGraph) -> np.ndarray:
    # Not int8, in which a user's sums and products would overflow.
    return graph.sign.astype(np.int64) if graph.strength is None else graph.sign * graph.strength


def build_node_ids(ids: Any, node_count: int) -> NodeIds:
    """The `ids` of nodes that already have indices; by default, the indices."""
    validate_node_count(node_count)  # before the allocation
    nodes = NodeIds(np.arange(node_count)) if ids is None else index_nodes(ids, ids)[0]
    if len(nodes) != node_count or (ids is not None and len(ids) != node_count):
        raise SglError(f"ids must name each of the {node_count:,} nodes once")
    return nodes


def from_indexed_edges(
    nodes: NodeIds,
    source: Array,
    target: Array,
    rating: Any,
    time: Any,
    directed: bool | None,
    zero: str | None,
) -> SignedGraph:
    """Build a graph from `source` and `target` indices into `nodes`, which keep their order."""
    nodes.validate_endpoints(source, target)
    pairs = Pairs(nodes, *(cast_array(indices, "int32", copy=True) for indices in (source, target)))
    zero = zero or ("negative" if is_boolean(rating) else None)
    rating = convert_to_numbers("sign", rating, len(source), pairs.device)
    sign = convert_to_signs(rating, zero, "unknown", "SignedGraph.from_edges(source, target)")
    time = None if time is None else convert_to_numbers("time", time, len(source), pairs.device)
    return SignedGraph.from_rows(pairs, sign, time, rating, directed)
