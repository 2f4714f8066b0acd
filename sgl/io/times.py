"""Parses times in their common formats, from one column or from several."""

import calendar
import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from sgl.graph.cleaning import to_unix_seconds
from sgl.graph.column_names import split_words
from sgl.graph.ids import cast_fail_fast
from sgl.io.table import TEXT, Table
from sgl.io.values import BLANKS, is_number, is_text, parse_number, read_typed_numbers
from sgl.utils import format_option, quote_value

MONTHS_IN_PART = {"quarter": 3, "month": 1}
SECONDS_IN_PART = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}

_CALENDAR_PARTS = ("quarter", "month", "week", "day")
_CLOCK_PARTS = ("clock", "meridiem", "zone")  # 2:30, then PM, then +01:00
TIME_PARTS = (*MONTHS_IN_PART, *SECONDS_IN_PART, *_CLOCK_PARTS)
_MAX_DATE_FORMATS = 8
_MONTH_NUMBERS = {month.name[:3].lower(): month.value for month in calendar.Month}
_DAY_AND_MONTH = r"(0?[1-9]|[12]\d|3[01])(0[1-9]|[12]\d|3[01])"
_YEAR_LAST_DIGITS = {
    rf"^{_DAY_AND_MONTH}((?:19|20)\d\d)$": r"\1/\2/\3",
    rf"^{_DAY_AND_MONTH}((?:19|20)\d\d)([0-2]\d)([0-5]\d)$": r"\1/\2/\3 \4:\5",
    rf"^{_DAY_AND_MONTH}((?:19|20)\d\d)([0-2]\d)([0-5]\d)([0-5]\d)$": r"\1/\2/\3 \4:\5:\6",
    r"^(0?[1-9]|1[0-2])\.((?:19|20)\d\d)$": r"\2-\1-01",
}
_SHORT_DATE_DIGITS = {r"^(\d\d)([0-3]\d)(\d\d)$": r"\1-\2-\3"}
_YEAR_AND_MONTH_DIGITS = r"^(19|20)\d\d(0[1-9]|1[0-2])$"


def read_times(table: Table, dayfirst: bool | None) -> np.ndarray:
    """Each row's time as a number, NaN where blank. Dates become Unix seconds, in UTC if no zone is given."""
    roles = [role for role in MONTHS_IN_PART | SECONDS_IN_PART if role in table.columns]
    column = table.columns["time"]
    is_typed_date = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    if is_typed_date and "clock" not in table.columns:
        times = to_unix_seconds(pd.to_datetime(column.to_pandas(), utc=True))
    else:
        column = _separate_date_digits(table)
        if not set(roles).isdisjoint(_CALENDAR_PARTS):
            column = _join_calendar_parts(table, roles)
            roles = [role for role in roles if role not in _CALENDAR_PARTS]
        if "clock" in table.columns:
            column = _append_clock(table, column)
        is_typed = not is_text(column)
        times = read_typed_numbers(table, "time") if is_typed else _parse_times(table, column, dayfirst)
    for role in roles:
        times = times + _read_part(table, role) * SECONDS_IN_PART[role]
    return times


def parse_time_part(field: str) -> float | None:
    """The number in a field such as 11, Nov, Q4 or W05, or None."""
    field = field.strip().lower()
    return _MONTH_NUMBERS.get(field[:3]) or parse_number(field.removeprefix("q").removeprefix("w"))


def _read_part(table: Table, role: str) -> np.ndarray:
    """How many whole units of `role` have elapsed; 0 where blank."""
    encoded = table.columns[role].cast(TEXT).fill_null("").dictionary_encode()
    codes, fields = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    numbers = [np.nan if field.lower() in BLANKS else parse_time_part(field) for field in fields]
    for code, number in enumerate(numbers):
        if number is None or abs(number) > 1000:
            row = (codes == code).argmax()
            raise table.build_error(row, f"{quote_value(fields[code])} is not a valid {role}")
    return np.nan_to_num(np.array(numbers, np.float64) - (role in _CALENDAR_PARTS))[codes]


def _join_calendar_parts(table: Table, roles: list[str]) -> pa.Array:
    """ISO dates from a year in the time column and the month, day or other parts in `roles`."""
    parts = {role: _read_part(table, role) for role in _CALENDAR_PARTS if role in roles}
    years = _parse_times(table, table.columns["time"].cast(TEXT), None)
    is_invalid = (years < 1000) | (years > 9000)
    if is_invalid.any():
        raise table.build_error(is_invalid.argmax(), "the year must have four digits")
    months = (years - 1970) * 12 + sum(parts.get(role, 0) * size for role, size in MONTHS_IN_PART.items())
    days = np.add(parts.get("week", 0) * 7, parts.get("day", 0)).astype("timedelta64[D]")
    return pa.array(np.datetime64(0, "M") + months.astype("timedelta64[M]") + days).cast(TEXT)


def _append_clock(table: Table, dates: pa.Array) -> pa.Array:
    dates = pc.replace_substring_regex(_mask_blanks(dates.cast(TEXT)), "[ T]00:00:00.*", "")
    clock = [_mask_blanks(table.columns[role].cast(TEXT)) for role in _CLOCK_PARTS if role in table.columns]
    joined = pc.binary_join_element_wise(dates, *clock, pa.scalar(" ", TEXT), null_handling="replace")
    return pc.if_else(dates.is_valid(), pc.utf8_rtrim_whitespace(joined), None)


def _separate_date_digits(table: Table) -> pa.Array:
    """The time column, with separators if every value is a date such as 31012024, which sorts wrongly."""
    column = table.columns["time"]
    if not (is_text(column) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        return column
    patterns = _YEAR_LAST_DIGITS
    if "date" in split_words(table.names.get("time", "")) and _matches_all(column[:64], r"^\d{6}$"):
        text = column.cast(TEXT)
        first_count = len(pc.unique(pc.utf8_slice_codeunits(text, 0, 2)))
        last_count = len(pc.unique(pc.utf8_slice_codeunits(text, 4, 6)))
        # The year has fewer distinct values than the day. With the year first, the numbers sort correctly.
        if first_count > last_count and not _matches_all(column, _YEAR_AND_MONTH_DIGITS):
            patterns = _SHORT_DATE_DIGITS
    for pattern, replacement in patterns.items():
        if _matches_all(column[:64], pattern) and _matches_all(column, pattern):
            return pc.replace_substring_regex(column.cast(TEXT), pattern, replacement)
    return column


def _matches_all(column: pa.Array, pattern: str) -> bool:
    """Whether every value that is not blank matches `pattern`."""
    return pc.all(pc.match_substring_regex(_mask_blanks(column.cast(TEXT)), pattern), min_count=0).as_py()


def _mask_blanks(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(column), pa.array(BLANKS, column.type)), None, column)


def _cast_to_finite(column: pa.Array) -> np.ndarray | None:
    with suppress(pa.ArrowInvalid):
        numbers = cast_fail_fast(column, pa.float64()).to_numpy(False)
        return None if np.isinf(numbers).any() else numbers
    return None


def _parse_times(table: Table, column: pa.Array, dayfirst: bool | None) -> np.ndarray:
    """A text column as numbers or Unix seconds. `table` locates the row of an error."""
    if (numbers := _cast_to_finite(column)) is not None:
        return numbers
    column = _mask_blanks(column)
    if (numbers := _cast_to_finite(pc.replace_substring(column, ",", "."))) is not None:
        return numbers
    for zone in (None, "UTC"):  # ISO dates, all without a zone or all with one, are parsed by Arrow
        with suppress(pa.ArrowInvalid):
            return cast_fail_fast(column, pa.timestamp("us", zone)).cast(pa.int64()).to_numpy(False) / 1e6
    fields, option = column.to_pandas(), format_option("dayfirst")
    is_present = fields.notna().to_numpy()
    is_short = pc.match_substring_regex(column, r"^\d\d-\d\d-\d\d\b").fill_null(False).to_numpy(False)
    short = fields[is_short & (dayfirst is None)].str[:8]
    if len(short) and pd.to_datetime(short, format="%y-%m-%d", errors="coerce").notna().all():
        problem = f"the year could be first or last in {quote_value(short.iloc[0])}"
        raise table.build_error(short.index[0], f"{problem}: write it in full or set {option}= if it is last")
    orders = (False, True) if dayfirst is None else (dayfirst,)
    candidates = [_parse_dates(fields, order) for order in orders]
    if np.isnan(candidates[0][is_present]).any():
        candidates.append(pd.to_numeric(fields, errors="coerce").to_numpy(np.float64, na_value=np.nan))
    failures = [is_present & ~np.isfinite(times) for times in candidates]
    complete = [times for times, has_failed in zip(candidates, failures, strict=True) if not has_failed.any()]
    if not complete:
        row = min(failures, key=np.count_nonzero).argmax()
        problem = f"{quote_value(fields[row])} is not a time"
        raise table.build_error(row, f"{problem}: use Unix seconds or ISO dates throughout")
    if (differs := is_present & (complete[0] != complete[-1])).any():
        problem = f"day and month could be swapped in {quote_value(fields[differs.argmax()])}"
        raise table.build_error(differs.argmax(), f"{problem}: set {option}=true or {option}=false")
    return complete[0]


def is_date(field: str) -> bool:
    return not is_number(field) and any(_infer_date_format(field, dayfirst) for dayfirst in (False, True))


def _infer_date_format(field: str, dayfirst: bool) -> str | None:
    """The strptime format of a date, or None if its order of day and month contradicts `dayfirst`."""
    # pandas infers neither two-digit years nor every PM hour, so both are replaced first.
    field, has_short_year = re.subn(r"^(\d\d?([./-])\w{1,3}\2)\d\d\b", r"\g<1>2000", field)
    field = re.sub(r"(?i)\b\d\d?(:[\d:]+ ?)[ap]m$", r"11\1AM", field)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # for a date that overrides dayfirst
        date_format = guess_datetime_format(field, dayfirst=dayfirst and not re.match(r"\d{4}", field))
    if not date_format or re.match("%m.?%d" if dayfirst else "%d.?%m", date_format):
        return None
    return date_format.replace("%Y", "%y") if has_short_year else date_format


def _parse_dates(fields: pd.Series, dayfirst: bool) -> np.ndarray:
    """Unix seconds or NaN. Tries ISO 8601, then the format of the first unparsed field, while it has one."""
    seconds, date_format = np.full(len(fields), np.nan), "ISO8601"
    rows = np.flatnonzero(fields.notna())
    for _ in range(_MAX_DATE_FORMATS):
        dates = pd.to_datetime(fields.iloc[rows], format=date_format, utc=True, errors="coerce")
        seconds[rows] = to_unix_seconds(dates)
        rows = rows[np.isnan(seconds[rows])]
        if len(rows) == 0 or not (date_format := _infer_date_format(fields.iloc[rows[0]], dayfirst) or ""):
            break
    return seconds
