"""Finds the columns that give the time of each row."""

import re
from collections.abc import Collection, Sequence

from sgl.graph.column_names import infer_role, split_words, suggests_role
from sgl.io.table import Sample, format_names
from sgl.io.times import MONTHS_IN_PART, SECONDS_IN_PART, is_date, parse_time_part
from sgl.io.values import contains_numbers, list_sample_values, parse_number
from sgl.utils import SglError, format_option

_CLOCK = r"(?i)[012]?\d:[0-5]\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|[+-]\d\d:?\d\d))?"
_MONTH_AND_DAY = r"([01]\d[0-3]\d)?"  # optional, after a year
_DATE_FRAGMENT = re.compile(r"(19|20)\d\d|\d\d?([/-])\w{1,3}\2\d\d|^\d\d\.\d\d\.\d\d( |$)")
_SUFFIX_PATTERNS = {"meridiem": "(?i)[ap]m", "zone": r"(?i)z|utc|[+-]\d\d:?\d\d"}
_ACCOUNT_DATE = re.compile("(?i)birth|born|dob|join|sign_?up|regist")
_SUBDAY_PARTS = ("hour", "minute", "second")
_CHECKED_DATE_COUNT = 8
_ORDERING_WORDS = {
    *MONTHS_IN_PART,
    *SECONDS_IN_PART,
    *("time", "timestamp", "date", "year", "period", "round", "step", "timestep", "tick", "wave", "snapshot"),
    *("seq", "sequence", "version", "revision", "modified", "utc", "session", "season", "tz", "timezone"),
    *("yr", "mo", "mon", "dy", "doy", "dt", "hr"),
}
_UNIX_SECONDS_RANGE = 6e8, 2.2e9  # 1989 to 2039


def find_time_columns(
    names: Sequence[str], sample: Sample, positions: Sequence[int], time_position: int | None = None
) -> dict[str, int]:
    """The position of the time column and of each of its parts, such as the month of a year.

    Args:
        names: The header, which is empty if there is none.
        positions: The columns that have no other role.
        time_position: The time column, if it is already known.
    """
    if time_position is None:
        time_position = _select_time_column(names, sample, positions)
    if time_position is None:
        return {}
    others = [position for position in positions if position != time_position]
    return {"time": time_position} | _find_parts(names, sample, others, time_position)


def find_unread_time(names: Sequence[str], sample: Sample, positions: Collection[int]) -> int | None:
    """The first of the columns at `positions` that may order the rows."""
    for position in positions:
        name, values = names[position] if names else "", list_sample_values(sample, position)
        if not values or _ACCOUNT_DATE.search(name):
            continue
        words = set(split_words(name))
        is_numeric = "id" not in words and (_has_unix_times(values) or has_years(values, _MONTH_AND_DAY))
        if _ORDERING_WORDS & words or is_numeric or _has_dates(values) or _contains_clocks(values):
            return position
    return None


def has_years(values: Sequence[str], suffix_pattern: str = "") -> bool:
    return _matches_all(rf"(1[6-9]|20)\d\d{suffix_pattern}(\.0)?", values)


def _select_time_column(names: Sequence[str], sample: Sample, positions: Sequence[int]) -> int | None:
    """Prefer a column named as a time, then one whose name suggests a time, then one that holds dates."""
    values = {index: list_sample_values(sample, index) for index in positions}
    labels = {index: names[index].strip().lower() for index in positions} if names else {}
    account_dates = {index for index in labels if _ACCOUNT_DATE.search(names[index])}
    named = [index for index in labels if infer_role(names[index]) == "time"]
    dated = [index for index in positions if index not in account_dates and _has_dates(values[index])]
    matches = [index for index in named if not _contains_clocks(values[index])]
    if dated:  # the date of an account is not that of its rating
        matches = [index for index in matches if index not in account_dates]
    if not {"date", "time"} <= set(labels.values()):  # if there is a date, the time is the time of day
        matches = [index for index in matches if labels[index] == "time"] or matches
    if len(matches) > 1:
        raise SglError(
            f"cannot infer which of {format_names([names[index] for index in matches])} is the time: name "
            f"the source, target, sign and time, as in {format_option('columns')}=[rater,ratee,stars,date]"
        )
    if matches:  # a column of dates within the years is more precise than the years
        years = values[matches[0]] if labels[matches[0]] == "year" else []
        aligned = [index for index in dated if len(values[index]) == len(years)]
        precise = [index for index in aligned if all(map(str.__contains__, values[index], years))]
        return precise[0] if len(precise) == 1 else matches[0]
    suggested = [index for index in labels if suggests_role(names[index], "time")]
    suggested = [index for index in suggested if index in dated or contains_numbers(values[index])]
    return next((candidates[0] for candidates in (suggested, dated, named) if len(candidates) == 1), None)


def _find_parts(
    names: Sequence[str], sample: Sample, positions: Sequence[int], time_position: int
) -> dict[str, int]:
    """The columns at `positions` that refine a year or a date, by role."""
    times = list_sample_values(sample, time_position)
    values = {position: list_sample_values(sample, position) for position in positions}
    is_year = has_years(times)
    has_clock = any(re.search(r"\d:\d|^\d{9}", re.sub("00:00:00.*", "", time)) for time in times)
    if has_clock and not is_year:
        return {}
    if not names:
        return _find_adjacent_parts(values, time_position, is_year)
    parts, prefix = {}, split_words(names[time_position])[:-1]
    units = [*MONTHS_IN_PART, *SECONDS_IN_PART] if is_year else _SUBDAY_PARTS if _has_dates(times) else ()
    for position, fields in values.items():
        *qualifiers, word = split_words(names[position]) or [""]
        if _contains_clocks(fields) and (infer_role(names[position]) == "time" or word in ("hour", "clock")):
            parts["clock"] = position
        elif word in units and qualifiers in ([], prefix) and None not in map(parse_time_part, fields):
            parts[word] = position
    if is_year and parts.keys().isdisjoint([*MONTHS_IN_PART, "week", "day"]):
        return {}  # an hour alone does not order the events of a year
    redundant = {"quarter"} if parts.keys() & {"month", "week"} else set()
    if {"month", "week"} <= parts.keys():
        is_week_of_year = any((parse_time_part(week) or 0) > 5 for week in values[parts["week"]])
        redundant |= {"week"} if "day" in parts else {"month"} if is_week_of_year else set()
    if "clock" in parts:
        redundant.update(_SUBDAY_PARTS)
        for role, pattern in _SUFFIX_PATTERNS.items():
            parts.update((role, index) for index in positions if _matches_all(pattern, values[index]))
    return {role: position for role, position in parts.items() if role not in redundant}


def _find_adjacent_parts(values: dict[int, list[str]], time_position: int, is_year: bool) -> dict[str, int]:
    """With no header, the parts must follow the time column in order."""
    patterns = {"month": r"0?[1-9]|1[0-2]", "day": r"0?[1-9]|[12]\d|3[01]"} if is_year else {}
    patterns |= {"clock": _CLOCK, **_SUFFIX_PATTERNS}
    parts = {}
    for position, (role, pattern) in enumerate(patterns.items(), time_position + 1):
        if not _matches_all(pattern, values.get(position, [])):
            break
        parts[role] = position
    return parts


def _matches_all(pattern: str, values: Sequence[str]) -> bool:
    return bool(values) and all(re.fullmatch(pattern, value) for value in values)


def _contains_clocks(values: Sequence[str]) -> bool:
    return _matches_all(_CLOCK, values)


def _has_dates(values: Sequence[str]) -> bool:
    has_date_fragments = bool(values) and all(map(_DATE_FRAGMENT.search, values))
    return has_date_fragments and all(map(is_date, values[:_CHECKED_DATE_COUNT]))


def _has_unix_times(values: Sequence[str]) -> bool:
    """In seconds, milliseconds, microseconds or nanoseconds."""
    (low, high), scales = _UNIX_SECONDS_RANGE, (1, 10**3, 10**6, 10**9)
    return any(all(low < (parse_number(value) or 0) / scale < high for value in values) for scale in scales)
