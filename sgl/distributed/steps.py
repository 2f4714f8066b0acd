"""The steps of a distributed count. Each reads and writes files in a shared directory, so it can be retried.

Nodes are partitioned by a hash of their ids. The counts of a pair depend only on the edges at its endpoints,
so the pairs between two partitions are counted on a small subgraph of those two partitions' edges.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sgl.backends import FEATURE_NAMES, resolve_device
from sgl.distributed.shards import Shard, read_bucket, write_buckets
from sgl.features import build_count_frame, count_pairs
from sgl.graph import SignedGraph
from sgl.graph.cleaning import clean_rows
from sgl.graph.ids import Endpoints, hash_ids, index_nodes, normalize_ids
from sgl.io import prefix_errors, write_tables
from sgl.io.columns import ENDPOINTS
from sgl.io.readers import get_endpoint_columns
from sgl.io.table import Table
from sgl.io.times import read_times
from sgl.io.values import read_direction, read_ratings, read_signs
from sgl.models import Checkpoint, assign_holdouts, build_prediction_frame, restore_model
from sgl.utils import group_by_key

ALL, BLANK, FILE = "all", "blank", "file"
_MAX_SIGN_LEVELS = 1024
_PARTITION_COLUMNS = ("source_partition", "target_partition")


class ShardSummary(NamedTuple):
    """The properties of one shard that determine how the entire table is read."""

    has_integer_ids: tuple[bool, ...]  # for the sources and for the targets
    sign_levels: pa.Array | None  # the distinct values of the sign column, or the extremes if there are many
    directed: bool | None
    bipartite: bool | None


def summarize_shard(shard: Shard, directed: bool | None) -> ShardSummary:
    """Read and summarize `shard`. The option `directed` overrides the direction that the shard declares."""
    with prefix_errors(shard.path):
        table, levels = shard.read(), None
        is_integer = tuple(isinstance(normalize_ids(ids), np.ndarray) for ids in get_endpoint_columns(table))
        if "sign" in table.columns and len(levels := pc.unique(table.columns["sign"])) > _MAX_SIGN_LEVELS:
            ratings = read_ratings(table)
            levels = table.columns["sign"].take([np.nanargmin(ratings), np.nanargmax(ratings)])
        directed = read_direction(table) if directed is None else directed
        return ShardSummary(is_integer, levels, directed, table.bipartite)


@dataclass(frozen=True)
class Plan:
    """The configuration that all steps share. The public methods are the steps, in order.

    Attributes:
        sign_levels: Those of all shards. Appended to one shard, they give it the scale of the entire column.
        bipartite: If true, ids are text between the steps, prefixed with the first letter of their side.
        query_type: ALL the edges, the BLANK rows, or the pairs of a FILE.
        query_offsets: The first row of each shard of the queried table. Each shard becomes an output file.
    """

    directory: Path
    partition_count: int
    edge_shard_count: int
    id_type: pa.DataType
    query_id_types: tuple[pa.DataType, ...]
    sign_levels: pa.Array | None
    read_options: Mapping[str, Any]
    directed: bool
    bipartite: bool
    query_type: str
    query_offsets: list[int]
    model: Checkpoint | None
    device: Any

    def partition_edges(self, index: int, shard: Shard) -> None:
        """Send each row to the partitions of both its endpoints."""
        with prefix_errors(shard.path):
            table = shard.read()
            rows = self._assign_partitions(table, shard.dataset.start)
            rows = rows.append_column("sign", [self._read_signs(table, len(rows))])
            if "time" in table.columns:
                rows = rows.append_column("time", [read_times(table, self.read_options["dayfirst"])])
        partitions = np.stack([rows[name].to_numpy() for name in _PARTITION_COLUMNS], axis=1)
        is_sent = np.stack([np.ones(len(rows), np.bool_), partitions[:, 0] != partitions[:, 1]], axis=1)
        row, side = np.nonzero(is_sent)
        path = self._get_path("edges", index)
        write_buckets(rows.take(row), partitions[row, side], self.partition_count, path)

    def partition_pairs(self, index: int, shard: Shard) -> None:
        """Send each pair of a query file to the partition that owns it."""
        with prefix_errors(shard.path):
            pairs = self._assign_partitions(shard.read(), shard.dataset.start)
        write_buckets(pairs, _assign_owners(pairs), self.partition_count, self._get_path("queries", index))

    def clean_partition(self, partition: int) -> tuple[Counter[str], np.ndarray]:
        """Write a partition's adjacency lists. Return row and relation counts that sum over partitions."""
        rows = self._read_bucket("edges", range(self.edge_shard_count), partition)
        nodes, source, target = index_nodes(rows["source"], rows["target"])
        sign, time = rows["sign"].to_numpy(), rows["time"].to_numpy() if "time" in rows.schema.names else None
        cleaned = clean_rows(SignedGraph(nodes, source, target, sign, self.directed, time))
        is_local = [rows[name].to_numpy() == partition for name in _PARTITION_COLUMNS]
        self._write_adjacency(cleaned.graph, [mask[cleaned.is_kept] for mask in is_local], partition)

        owners = _assign_owners(rows)
        is_owned = owners == partition
        if self.query_type != FILE:
            mask = cleaned.is_kept if self.query_type == ALL else cleaned.is_not_loop & (sign == 0)
            mask = mask & is_owned
            pairs = rows.select(["row", *ENDPOINTS, *_PARTITION_COLUMNS]).filter(mask)
            write_buckets(pairs, owners[mask], self.partition_count, self._get_path("queries", partition))
        owned_graph = cleaned.graph.subgraph(is_owned[cleaned.is_kept])
        counter = Counter(cleaned.count_rows(is_owned))
        for name, value in (("positive", 1), ("negative", -1), ("unknown", 0)):
            counter[name] = int(np.count_nonzero(owned_graph.sign == value))
        counter["nodes"] = len(pd.unique(np.append(source[is_local[0]], target[is_local[1]])))
        return counter, owned_graph.adjacency.relation_counts

    def compute_results(self, partition: int) -> Counter[str]:
        """Count or score the pairs that `partition` owns, with one other partition in memory at a time."""
        file_count = len(self.query_offsets) if self.query_type == FILE else self.partition_count
        queries = self._read_bucket("queries", range(file_count), partition)
        peers = queries["source_partition"].to_numpy() ^ queries["target_partition"].to_numpy() ^ partition
        local_lists, device = self._read_bucket("adjacency", [partition]), resolve_device(self.device)
        model = self.model and restore_model(self.model, None, device)
        width, dtype = (1, np.float64) if model else (len(FEATURE_NAMES), np.int32)
        results, counter = np.empty((len(queries), width), dtype), Counter(pairs=len(queries))
        for peer in np.unique(peers):
            rows = np.flatnonzero(peers == peer)
            pairs = queries.take(rows)
            peer_lists = [] if peer == partition else [self._read_bucket("adjacency", [peer])]
            graph, (source, target) = self._build_subgraph(pairs, [local_lists, *peer_lists])
            if model:
                results[rows, 0] = self._score_pairs(model, graph, pairs, (source, target), device)
            else:
                results[rows] = count_pairs(graph, source, target, device, "int32")
            sizes, degrees = graph.adjacency.sizes, graph.adjacency.degrees
            counter["unseen"] += int(np.sum(~(degrees[source].any(axis=1) & degrees[target].any(axis=1))))
            counter["absent"] += int(np.sum((sizes[source] == 0) & (sizes[target] == 0)))
        column = pa.FixedSizeListArray.from_arrays(results.ravel(), width)
        table = queries.select(["row", *ENDPOINTS]).append_column("result", column)
        shards = np.searchsorted(self.query_offsets, queries["row"].to_numpy(), "right") - 1
        write_buckets(table, shards, len(self.query_offsets), self._get_path("results", partition))
        return counter

    def write_output(self, index: int) -> None:
        """Write the results of one query shard, in input order, as a Parquet file."""
        table = self._read_bucket("results", range(self.partition_count), index).sort_by("row")
        if len(table) == 0:
            return
        id_types = zip(ENDPOINTS, self.query_id_types, strict=True)
        columns = {name: self._strip_side_prefix(table[name]).cast(id_type) for name, id_type in id_types}
        ids = pa.table(columns).to_pandas()
        values = table["result"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        frame = build_prediction_frame(ids, values[:, 0]) if self.model else build_count_frame(ids, values)
        write_tables([frame], self.directory / f"part-{index:06d}.parquet")

    def _get_path(self, stage: str, index: int) -> Path:
        return self.directory / f"{stage}-{index:06d}.arrow"

    def _read_bucket(self, stage: str, indices: Iterable[int], bucket: int = 0) -> pa.Table:
        return read_bucket((self._get_path(stage, index) for index in indices), bucket)

    def _strip_side_prefix(self, ids: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.utf8_slice_codeunits(ids, 1) if self.bipartite else ids

    def _score_pairs(
        self, model: Any, graph: SignedGraph, pairs: pa.Table, endpoints: Endpoints, device: str
    ) -> np.ndarray:
        """Compute logits. The model may have trained on a signed pair, so its holdout member scores it."""
        is_signed = graph.get_signs(*endpoints) != 0
        holdouts, signed_pairs = np.full(len(pairs), -1, np.int8), pairs.filter(is_signed)
        hashes = [hash_ids(self._strip_side_prefix(signed_pairs[name])) for name in ENDPOINTS]
        holdouts[is_signed] = assign_holdouts(*hashes)

        def score_direction(source: np.ndarray, target: np.ndarray) -> np.ndarray:
            return model.score_counts(count_pairs(graph, source, target, device), holdouts)

        return graph.average_directions(score_direction, *endpoints)

    def _assign_partitions(self, table: Table, first_row: int) -> pa.Table:
        """Build a table of each row's global index, its two ids, and their partitions."""
        columns, partitions = {}, {}
        for name, values in zip(ENDPOINTS, get_endpoint_columns(table), strict=True):
            ids = pa.array(normalize_ids(values)).cast(self.id_type)
            columns[name] = pc.utf8_replace_slice(ids, 0, 0, name[0]) if self.bipartite else ids
            hashes = pd.util.hash_array(columns[name].to_numpy(False))
            partitions[f"{name}_partition"] = (hashes % self.partition_count).astype(np.int16)
        return pa.table({"row": first_row + np.arange(len(hashes)), **columns, **partitions})

    def _read_signs(self, table: Table, row_count: int) -> np.ndarray:
        options = [self.read_options[name] for name in ("zero", "positive", "negative")]
        if self.sign_levels is None:
            return read_signs(table, row_count, *options)[0]

        def format_location(row: int) -> str:
            return table.format_location(row) if row < row_count else "some row"

        values = pa.concat_arrays([table.columns["sign"], self.sign_levels])
        extended = Table({"sign": values}, format_location, names=table.names)
        return read_signs(extended, len(values), *options)[0][:row_count]

    def _write_adjacency(self, graph: SignedGraph, is_local: list[np.ndarray], partition: int) -> None:
        """Write a row for each local node: its neighbors, and their codes `sign << 1 | is_outgoing`."""
        is_outgoing, is_incoming = is_local
        node = np.append(graph.source[is_outgoing], graph.target[is_incoming])
        neighbors = np.append(graph.target[is_outgoing], graph.source[is_incoming])
        codes = np.append(graph.sign[is_outgoing] << 1 | 1, graph.sign[is_incoming] << 1)
        starts, order = group_by_key(node, np.arange(len(node)), graph.num_nodes)
        local_nodes = np.flatnonzero(np.diff(starts))
        offsets = np.append(starts[local_nodes].astype(np.int64), len(node))
        ids = pa.array(graph.nodes.values).cast(self.id_type)
        columns = {"neighbors": ids.take(neighbors[order]), "codes": codes[order]}
        lists = {name: pa.LargeListArray.from_arrays(offsets, column) for name, column in columns.items()}
        table = pa.table({"node": ids.take(local_nodes), **lists})
        write_buckets(table, np.zeros(len(table), np.int8), 1, self._get_path("adjacency", partition))

    def _build_subgraph(self, pairs: pa.Table, lists: list[pa.Table]) -> tuple[SignedGraph, Endpoints]:
        """Build the graph of the edges at the endpoints of `pairs`, and the pairs as its node indices."""
        query_nodes, source, target = index_nodes(pairs["source"], pairs["target"])
        query_ids = pa.array(query_nodes.values, self.id_type)
        selected = pa.concat_tables(table.filter(pc.is_in(table["node"], query_ids)) for table in lists)
        degrees = pc.list_value_length(selected["codes"]).to_numpy()
        node = np.repeat(pc.index_in(selected["node"], query_ids).to_numpy(), degrees)
        ids = pa.chunked_array([query_ids, *pc.list_flatten(selected["neighbors"]).chunks]).combine_chunks()
        nodes, indices, _ = index_nodes(ids, ids)  # the query nodes come first, so they keep their indices
        neighbor, codes = indices[len(query_ids) :], pc.list_flatten(selected["codes"]).to_numpy()
        is_outgoing = codes & 1 == 1
        edges = np.where(is_outgoing, node, neighbor), np.where(is_outgoing, neighbor, node), codes >> 1
        is_unique = is_outgoing | (neighbor >= len(query_ids))  # an edge between query nodes is listed twice
        return SignedGraph(nodes, *edges, self.directed).subgraph(is_unique), (source, target)


def _assign_owners(rows: pa.Table) -> np.ndarray:
    """Pick one of each row's two partitions, in either direction. Each partition gets half of its peers."""
    first, second = (rows[name].to_numpy() for name in _PARTITION_COLUMNS)
    return np.where((first ^ second) & 1, np.minimum(first, second), np.maximum(first, second))
