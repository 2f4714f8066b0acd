"""Escapes CSV fields that a spreadsheet would evaluate as formulas, with a leading apostrophe."""

import pyarrow as pa
import pyarrow.compute as pc

# Existing apostrophes get one more, so that unescaping always removes exactly one.
_FORMULA_PREFIX = r"('*[=+\-@\t\r])"
_PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def escape_formulas(text: pa.Array) -> tuple[pa.Array, int]:
    """The fields to write to a CSV file, and how many of them were escaped."""
    is_formula = pc.match_substring_regex(text, f"^{_FORMULA_PREFIX}")
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _PLAIN_NUMBER))
    count = pc.sum(is_formula).as_py() or 0
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text) if count else text, count


def unescape_formulas(text: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'{_FORMULA_PREFIX}", r"\1")
