"""Comments, blank rows and repeated headers among the rows of a text table."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgl.io.columns import ENDPOINTS
from sgl.io.table import TEXT, Arrays, Table
from sgl.io.values import is_text, parse_rating
from sgl.utils import quote_value

COMMENT_MARKS = ("#", "%")
COMMENT_PATTERN = r"^[#%]([\s#%]|$)"
"""Always a comment. `#tag` may be an id, so such a line is a comment only if it is not a valid edge."""


def has_comment_marks(body: bytes) -> bool:
    """Whether any line starts with a comment mark."""
    has_mark = b"#" in body or b"%" in body  # much faster than the patterns
    return has_mark and bool(re.match(rb" *[#%]", body) or re.search(rb"\n *[#%]", body))


def mask_non_edge_rows(columns: Arrays, header: list[str] | None, positions: dict[str, int]) -> np.ndarray:
    """True for each row that is empty, a comment, or a repetition of `header`, as in concatenated files."""

    def match_rows(fields: dict[str, str]) -> np.ndarray:
        return np.all([pc.equal(columns[role], fields[role]).to_numpy(False) for role in fields], axis=0)

    mask = match_rows(dict.fromkeys(columns, ""))
    if header:
        mask |= match_rows({role: header[position] for role, position in positions.items()})
    rows = _find_marked_fields(columns, positions)[1]
    mask[rows] |= pc.equal(columns["target"].take(rows), "").to_numpy(False)
    if "sign" in columns and len(rows):
        mask[rows] |= [parse_rating(field) is None for field in columns["sign"].take(rows).to_pylist()]
    return mask


def _find_marked_fields(columns: Arrays, positions: dict[str, int]) -> tuple[pa.Array, np.ndarray]:
    """The fields of the file's first column that start with a comment mark, and their row indices."""
    first = columns[min(positions, key=positions.__getitem__)]
    if 0 not in positions.values() or not is_text(first):
        return pa.array([], TEXT), np.empty(0, np.intp)
    rows = np.flatnonzero(pc.or_(*(pc.starts_with(first, mark) for mark in COMMENT_MARKS)).to_numpy(False))
    return first.take(rows), rows


def reject_commented_ids(table: Table, positions: dict[str, int]) -> None:
    """Reject a first field such as `#ann` if `ann` is an id and no target starts with a comment mark."""
    fields, rows = _find_marked_fields(table.columns, positions)
    if len(rows) == 0:
        return
    source, target = (table.columns[role].cast(TEXT) for role in ENDPOINTS)
    is_id = pc.is_in(pc.utf8_slice_codeunits(fields, 1), pa.chunked_array([source, target])).to_numpy(False)
    if is_id.any() and not pc.any(pc.match_substring_regex(target, "^[#%]")).as_py():
        problem = f"{quote_value(fields[is_id.argmax()].as_py())} could be an id or a commented-out row"
        raise table.build_error(rows[is_id.argmax()], f"{problem}: add a space after the mark or use Parquet")
