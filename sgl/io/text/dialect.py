"""Infers the layout of a text table from its first lines: separator, title, header and first data row."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from sgl.graph.column_names import infer_role
from sgl.io.columns import Columns, is_named_header, validate_width
from sgl.io.table import SAMPLE_ROWS
from sgl.io.text.comments import COMMENT_MARKS, COMMENT_PATTERN
from sgl.io.values import is_number, is_sequence_from, parse_rating
from sgl.utils import SglError, format_option, quote_value

_MAX_PREAMBLE_ROWS = 40
_SEPARATORS = "\t;,|"  # in order of preference: a comma may be a decimal mark


class Row(NamedTuple):
    line: int  # zero-based
    fields: list[str]
    next_line: int


class Dialect(NamedTuple):
    separator: str
    """A space represents any run of spaces and tabs."""
    names: list[str] | None
    first_line: int
    width: int
    sample: list[list[str]]


def split_rows(lines: Sequence[str]) -> tuple[str, list[Row]]:
    """The separator of a table, and the records in its first `lines`."""
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(lines[:3])):
        raise SglError("contains JSON: give it the extension .jsonl for JSON Lines, or else .json")
    separator = _infer_separator(lines)
    return separator, _parse_rows(lines, separator)


def infer_dialect(
    lines: Sequence[str],
    separator: str,
    rows: Sequence[Row],
    header: bool | None,
    columns: Columns | None,
    is_id: Callable[[str], bool],
) -> Dialect:
    """The dialect, from the result of `split_rows`. `is_id` tests whether a field is a known node id."""
    if not rows:
        raise SglError("no edges: the file has no rows")
    width = _get_modal_width(rows)
    validate_width(width)
    id_counts = Counter(field for row in rows for field in row.fields[:2] if field)

    def has_ids(row: Row) -> bool:
        fields = row.fields[:2]
        return all(map(str.isdigit, fields)) or any(id_counts[field] > 1 or is_id(field) for field in fields)

    # The rows above a named header are a title, unless they are edges.
    preamble = takewhile(lambda row: not (_has_sign(row.fields) and has_ids(row)), rows[:_MAX_PREAMBLE_ROWS])
    named = [index for index, row in enumerate(preamble) if is_named_header(row.fields, columns)]
    has_header: bool | None
    if named and header is not False:  # a title can also contain "from" and "to"
        start, has_header = min(named, key=lambda index: len(rows[index].fields) != width), True
    else:
        titles = (_is_title(row, next_row, width, has_ids(row)) for row, next_row in pairwise(rows))
        start, has_header = len(list(takewhile(bool, titles))), header
    first = rows[start]
    if has_header is None:
        has_header = _is_header(first, rows[start + 1 :], has_ids(first))
    body = rows[start + bool(has_header) :]
    if not body:
        raise SglError("no edges: the file has only a header")
    sample = [row.fields for row in body]
    if has_header:
        has_row_names = len(first.fields) == width - 1 and _has_row_names(lines, first, body)
        names = ["", *first.fields] if has_row_names else first.fields
        if len(names) == width or is_named_header(names, columns):
            return Dialect(separator, names, first.next_line, len(names), sample)
    if width == 2 and any(map(_has_sign, sample)):  # most signs are blank
        width = 3
    commented = _find_commented_header(lines[: body[0].line], separator, width) if header is None else None
    return Dialect(separator, commented, body[0].line, width, sample)


def read_declarations(preamble: Sequence[str]) -> dict[str, Any]:
    """The attributes of `Table` that KONECT's first line or a comment such as SNAP's declares."""
    for line in preamble:
        if konect := re.match(r"\s*%\s*(bip|a?sym)\b\s*(dynamic\b)?", line.lower()):
            structure = {"directed": konect[1] != "sym", "bipartite": konect[1] == "bip"}
            return structure | {"is_change_log": bool(konect[2])}
        if re.match(r"\s*[#%]+\s*undirected(,| graph\b| network\b|\s*$)", line.lower()):
            return {"directed": False}
    return {}


def _has_row_names(lines: Sequence[str], header: Row, body: Sequence[Row]) -> bool:
    """R's write.table starts each row with a quoted name or a row number, which has no header field."""
    labels, widths = [row.fields[0] for row in body], {len(row.fields) for row in body}
    if widths != {len(header.fields) + 1} or not any(row.fields[-1] for row in body):
        return False
    is_quoted = all(lines[row.line].lstrip().startswith('"') for row in (header, *body))
    return (is_sequence_from(1, labels) and len(body) > 1) or (is_quoted and len(set(labels)) == len(labels))


def split_line(line: str, separator: str) -> list[str]:
    reader = csv.reader([_replace_tabs(line, separator)], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in next(reader, [])]


def _replace_tabs(line: str, separator: str) -> str:
    return line.replace("\t", " ").strip() if separator == " " else line


def _parse_rows(lines: Sequence[str], separator: str) -> list[Row]:
    """The first records that are neither empty nor comments. A quoted field may span lines."""
    normalized = (_replace_tabs(line, separator) for line in lines)
    uncommented = ("" if re.match(COMMENT_PATTERN, line.lstrip()) else line for line in normalized)
    reader, rows, line = csv.reader(uncommented, delimiter=separator, skipinitialspace=True), [], 0
    with suppress(csv.Error):  # an unclosed quote, which the full parse reports
        for record in reader:
            fields = [field.strip() for field in record]
            is_edge_like = len(fields) == 2 or _has_sign(fields, allow_empty=True)
            if any(fields) and (is_edge_like or not fields[0].startswith(COMMENT_MARKS)):
                rows.append(Row(line, fields, reader.line_num))
            if len(rows) == SAMPLE_ROWS:
                break
            line = reader.line_num
    return rows


def _get_modal_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _infer_separator(lines: Sequence[str]) -> str:
    """The separator that gives the most rows of equal width, or a space if none gives enough."""

    def score_separator(separator: str) -> tuple[int, int]:
        rows = _parse_rows(lines, separator)
        width = _get_modal_width(rows)
        # KONECT's "1 2 1<tab>time" splits consistently at the tab, but into fields of several numbers.
        row_count = sum(len(row.fields) == width and not _is_number_list(row.fields[0]) for row in rows)
        return (row_count, min(width, 3)) if width > 1 else (0, 0)

    for separator in _SEPARATORS:  # free text below a header may split consistently at any separator
        if any(is_named_header(row.fields, None) for row in _parse_rows(lines[:3], separator)):
            return separator
    scores = {separator: score_separator(separator) for separator in _SEPARATORS}
    best, space_rows = max(scores, key=scores.__getitem__), _parse_rows(lines, " ")
    body = [row.fields for row in space_rows[1:]]
    if best == "," and body and all(_has_sign(row) and "," not in row[0] + row[1] for row in body):
        return " "  # the commas are decimal marks
    # A few rows without the separator are a title, unless they are valid edges.
    unsplit = [row.fields for row in space_rows if len(row.fields) > 1 and best not in lines[row.line]]
    may_be_space = len(unsplit) > scores[best][0] or (best == "\t" and any(map(_has_sign, unsplit)))
    return " " if scores[best][0] == 0 or (may_be_space and score_separator(" ") > scores[best]) else best


def _is_number_list(field: str) -> bool:
    tokens = field.split()
    return len(tokens) > 1 and all(map(is_number, tokens[-2:]))


def _has_sign(fields: Sequence[str], allow_empty: bool = False) -> bool:
    return len(fields) > 2 and (allow_empty or fields[2] != "") and parse_rating(fields[2]) is not None


def _is_title(row: Row, next_row: Row, width: int, has_ids: bool) -> bool:
    """A row that could be an edge with one field more or less is a title only if a blank line follows it."""
    if sum(map(bool, row.fields)) == 1:
        return len(row.fields) == 1 or not has_ids
    if has_ids or (_has_sign(row.fields) and len(row.fields) <= max(width, 3)):
        return False
    return abs(len(row.fields) - width) > 1 or (len(row.fields) != width and next_row.line > row.next_line)


def _is_header(first: Row, body: Sequence[Row], has_ids: bool) -> bool:
    """Whether `first`, which has no known endpoint names, is a header. Raises `SglError` if ambiguous."""
    fields, option = first.fields, format_option("header")
    problem = f"line {first.line + 1} ({quote_value(' '.join(fields))}) could be a header or an edge"
    ambiguity_error = SglError(f"{problem}: set {option}=true or {option}=false")
    signs = [row.fields[2] for row in body if _has_sign(row.fields)]
    is_integer_id = [field.isdigit() for row in body for field in row.fields[:2]]
    has_numbers = any(map(is_number, fields))
    if len(fields) > 2 and is_sequence_from(0, fields) and set(map(parse_rating, signs)) <= {-1, 0, 1}:
        raise ambiguity_error  # pandas' default column labels
    if fields == ["0", "1"] and body and not any(is_integer_id):
        return True
    if not fields[0] and len(fields) > 2 and (is_sequence_from(0, fields[1:]) or not has_numbers):
        return True  # the empty field is above a pandas index
    if len(fields) == _get_modal_width(body) - 1 > 1 and all(re.fullmatch(r"V\d+", name) for name in fields):
        return True  # R's default column names, above rows that have names
    if has_ids:
        return False
    starts_with_words, third = not any(map(str.isdigit, fields[:2])), fields[2] if len(fields) > 2 else ""
    if starts_with_words and infer_role(third) == "sign" and third.lower() != "trust":
        return True
    is_sign_word = _has_sign(fields) and third.isalpha() and not math.isnan(parse_rating(third) or 0)
    if starts_with_words and is_sign_word and signs and all(map(is_number, signs)):
        return True  # a sign word such as `like` above numbers is a column name
    differs_from_ids = starts_with_words and bool(body) and all(is_integer_id)
    if _has_sign(fields, allow_empty=True):
        if differs_from_ids and len(body) > 2:
            raise ambiguity_error
        return False
    if differs_from_ids or has_numbers:
        return differs_from_ids
    if len(fields) > 2 and any(map(infer_role, fields)):
        return True
    raise ambiguity_error


def _find_commented_header(preamble: Sequence[str], separator: str, width: int) -> list[str] | None:
    """A header that follows a comment mark, as SNAP and numpy.savetxt write it."""
    for line in reversed(preamble):
        fields = split_line(line.lstrip("#% \t"), separator)
        roles = [infer_role(field) for field in fields]
        is_prose = ":" in line or ("source", None, "target") in zip(roles, roles[1:], roles[2:], strict=False)
        if len(fields) == width and is_named_header(fields, None) and not is_prose:
            return fields
    return None
