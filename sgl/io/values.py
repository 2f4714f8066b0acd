"""Parses numbers, ratings, signs and directions in their common text forms."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgl.graph.cleaning import NEUTRAL, convert_listed_signs, convert_to_signs
from sgl.graph.column_names import infer_role, split_words
from sgl.io.table import TEXT, Sample, Table
from sgl.utils import SglError, format_option, quote_value

BLANKS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "unknown", "\\n")
DIRECTION_WORDS = dict.fromkeys(("directed", "true", "1"), True)
DIRECTION_WORDS |= dict.fromkeys(("undirected", "mutual", "false", "0"), False)
_MIXED_DIRECTIONS_TEMPLATE = "has both directed and undirected edges: set {0}=true or {0}=false for all"
MIXED_DIRECTIONS = _MIXED_DIRECTIONS_TEMPLATE.format("directed")
_POSITIVE_WORDS = (
    "+ positive pos trust friend ally support up upvote like agree approve accept for yea aye good "
    "activation activate activates"
)
_NEGATIVE_WORDS = (
    "- negative neg distrust foe enemy oppose down downvote dislike disagree disapprove reject against "
    "nay bad repression repress represses inhibition inhibit inhibits"
)
_BOOLEAN_WORDS = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(("false", "f", "no", "n"), 0.0)
_SIGN_WORDS = {
    **dict.fromkeys(_POSITIVE_WORDS.split(), 1.0),
    **dict.fromkeys(_NEGATIVE_WORDS.split(), -1.0),
    **_BOOLEAN_WORDS,
    **dict.fromkeys(("neutral", "abstain"), -0.0),  # -0.0 is neutral for any value of the option `zero`
}
_AFFIRMATIVE_NAME = re.compile(
    "(is|has)?(positive|trust|friend|like|support|agree|approve|accept|recommend|upvote|helpful)(s|d|ed|ly)?"
)
_DASHES = str.maketrans(dict.fromkeys("\u2212\u2013\u2014", "-"))
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?")


def parse_number(field: str) -> float | None:
    """A finite number with a decimal point or a decimal comma, or None."""
    field = field.strip().lower().translate(_DASHES)
    if not _NUMBER.fullmatch(field):
        return None
    number = float(field.replace(",", ".")) + 0.0  # -0.0 is reserved for the word "neutral"
    return number if math.isfinite(number) else None


@lru_cache(maxsize=1024)
def parse_rating(field: str) -> float | None:
    """The rating that a number or a sign word represents, NaN if `field` is blank, or None."""
    field = field.strip().lower().translate(_DASHES).removeprefix("'")
    return math.nan if field in BLANKS else _SIGN_WORDS.get(field, parse_number(field))


def is_number(field: str) -> bool:
    return parse_number(field) is not None


def contains_numbers(fields: Sequence[str]) -> bool:
    return bool(fields) and all(map(is_number, fields))


def is_sequence_from(start: int, fields: Sequence[str]) -> bool:
    """Whether `fields` are the consecutive integers from `start`."""
    return all(field == str(number) for number, field in enumerate(fields, start))


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def list_sample_values(sample: Sample, position: int) -> list[str]:
    """The values of one column of a sample that are not blank."""
    return [row[position] for row in sample if len(row) > position and row[position].lower() not in BLANKS]


def list_option_values(values: Any) -> list[Any]:
    """The option `positive` or `negative`, which may be a scalar or any array-like, as a list."""
    return np.ravel(np.array(values, object)).tolist()


def read_ratings(table: Table) -> np.ndarray:
    """The sign column as numbers, NaN where blank."""
    column = table.columns["sign"]
    if not is_text(column):
        numbers = read_typed_numbers(table, "sign")
        return numbers + 0.0 if pa.types.is_floating(column.type) else numbers
    encoded = column.fill_null("").dictionary_encode()
    codes, distinct = encoded.indices.to_numpy(), encoded.dictionary
    with suppress(pa.ArrowInvalid):  # continuous ratings have too many distinct values to parse in Python
        numbers = pc.if_else(pc.equal(distinct, ""), None, distinct).cast(pa.float64()).to_numpy(False)
        if not np.isinf(numbers).any():
            return (numbers + 0.0)[codes]
    fields = distinct.to_pylist()
    invalid = "-" if any(map(is_number, fields)) else None  # among numbers, a dash may be a blank
    ratings = [None if field.translate(_DASHES) == invalid else parse_rating(field) for field in fields]
    if None in ratings:
        code = ratings.index(None)
        options = "{}=, {}= and {}=".format(*map(format_option, ("columns", "positive", "negative")))
        problem = f"{quote_value(fields[code])} is not a sign or a rating (see {options})"
        raise table.build_error((codes == code).argmax(), problem)
    return np.array(ratings, np.float64)[codes]


def read_signs(
    table: Table, row_count: int, zero: str | None, positive: Any, negative: Any
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's sign or NEUTRAL and, unless `positive` or `negative` lists the signs, its rating."""
    if "sign" not in table.columns:
        return np.zeros(row_count, np.int8), None
    if positive is not None or negative is not None:
        return convert_listed_signs(*_normalize_listed_values(table, positive, negative), zero), None
    rating = read_ratings(table)
    is_neutral_word = (rating == 0) & np.signbit(rating)
    if zero is None and _contains_booleans(table):
        zero = "negative"
    endpoints = ",".join(table.names.get(role, role) for role in ("source", "target"))
    values = np.where(is_neutral_word, np.nan, rating) if is_neutral_word.any() else rating
    sign = convert_to_signs(values, zero, table.default_zero, f"{format_option('columns')}=[{endpoints}]")
    sign[is_neutral_word] = NEUTRAL
    return sign, rating


def _contains_booleans(table: Table) -> bool:
    """Whether the signs are true/false or yes/no. Rejects a name such as `blocked` that may invert them."""
    column, name = table.columns["sign"], table.names.get("sign", "sign")
    words = {"false", "true"}
    if not pa.types.is_boolean(column.type):
        if not is_text(column) or any(map(is_number, column[:64].drop_null().to_pylist())):
            return False
        words = {word.strip().lower() for word in pc.unique(column).drop_null().to_pylist()}
        if words.isdisjoint(_BOOLEAN_WORDS) or any(map(is_number, words)):
            return False
    is_affirmative = _AFFIRMATIVE_NAME.fullmatch("".join(split_words(name)))
    if is_affirmative or infer_role(name) == "sign" or name.isdigit():
        return True
    options = [f"{format_option('negative')}=[{word}]" for word in sorted(words & _BOOLEAN_WORDS.keys())]
    raise SglError(f"cannot infer which value of {quote_value(name)} is negative: set {' or '.join(options)}")


def _normalize_listed_values(table: Table, positive: Any, negative: Any) -> tuple[np.ndarray, Any, Any]:
    """The sign column and both lists: as numbers or, if a list holds a word, as lower-case text."""
    lists = [None if values is None else list_option_values(values) for values in (positive, negative)]
    if all(isinstance(value, bool) or is_number(str(value)) for values in lists for value in values or ()):
        return read_ratings(table), lists[0], lists[1]
    words = table.columns["sign"].to_pandas().astype("string").str.lower()
    positive, negative = (values and [str(value).lower() for value in values] for values in lists)
    return words.mask(words.isin(BLANKS)).to_numpy(object, na_value=None), positive, negative


def read_direction(table: Table) -> bool | None:
    """Whether the graph is directed, if a column such as Gephi's `Type`, or else the file, declares it."""
    if "direction" not in table.columns:
        return table.directed
    words = pc.unique(table.columns["direction"]).drop_null().cast(TEXT).to_pylist()
    directions = {DIRECTION_WORDS.get(word.lower()) for word in words if word}
    if len(directions) > 1:
        raise SglError(_MIXED_DIRECTIONS_TEMPLATE.format(format_option("directed")))
    return directions.pop() if directions else table.directed


def read_typed_numbers(table: Table, role: str) -> np.ndarray:
    """The non-text column of `role` as float64. Raises `SglError` for an infinite value."""
    column = table.columns[role]
    try:
        numbers = column.cast(pa.float64(), safe=False).to_numpy(False)
    except pa.ArrowException:
        raise table.build_error(0, f"a {role} cannot be of type {column.type}") from None
    if np.isinf(numbers).any():
        raise table.build_error(np.isinf(numbers).argmax(), f"the {role} is infinite")
    return numbers
