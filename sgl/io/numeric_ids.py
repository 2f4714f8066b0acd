"""Integer ids that a program saved in a text file as floats: 7.0, 7.000e+00 or R's 1e+05."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgl.graph.ids import MAX_EXACT_FLOAT, parse_integer_ids
from sgl.io.columns import ENDPOINTS
from sgl.io.table import TEXT, Table
from sgl.io.values import is_text

_INTEGER = r"-?(0|[1-9][0-9]*)"
_FIXED = rf"{_INTEGER}\.0+"
_NUMBER = rf"{_INTEGER}|{_FIXED}|-?[0-9](\.[0-9]+)?[eE]\+[0-9][0-9]"
# Spreadsheets round numbers from 1e+11. numpy.savetxt writes every digit.
_ROUNDED = r"[1-9](\.[0-9]{1,16})?[eE]\+[1-9][0-9]"


def restore_integer_ids(table: Table, is_id: Callable[[str], bool]) -> None:
    """Convert id columns of integral floats to integers in place, unless `is_id` accepts their text.

    Raises:
        SglError: If an id has lost digits, or if a column has both `2` and `2.0`.
    """
    columns = {role: ids for role in ENDPOINTS if _may_hold_floats(ids := table.columns[role])}
    for ids in columns.values():
        _reject_first(table, ids, _match(ids, _ROUNDED), "has lost digits in a spreadsheet")
    numeric = {role: ids for role, ids in columns.items() if _matches_all(ids, _NUMBER)}
    if any(pc.any(_match(columns[role], _FIXED)).as_py() for role in columns.keys() - numeric.keys()):
        return  # among text ids such as 1.5, 2.0 is also text
    for role, ids in numeric.items():
        is_integer, is_fixed = _match(ids, _INTEGER), _match(ids, _FIXED)
        if pc.all(is_integer).as_py() or is_id(ids.filter(pc.invert(is_integer))[0].as_py()):
            continue
        if pc.any(is_integer).as_py():
            _reject_first(table, ids, is_fixed, "is saved as a float, and others in its column as integers")
        numbers = pc.if_else(is_integer, pa.scalar("0", TEXT), ids).cast(pa.float64())
        if pc.all(pc.equal(pc.floor(numbers), numbers)).as_py():
            is_inexact = pc.greater_equal(pc.abs(numbers), float(MAX_EXACT_FLOAT))
            _reject_first(table, ids, is_inexact, "has lost digits as a float")
            restored = pc.if_else(is_integer, ids, numbers.cast(pa.int64()).cast(TEXT))
            table.columns[role] = parse_integer_ids(restored)


def _may_hold_floats(ids: pa.Array) -> bool:
    """Scans the data buffer, which is much faster than matching a pattern against each id."""
    text = np.frombuffer((ids.buffers()[2] or b"") if is_text(ids) else b"", np.uint8)
    return bool((text == ord("+")).any() or ((text[:-1] == ord(".")) & (text[1:] == ord("0"))).any())


def _match(ids: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(ids, f"^({pattern})$")


def _matches_all(ids: pa.Array, pattern: str) -> bool:
    return all(pc.all(_match(chunk, pattern)).as_py() for chunk in (ids[:64], ids))


def _reject_first(table: Table, ids: pa.Array, is_invalid: pa.Array, problem: str) -> None:
    if (row := pc.index(is_invalid, True).as_py()) >= 0:
        raise table.build_error(row, f"the id {ids[row]} {problem}: save the ids as integers or text")
