"""The command's printed summary and progress."""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from sgl.graph import Pairs, RowCounts, SignedGraph
from sgl.io import write_tables
from sgl.utils import quote_value

_LOG_SECONDS = 5


def print_status(label: str, text: str) -> None:
    print(f"{label:<9} {text}", flush=True)


def format_metric(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4f}"


def show_progress(items: Iterable[Any], label: str, total: int) -> Iterator[Any]:
    """Show a progress bar after half a second or, if stderr is no terminal, a periodic line."""
    if sys.stderr.isatty():
        yield from tqdm(items, desc=label, total=total, leave=False, delay=0.5)
        return
    last_time = time.monotonic()
    for done_count, item in enumerate(items):
        if time.monotonic() - last_time > _LOG_SECONDS:
            print(f"{label}: {done_count:,} of {total:,}", file=sys.stderr, flush=True)
            last_time = time.monotonic()
        yield item


def format_dropped_rows(counts: RowCounts) -> str:
    return f"{counts.self_loops:,} self-loops, {counts.neutral:,} neutral, {counts.repeated:,} repeated"


def print_graph(name: str, graph: SignedGraph) -> None:
    print_status("data", f"{name}: {graph.format_summary()}")
    if counts := graph.row_counts:
        undated_count = 0 if graph.time is None else np.count_nonzero(np.isnan(graph.time))
        times = "" if graph.time is None else " with times"
        times += f" (none on {undated_count:,} edges)" if undated_count else ""
        print_status("", f"read {counts.rows:,} rows{times}; dropped {format_dropped_rows(counts)}")
        columns = counts.columns.items()
        renamed = [f"{role} is {quote_value(name)}" for role, name in columns if name.lower() != role]
        if renamed:
            print_status("", "columns: " + ", ".join(renamed))


def print_pairs(pairs: Pairs, graph: SignedGraph) -> None:
    """`graph` is the context graph. If it has signs, a node with none of them counts as unseen."""
    unseen = np.zeros(len(pairs.nodes), np.bool_)
    touched = np.zeros(len(pairs), np.bool_)
    has_signs = graph.sign.any()
    is_unseen = (graph.signed_degree if has_signs else graph.degree) == 0
    for pair_nodes, nodes in zip((pairs.source, pairs.target), graph.locate_pairs(pairs), strict=True):
        is_absent = is_unseen[nodes]
        unseen[pair_nodes[is_absent]] = True
        touched |= is_absent
    counts = f"{len(pairs):,}, of which {touched.sum():,} touch one of {unseen.sum():,} unseen nodes"
    print_status("pairs", counts + " (no signed edge)" * bool(has_signs and touched.any()))


def print_signs(positive: int, negative: int) -> None:
    print_status("signs", f"{positive:,} positive, {negative:,} negative")


def write_output(frames: Iterable[pd.DataFrame], out: Path) -> None:
    """Write `frames` to `out` as one table, and print its size."""
    row_count, escaped_count = write_tables(frames, out)
    note = f"; {escaped_count:,} fields have a leading ' to stay text in a spreadsheet"
    print_status("wrote", f"{row_count:,} rows to {out}{note * bool(escaped_count)}")
