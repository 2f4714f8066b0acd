"""Counts and predictions on a Dask cluster, from and to partitioned Parquet. No process holds the graph."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgl.distributed.shards import list_shards
from sgl.distributed.steps import ALL, BLANK, FILE, Plan, summarize_shard
from sgl.graph.cleaning import ALL_ROWS_DROPPED_MESSAGE, reject_mirrored_graph
from sgl.io import prefix_errors
from sgl.io.columns import ENDPOINTS, ROLES, Columns
from sgl.io.readers import read_with_graph_columns
from sgl.io.values import MIXED_DIRECTIONS
from sgl.models import read_count_checkpoint, validate_direction
from sgl.utils import SglError, track_progress, validate_choice, validate_integer
from sgl.utils.files import PathLike, atomic_write, expand_path, list_entry_names, reject_input_overwrite

_MIN_DEFAULT_PARTITIONS, _MAX_PARTITIONS = 8, 4096
# Each partition reads half of the others, so more partitions cost time and fewer cost memory.
_ROWS_PER_PARTITION_PAIR = 250_000


def write_with_dask(
    client: Any,
    data: PathLike,
    out: PathLike,
    *,
    pairs: PathLike = ALL,
    checkpoint: PathLike | None = None,
    parts: int | None = None,
    device: Any = "auto",
    columns: Columns | None = None,
    pairs_columns: Columns | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    zero: str | None = None,
    positive: Any = None,
    negative: Any = None,
    dayfirst: bool | None = None,
) -> Counter[str]:
    """Write the 26 counts of `pairs`, or a saved model's predictions, as Parquet files in input order.

    Args:
        client: A `dask.distributed.Client`. Its workers must see `data`, `pairs` and the parent directory of
            `out` at the same paths.
        data: The edges, as a Parquet file or directory.
        out: The output directory. It may replace only an earlier output.
        pairs: A Parquet file or directory, "all" for every edge, or "blank" for the rows with no sign.
        checkpoint: A saved `logistic` or DBN model.
        parts: The number of node partitions. A worker holds about two in memory at a time.
        device: The compute device of each worker.
        pairs_columns: `columns` for the file `pairs`.
        columns, directed, bipartite, zero, positive, negative, dayfirst: As in `read_graph`.

    Returns:
        The numbers of input `rows`; of dropped `self_loops`, `neutral` and `repeated` rows; of `positive`,
        `negative` and `unknown` edges; of `nodes`; and of `pairs`, of which `unseen` have an unseen node.

    Raises:
        SglError: If an input or option is invalid or ambiguous, or `out` would overwrite other files.
    """
    for name, value in (("directed", directed), ("bipartite", bipartite), ("dayfirst", dayfirst)):
        validate_choice(name, value, (None, True, False))
    query_type = pairs if isinstance(pairs, str) and pairs in (ALL, BLANK) else FILE
    has_pairs_file = query_type == FILE
    input_paths = {"data": data, "checkpoint": checkpoint, "pairs": pairs if has_pairs_file else None}
    _validate_output_directory(out, input_paths)
    model = None if checkpoint is None else read_count_checkpoint(checkpoint)
    if model and not model.directed:
        validate_direction(model.directed, bool(directed))
        directed = False
    edge_shards = query_shards = list_shards(data, columns, ROLES)
    column_names = edge_shards[0].get_column_names()
    if has_pairs_file:
        list_pair_shards = partial(list_shards, pairs, roles=ENDPOINTS)
        query_shards = read_with_graph_columns(list_pair_shards, pairs_columns, column_names)
    if parts is None:
        row_count = sum(shard.dataset.row_count for shard in edge_shards)
        parts = math.ceil(math.sqrt(row_count / _ROWS_PER_PARTITION_PAIR))
        parts = min(max(parts, _MIN_DEFAULT_PARTITIONS), _MAX_PARTITIONS)
    validate_integer("parts", parts, maximum=_MAX_PARTITIONS)

    def map_step(label: str, step: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        futures = client.map(partial(_run_step, step), *map(list, arguments), pure=False)
        try:
            return [future.result() for future in track_progress(futures, label, len(futures))]
        finally:
            client.cancel(futures)  # otherwise, Dask would recompute the finished steps of a failed worker

    summaries = map_step("Reading edges", partial(summarize_shard, directed=directed), edge_shards)
    has_integer_ids, sign_levels, directions, declared_bipartite = zip(*summaries, strict=True)
    if len(set(directions)) > 1:
        raise SglError(f"{data}: {MIXED_DIRECTIONS}")
    directed = directions[0]
    if bipartite is None:
        bipartite = declared_bipartite[0] or (model is not None and model.bipartite)
    if has_pairs_file:
        summaries = map_step("Reading pairs", partial(summarize_shard, directed=True), query_shards)
    is_integer_query = np.all([summary.has_integer_ids for summary in summaries], axis=0)  # [side]
    if not bipartite:
        is_integer_query[:] = is_integer_query.all()
    with atomic_write(out) as temporary_path:
        plan = Plan(
            directory=temporary_path.with_name(temporary_path.name + ".steps"),
            partition_count=parts,
            edge_shard_count=len(edge_shards),
            id_type=_get_id_type(np.all(has_integer_ids) and is_integer_query.all() and not bipartite),
            query_id_types=tuple(map(_get_id_type, is_integer_query)),
            sign_levels=None if sign_levels[0] is None else pc.unique(pa.chunked_array(sign_levels)),
            read_options={"zero": zero, "positive": positive, "negative": negative, "dayfirst": dayfirst},
            directed=directed is not False,
            bipartite=bool(bipartite),
            query_type=query_type,
            query_offsets=[shard.dataset.start for shard in query_shards],
            model=model,
            device=device,
        )
        plan.directory.mkdir()
        map_step("Partitioning edges", plan.partition_edges, range(len(edge_shards)), edge_shards)
        if has_pairs_file:
            map_step("Partitioning pairs", plan.partition_pairs, range(len(query_shards)), query_shards)
        counters, relations = zip(*map_step("Cleaning rows", plan.clean_partition, range(parts)), strict=True)
        counter, relation_counts = sum(counters, Counter[str]()), np.sum(relations, axis=0)
        with prefix_errors(data):
            if not relation_counts.any():
                raise SglError(ALL_ROWS_DROPPED_MESSAGE)
            if directed is None:
                reject_mirrored_graph(relation_counts)
            hint = edge_shards[0].dataset.assign_roles(columns, ROLES).attributes.get("time_hint")
            # Stricter than `read_graph`, which raises only if the repeated ratings conflict.
            if hint and "time" not in column_names and counter["repeated"]:
                raise SglError(hint.replace("conflicting", "several"))
        counter = sum(map_step("Counting", plan.compute_results, range(parts)), counter)
        if counter["pairs"] == 0:
            raise SglError("no row has a blank sign, so there is nothing to predict: give pairs=")
        if counter.pop("absent", 0) == counter["pairs"]:
            raise SglError(f"{pairs}: none of its ids is in the graph: check the files or set pairs_columns=")
        map_step("Writing", plan.write_output, range(len(query_shards)))
        temporary_path.mkdir()
        for file in plan.directory.glob("part-*.parquet"):
            file.rename(temporary_path / file.name)
    return counter


def _run_step(step: Callable[..., Any], *arguments: Any) -> Any:
    result = step(*arguments)
    pa.default_memory_pool().release_unused()  # otherwise, pooled memory would add to the next step's peak
    return result


def _get_id_type(is_integer: Any) -> pa.DataType:
    return pa.int64() if is_integer else pa.large_string()


def _validate_output_directory(out: PathLike, input_paths: dict[str, Any]) -> None:
    """The entire directory is replaced, so it must contain nothing but an earlier output."""
    reject_input_overwrite(out, input_paths)
    if expand_path(out).suffix.lower() in (".csv", ".gz"):
        raise SglError(f"out={out}: engine=dask writes a Parquet directory, such as out=counts.parquet")
    names = list_entry_names(out)
    if names is None or not all(re.fullmatch(r"part-\d{6}\.parquet", name) for name in names):
        raise SglError(f"out={out} exists and is not an earlier output of engine=dask: choose another path")
