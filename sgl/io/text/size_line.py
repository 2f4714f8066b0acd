"""A first line that gives node and edge counts: `nodes edges`, or `sources targets edges`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgl.io.columns import ENDPOINTS
from sgl.io.matrices import MAX_RATING, MAX_SMALL_RATING
from sgl.io.table import Table
from sgl.io.text.dialect import Row
from sgl.io.values import parse_rating
from sgl.utils import SglError, format_option

_MIN_COUNTED_ROWS = 10  # with fewer rows, the ids must also be within the node counts
_MIN_UNBOUNDED_ROWS = 101  # from here, an exact edge count is sufficient evidence


@dataclass(frozen=True)
class SizeLine:
    """A first row that may be a size line. Only the rest of the file can confirm it."""

    line: int
    node_counts: list[int]
    """One count, or those of the sources and of the targets."""
    edge_count: int
    max_rating: float | None
    """The largest absolute rating in the rows below it, or None if they have none."""
    is_padded: bool
    """Whether it has an empty third field, as an edge of unknown sign does."""

    @classmethod
    def find(cls, rows: list[Row]) -> Self | None:
        """The first row, if it consists of counts that the sample `rows` below it do not contradict."""
        fields = [field for field in rows[0].fields if field] if len(rows) > 1 else []
        if len(fields) not in (2, 3) or not all(map(_is_count, fields)):
            return None
        *node_counts, edge_count = map(int, fields)
        body = [row.fields for row in rows[1:]]
        ratings = [abs(parse_rating(row[2]) or 0) for row in body if len(row) > 2]
        max_rating = float(np.nan_to_num(ratings).max()) if ratings else None
        size = cls(rows[0].line, node_counts, edge_count, max_rating, len(fields) == 2 < len(rows[0].fields))
        if size._is_outlier or (size._is_unlike_edge and _MIN_COUNTED_ROWS <= len(body) <= edge_count):
            return size
        if not all(len(row) > 1 and all(map(_is_count, row[:2])) for row in body):
            return None
        max_ids = [max(int(row[side]) for row in body) for side in (0, 1)]
        return size if size._is_within_counts(max_ids, len(body)) else None

    @property
    def _is_unlike_edge(self) -> bool:
        """Whether, as an edge, it would have a larger rating than the others, or lack theirs."""
        if len(self.node_counts) == 2:
            return self.edge_count > (self.max_rating or 0)
        return self.max_rating is not None

    @property
    def _is_outlier(self) -> bool:
        return len(self.node_counts) == 2 and self.max_rating == 1 and self.edge_count > MAX_RATING

    def _is_within_counts(self, max_ids: list[int], row_count: int) -> bool:
        """A split of a dataset may repeat the whole dataset's size line, so it can have fewer rows."""
        has_valid_ids = max_ids[0] <= self.node_counts[0] and max_ids[1] <= self.node_counts[-1]
        return has_valid_ids and row_count <= self.edge_count

    def confirm(self, table: Table) -> bool:
        """Whether it is the size line of `table`, the rows below it. Raises `SglError` if ambiguous."""
        ids = [table.columns[role] for role in ENDPOINTS]
        row_count, is_exact = len(ids[0]), len(ids[0]) == self.edge_count
        is_integer = all(pa.types.is_integer(column.type) for column in ids)
        is_bounded = is_integer and self._is_within_counts([pc.max(side).as_py() for side in ids], row_count)
        is_distinct, is_possible = self._is_unlike_edge, self._is_outlier
        if len(self.node_counts) == 2:
            scale = 1 if self.max_rating is None else self.max_rating
            limit = MAX_SMALL_RATING if scale == 1 else max(MAX_RATING, 2 * scale)
            if is_bounded and self.edge_count > limit:  # too large to be a rating
                return True
        elif self.edge_count > self.node_counts[0]:
            is_distinct, is_possible = True, is_bounded and self._is_unlike_edge and not self.is_padded
        min_row_count = 3 if is_bounded and not self.is_padded else _MIN_UNBOUNDED_ROWS
        if is_exact and is_distinct and row_count >= min_row_count:
            return True
        if is_possible or (is_exact and (is_bounded or self._is_unlike_edge)):
            option = format_option("header")
            raise SglError(
                f"line {self.line + 1} could be an edge or a size line, and {row_count:,} rows follow it: "
                f"set {option}=true to skip it, or {option}=false to read it as an edge"
            )
        return False

    def get_declarations(self) -> dict[str, Any]:
        """The attributes of `Table` that the line declares."""
        if len(self.node_counts) == 2 and self.node_counts[0] == self.node_counts[1]:
            return {"bipartite_evidence": "the size line has two node counts"}
        return {"bipartite": len(self.node_counts) == 2}


def _is_count(field: str) -> bool:
    return field.isascii() and field.isdigit() and len(field) < 19
