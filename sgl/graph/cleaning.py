"""Conversion of input rows to one signed edge for each pair of nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from sgl.graph.adjacency import POSITIVE, UNKNOWN
from sgl.utils import (
    Array,
    SglError,
    format_option,
    get_device,
    get_namespace,
    group_by_key,
    is_on_gpu,
    kernel,
    to_device,
    to_numpy,
    validate_choice,
)

if TYPE_CHECKING:
    from sgl.graph.index import GraphIndex
    from sgl.graph.signed_graph import SignedGraph

NEUTRAL = 2  # a fourth value after the signs -1, +1 and 0 (unknown), which marks a row to drop
ALL_ROWS_DROPPED_MESSAGE = "the graph has no edges: every row is a self-loop, neutral or retracted"
# In the public directed graphs and their prefixes, at most 87% of the edges and 18% of the negative edges
# have a mirror of the same sign.
_MAX_MIRRORED_FRACTION = 0.92
_MAX_MIRRORED_FRACTION_OF_EACH_SIGN = 0.6
_MIN_MIRROR_AGREEMENT = 0.99
_UNMIRRORED_PSEUDOCOUNT = 4  # for each sign, so that a few mutual ratings in a tiny graph are no evidence
_MAX_RATING_LEVELS = 21
_SIGN_OF_ZERO = {"negative": -1, "neutral": NEUTRAL, "unknown": 0}
_DATE_TYPES = ("datetime64", "datetime", "date", "string")


@dataclass(frozen=True)
class RowCounts:
    """The number of input rows, and of those dropped for each reason. The others are the graph's edges."""

    rows: int
    self_loops: int = 0
    neutral: int = 0
    repeated: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)
    """The name of the column that was read for each role, if there was a header."""


class CleanedRows(NamedTuple):
    """The graph that `clean_rows` builds, and masks of its input rows. A self-loop is never `is_neutral`."""

    graph: SignedGraph
    is_not_loop: Array
    is_neutral: Array
    is_kept: Array

    def count_rows(self, selection: np.ndarray | slice = np.s_[:]) -> dict[str, int]:
        """Compute the counts of `RowCounts`, over the input rows in `selection`."""
        masks = [mask[selection] for mask in (self.is_not_loop, self.is_neutral, self.is_kept)]
        non_loops, neutral, kept = (int(get_namespace(mask).count_nonzero(mask)) for mask in masks)
        total = len(masks[0])
        repeated = non_loops - neutral - kept
        return {"rows": total, "self_loops": total - non_loops, "neutral": neutral, "repeated": repeated}


def clean_rows(rows: SignedGraph, has_retractions: bool = True) -> CleanedRows:
    """Drop self-loops, NEUTRAL rows and repeats. If there are none, the graph is `rows`, with its adjacency.

    A pair keeps its latest rating. If it has none, or that is NEUTRAL, it keeps its first unknown row.
    Without `has_retractions`, a NEUTRAL row does not remove the earlier ratings of its pair.
    """
    edges = rows.get_index()
    is_not_loop = edges.source != edges.target
    is_neutral = (edges.sign == NEUTRAL) & is_not_loop
    is_kept = is_not_loop if has_retractions else is_not_loop & ~is_neutral
    graph = rows if is_kept.all() else rows.subgraph(is_kept)
    # An adjacency cannot hold NEUTRAL, so that is tested first.
    if (has_retractions and is_neutral.any()) or graph.get_index().adjacency.has_repeats:
        is_latest = _select_latest_rows(graph.get_index())
        is_candidate, is_kept = is_kept, get_namespace(is_kept).zeros_like(is_kept)
        is_kept[is_candidate] = is_latest
        graph = graph.subgraph(is_latest)
    return CleanedRows(graph, is_not_loop, is_neutral, is_kept)


def convert_to_numbers(name: str, values: Any, row_count: int, device: str = "cpu") -> Array:
    """Convert the column `name` to numbers on `device`: NaN if missing, and Unix seconds for a date."""
    if is_on_gpu(values):
        column = values if values.dtype.is_signed else values.double()
    else:
        column = _parse_numbers(name, values)
    column = to_device(column, device)
    if column.shape != (row_count,):
        raise SglError(f"{name} has shape {tuple(column.shape)}, but there are {row_count:,} edges")
    if "float" in str(column.dtype) and (is_infinite := get_namespace(column).isinf(column)).any():
        raise SglError(f"{name} is infinite at position {to_numpy(is_infinite).argmax()}")
    return column


def _parse_numbers(name: str, values: Any) -> np.ndarray:
    try:
        if name == "time" and pd.api.types.infer_dtype(values) in _DATE_TYPES:
            values = to_unix_seconds(pd.to_datetime(values, utc=True, format="ISO8601"))
        column = to_numpy(values)
        if column.dtype.kind not in "if":
            column = pd.to_numeric(pd.Series(column)).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        expected = "numbers or ISO dates" if name == "time" else "numbers"
        raise SglError(f"{name} must contain {expected}: {str(error).splitlines()[0]}") from None
    return column


def is_boolean(values: Any) -> bool:
    """Whether a column holds True and False, which are the two signs."""
    if is_on_gpu(values):
        return values.dtype == get_namespace(values).bool
    column = to_numpy(values) if hasattr(values, "__array__") else values
    return bool(pd.api.types.infer_dtype(column) == "boolean")


def to_unix_seconds(dates: Any) -> np.ndarray:
    """Convert dates in UTC to seconds since 1970, with NaN for a missing date."""
    timestamps = pd.DatetimeIndex(dates).tz_localize(None).to_numpy()  # pandas' arithmetic overflows in 2262
    return (timestamps - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def convert_to_signs(
    values: Array, zero: str | None, default_zero: str, unsigned_option: str = "sign=None"
) -> Array:
    """Convert each value to -1, +1, 0 (unknown) or NEUTRAL.

    Args:
        default_zero: The meaning of 0 if `zero` is None and some value is negative.
        unsigned_option: The option that reads the edges without their values, for an error message.
    """
    validate_choice("zero", zero, (None, *_SIGN_OF_ZERO))
    is_positive, is_negative, is_zero = values > 0, values < 0, values == 0
    if not is_negative.any():
        if zero is None and is_zero.any():
            option = format_option("zero")
            hint = f"set {option}=negative, {option}=neutral or {option}=unknown"
            raise SglError(f"the signs contain zeros but no negative value, so 0 is ambiguous: {hint}")
        if is_positive.any() and not (zero == "negative" and is_zero.any()):
            _reject_positive_scale(values[is_positive], unsigned_option)
    int8 = get_namespace(values).int8
    signs = is_positive.view(int8) - is_negative.view(int8)
    signs[is_zero] = _SIGN_OF_ZERO[zero or default_zero]
    return signs


def _reject_positive_scale(values: Array, unsigned_option: str) -> None:
    """Raise SglError if the positive `values` differ, because they may be weights or ratings."""
    if values.min() == values.max():
        return
    levels, hint = np.sort(pd.unique(to_numpy(values))), "subtract the neutral rating from them"
    low, high = levels[0], levels[-1]
    if len(levels) <= _MAX_RATING_LEVELS:
        signs, hint = np.sign(2.0 * levels - low - high), "list each sign's, as in"
        for name, sign in (("positive", 1), ("negative", -1)):
            hint += f" {format_option(name)}=[{','.join(f'{level:g}' for level in levels[signs == sign])}]"
    raise SglError(
        f"the values range from {low:g} to {high:g} and none is negative: if they are weights and not signs, "
        f"leave them out with {unsigned_option}; if they are ratings, {hint}"
    )


def convert_listed_signs(
    values: Array, positive: Sequence[Any] | None, negative: Sequence[Any] | None, zero: str | None
) -> Array:
    """With both lists, any other value is NEUTRAL; with one, it has the other sign. `zero` overrides both."""
    validate_choice("zero", zero, (None, *_SIGN_OF_ZERO))
    if is_on_gpu(values):  # only the distinct values go to the host
        levels, codes = values.double().nan_to_num(np.inf).unique(return_inverse=True)
        levels = np.where(np.isinf(levels := to_numpy(levels)), np.nan, levels)
        return to_device(convert_listed_signs(levels, positive, negative, zero), get_device(values))[codes]
    is_present = ~pd.isna(values)
    is_listed = {}
    for name, choices in (("positive", positive), ("negative", negative)):
        if choices is not None:
            option = format_option(name)
            expected = choices if values.dtype == object else _list_float_roundings(option, choices)
            is_listed[name] = pd.Series(values).isin(expected).to_numpy()
            if not is_listed[name].any():
                raise SglError(f"{option}={choices} matches no row")
    is_positive = is_listed["positive"] if "positive" in is_listed else is_present & ~is_listed["negative"]
    is_negative = is_listed.get("negative", is_present & ~is_positive)
    if (is_positive & is_negative).any():
        raise SglError(f"{format_option('positive')}= and {format_option('negative')}= share a value")
    signs = np.select([is_positive, is_negative, is_present], [1, -1, NEUTRAL], 0).astype(np.int8)
    if zero is not None:
        signs[values == 0] = _SIGN_OF_ZERO[zero]
    return signs


def _list_float_roundings(name: str, choices: Sequence[Any]) -> np.ndarray:
    """The choices, and the values that fractions such as 0.8 have after storage as float32 or float16."""
    exact = convert_to_numbers(name, np.ravel(choices), np.size(choices)).astype(np.float64)
    fractions = exact[(exact % 1 != 0) & (np.abs(exact) < 1000)]
    return np.concatenate([exact, fractions.astype(np.float32), fractions.astype(np.float16)])


def reject_mirrored_graph(
    relation_counts: np.ndarray, max_fraction_of_each_sign: float = _MAX_MIRRORED_FRACTION_OF_EACH_SIGN
) -> None:
    """Reject a graph that may be undirected and listed in both directions, even with some mirrors missing.

    An edge whose mirror has an unknown sign is not counted, so rows to predict do not weaken the evidence.
    """
    signed = slice(POSITIVE, UNKNOWN)
    if relation_counts[:, signed].any():
        total, mirrored = relation_counts[:UNKNOWN, signed].sum(axis=0), relation_counts.diagonal()[signed]
        reciprocated = relation_counts[signed, signed].sum()
    else:
        total, mirrored = relation_counts[:, UNKNOWN].sum(), relation_counts[UNKNOWN, UNKNOWN]
        reciprocated = np.inf
    signs_agree = mirrored.sum() >= _MIN_MIRROR_AGREEMENT * reciprocated
    is_each_sign_mirrored = np.all(mirrored >= max_fraction_of_each_sign * (total + _UNMIRRORED_PSEUDOCOUNT))
    if (signs_agree and is_each_sign_mirrored) or mirrored.sum() >= _MAX_MIRRORED_FRACTION * total.sum() > 0:
        option = format_option("directed")
        raise SglError(
            f"{mirrored.sum() / total.sum():.0%} of the edges have an identical mirror: set {option}=false "
            f"if links are listed in both directions, or {option}=true if these are separate ratings"
        )


def _select_latest_rows(rows: GraphIndex) -> Array:
    if rows.device != "cpu":
        from sgl.graph.device import select_latest_rows

        return select_latest_rows(rows, rows.time, rows.sign == NEUTRAL)
    is_latest = np.zeros(rows.num_edges, np.bool_)
    groups = group_by_key(*_pack_rows(rows.source, rows.target, rows.sign, rows.directed), rows.num_nodes)
    time = np.empty(0) if rows.time is None else np.nan_to_num(rows.time, nan=-np.inf)
    _mark_latest(*groups, time, is_latest)
    return is_latest


@kernel
def _pack_rows(
    source: np.ndarray, target: np.ndarray, sign: np.ndarray, directed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lower endpoint, and `row << 32 | slot << 2 | is_neutral << 1 | is_rated`."""
    keys, items = np.empty(len(source), np.int32), np.empty(len(source), np.int64)
    for row in range(len(source)):
        u, v = source[row], target[row]
        keys[row] = min(u, v)
        slot = 2 * max(u, v) + (directed & (u > v))  # identifies the pair among the rows of one key
        items[row] = row << 32 | slot << 2 | (sign[row] == NEUTRAL) << 1 | (sign[row] != 0)
    return keys, items


@kernel
def _mark_latest(offsets: np.ndarray, items: np.ndarray, time: np.ndarray, is_latest: np.ndarray) -> None:
    latest = np.full(2 * len(offsets), -1, np.int64)  # [slot]: the latest rated item
    for key in range(len(offsets) - 1):
        group = items[offsets[key] : offsets[key + 1]]
        for item in group:
            slot = np.uint32(item) >> np.uint32(2)
            previous = latest[slot]
            if item & 1 and (previous < 0 or len(time) == 0 or time[item >> 32] >= time[previous >> 32]):
                latest[slot] = item
        for item in group:
            slot = np.uint32(item) >> np.uint32(2)
            if not item & 1 and latest[slot] & 2:  # the rating is NEUTRAL or absent: -1 has that bit too
                latest[slot] = item
            is_latest[item >> 32] = latest[slot] == item and not item & 2
        for item in group:
            latest[np.uint32(item) >> np.uint32(2)] = -1
