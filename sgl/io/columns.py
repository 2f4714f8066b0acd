"""Assigns a role, such as source or time, to each column of a table."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sgl.graph.column_names import (
    are_user_and_item,
    infer_role,
    is_item_name,
    is_person_name,
    split_words,
    suggests_role,
)
from sgl.io.table import Arrays, Sample, Table, format_names
from sgl.io.time_columns import find_time_columns, find_unread_time, has_years
from sgl.io.times import TIME_PARTS, is_date
from sgl.io.values import (
    DIRECTION_WORDS,
    contains_numbers,
    is_number,
    is_sequence_from,
    list_sample_values,
    parse_number,
    parse_rating,
)
from sgl.utils import SglError, format_option, quote_value

ROLES = ("source", "target", "sign", "time")
ENDPOINTS = ROLES[:2]
Columns = Sequence[str | int] | Mapping[str, str | int] | str

_OPINION_NAMES = ("opinion", "rating", "thumb", "stars")
_GENERIC_SIGN_NAMES = ("weight", "score", "value")
_REGULATION_WORDS = {"activation", "repression", "inhibition"}
_SKIP = "_"


class ColumnRoles(NamedTuple):
    positions: dict[str, int]
    names: dict[str, str]
    attributes: dict[str, Any]
    """The attributes of `Table` that the columns imply."""

    def build_table(self, columns: Arrays, format_location: Callable[[int], str]) -> Table:
        return Table(columns, format_location, self.names, **self.attributes)


def is_named_header(fields: Sequence[str], columns: Columns | None) -> bool:
    """Whether the row names both endpoints, by their conventional names or by those in `columns`."""
    names = [name for name in _list_selectors(columns) if isinstance(name, str) and name != _SKIP]
    if len(names) > 1 and all(_find_position(name, fields) is not None for name in names):
        return True
    roles = set(map(infer_role, fields))
    if "source" not in roles or any(map(is_number, fields)):
        return False
    return "target" in roles or "item" in roles or any(map(is_item_name, fields))


def validate_width(width: int) -> None:
    if width < 2:
        raise SglError("has one column: each row needs a source and a target")


def assign_roles(
    names: Sequence[str] | None, sample: Sample, width: int, columns: Columns | None, roles: Sequence[str]
) -> ColumnRoles:
    """The position of each of `roles` that the table has and, for a graph, of its direction and time parts.

    The first two roles are required. An item column replaces the target, and is returned as "target".
    """
    validate_width(width)
    header, is_graph = names or (), "time" in roles
    skipped: list[int] = []
    if columns is not None:
        assigned, skipped = _assign_by_option(columns, header, sample, width, roles)
    elif names is not None:
        assigned = _assign_by_name(names, sample, roles)
    else:
        assigned = _assign_by_position(sample, width, roles)
    unread = _list_unassigned(width, assigned, skipped)
    if is_graph and "direction" not in assigned:
        assigned |= _find_direction_column(header, sample, unread)
    positions = {"target" if role == "item" else role: position for role, position in assigned.items()}
    role_names = {role: header[position] for role, position in positions.items()} if header else {}
    source, target = (role_names.get(role, role) for role in ENDPOINTS)
    attributes: dict[str, Any] = {}
    if "item" in assigned or are_user_and_item(source, target):
        attributes["bipartite"] = True
    elif is_person_name(source) and not (infer_role(target) or is_person_name(target)):
        evidence = f"{quote_value(source)} and {quote_value(target)} may be separate id sets"
        attributes["bipartite_evidence"] = evidence
    if is_graph:
        is_inferred = "time" in positions and _is_time_inferred(positions["time"], header, columns)
        candidate = positions["time"] if is_inferred else find_unread_time(header, sample, unread)
        attributes["is_time_inferred"] = is_inferred
        if candidate is not None:
            labels = header or [str(position) for position in range(width)]
            attributes["time_hint"] = _format_time_hint(labels, positions, candidate)
    return ColumnRoles(positions, role_names, attributes)


def _is_time_inferred(position: int, names: Sequence[str], columns: Columns | None) -> bool:
    """Whether only its values identify the time column: not `columns`, its name, or its fourth position."""
    selectors = _list_selectors(columns)
    if not names:
        return position > 3 and columns is None
    if any(_find_position(item, names) == position or infer_role(str(item)) == "time" for item in selectors):
        return False
    return infer_role(names[position]) is None


def _format_time_hint(labels: Sequence[str], positions: dict[str, int], candidate: int) -> str:
    """The error for conflicting ratings that the column `labels[candidate]` may order."""
    name, time = labels[candidate], positions.get("time", candidate)
    known = ",".join(labels[positions[role]] for role in ROLES[:3] if role in positions)
    option = f"{format_option('columns')}=[{known}"
    problem = f"a pair has conflicting ratings, and the column {quote_value(name)} may determine the latest"
    if time != candidate:
        return f"{problem}: merge it into the time, or use the last row with {option},{labels[time]},{_SKIP}]"
    return f"{problem}: set {option},{name}], or {option},{_SKIP}] to use the last row"


def _build_roles_error(problem: str) -> SglError:
    option = format_option("columns")
    examples = f"{option}=[source,target,_,sign] or by name, {option}=[rater,ratee,stars]"
    return SglError(f"{problem}: specify the roles, as in {examples}")


def _build_ambiguity_error(names: Sequence[str]) -> SglError:
    return _build_roles_error(f"cannot infer the roles of the columns {format_names(names)}")


def _list_unassigned(width: int, assigned: dict[str, int], skipped: Sequence[int] = ()) -> list[int]:
    return [position for position in range(width) if position not in (*assigned.values(), *skipped)]


def _find_direction_column(names: Sequence[str], sample: Sample, positions: Sequence[int]) -> dict[str, int]:
    """A column such as Gephi's `Type`, whose values declare whether the edges are directed."""
    for position in positions:
        values = {value.lower() for value in list_sample_values(sample, position)}
        is_flag = bool(names) and split_words(names[position])[-1:] == ["directed"]
        if values <= DIRECTION_WORDS.keys() and (values & {"directed", "undirected"} or (values and is_flag)):
            return {"direction": position}
    return {}


def _list_selectors(columns: Columns | None) -> list[str | int]:
    """The column names, positions or roles in the option `columns`."""
    if isinstance(columns, str):
        return [selector.strip() for selector in columns.split(",")]
    if isinstance(columns, Mapping):
        return list(columns.values())
    if columns is not None and not isinstance(columns, Sequence):
        raise _build_roles_error(f"{format_option('columns')}={columns} must be a list")
    return list(columns or ())


def _find_position(selector: str | int, names: Sequence[str]) -> int | None:
    if isinstance(selector, int):
        return selector
    name, normalized = str(selector).lower(), [name.strip().lower() for name in names]
    return normalized.index(name) if normalized.count(name) == 1 else None


def _parse_role(selector: object) -> str | None:
    name = str(selector)
    return name.lower() if name.lower() in TIME_PARTS else infer_role(name)


def _interpret_option(
    columns: Columns, names: Sequence[str], roles: Sequence[str]
) -> tuple[list[tuple[str, int | None]], bool]:
    """The (role, position) pairs in `columns`, and whether it lists roles that are not column names."""
    selectors = _list_selectors(columns)
    positions = [None if selector == _SKIP else _find_position(selector, names) for selector in selectors]
    if isinstance(columns, Mapping):
        return list(zip([_parse_role(key) or str(key) for key in columns], positions, strict=True)), False
    selected = [position for position, item in zip(positions, selectors, strict=True) if item != _SKIP]
    listed_roles = [role for role in map(_parse_role, selectors) if role]  # "_" has the role "other"
    # Roles are listed in the file's order, which must not contradict the header.
    in_order = [index if position in (None, index) else None for index, position in enumerate(positions)]
    is_file_order = None in selected or (_SKIP in selectors and None not in in_order)
    if is_file_order and len(listed_roles) == len(selectors):
        return list(zip(listed_roles, in_order, strict=True)), None in selected
    return list(zip(roles, selected, strict=False)), False


def _assign_by_option(
    columns: Columns, names: Sequence[str], sample: Sample, width: int, roles: Sequence[str]
) -> tuple[dict[str, int], list[int]]:
    """The position of each role that `columns` gives, and the positions that it skips."""
    listed, is_role_list = _interpret_option(columns, names, roles)
    times = [index for index, (role, _) in enumerate(listed) if role == "time"]
    if len(times) == 2 and "time" in roles:  # a date, then the time of day
        listed[times[1]] = "clock", listed[times[1]][1]
    allowed = [*roles, *TIME_PARTS] if times else list(roles)
    if "target" in roles and "target" not in dict(listed) and "text" not in roles:
        allowed.append("item")
    # A known role that is not requested is ignored. An unknown one is an error.
    required = [role for role, _ in listed if role in allowed or not (role == "other" or _parse_role(role))]
    valid = [(role, index) for role, index in listed if index is not None and 0 <= index < width]
    assigned = {role: index for role, index in valid if role in allowed}
    has_endpoints = roles[0] in assigned and (roles[1] in assigned or "item" in assigned)
    if not has_endpoints or len(set(assigned.values())) < len(required):
        actual = f"the columns {format_names(names)}" if names else f"the table's {width} columns"
        raise _build_roles_error(f"{format_option('columns')}={columns} does not match {actual}")
    selectors = _list_selectors(columns)
    if selectors[-1] == _SKIP:  # this skips all the remaining columns
        return assigned, list(range(width))
    skipped = [position for position, selector in enumerate(selectors) if selector == _SKIP]
    # Without the times, an outdated rating of a pair could be the one that is kept.
    if "time" in roles and ("time" in assigned or ("sign" in assigned and not is_role_list)):
        unread = _list_unassigned(width, assigned, skipped)
        with suppress(SglError):  # several candidates matter only if a pair is repeated: see `time_hint`
            assigned = find_time_columns(names, sample, unread, assigned.get("time")) | assigned
    return assigned, skipped


def _assign_by_name(names: Sequence[str], sample: Sample, roles: Sequence[str]) -> dict[str, int]:
    """The position of each role, inferred from the header. Raises `SglError` if ambiguous."""
    assigned: dict[str, int] = {}
    labels, width = [name.strip().lower() for name in names], len(names)
    for role in (role for role in roles if role != "time"):
        matches = [index for index, name in enumerate(names) if infer_role(name) == role]
        if role == "sign" and "text" in assigned:  # the score of a text may be other users' votes
            matches = [index for index in matches if labels[index] in _OPINION_NAMES]
        elif role == "sign" and len(matches) > 1:  # Gephi's Label is a caption
            captions = [index for index in matches if labels[index] == "label"]
            matches = [index for index in matches if index not in captions or _has_ratings(sample, index)]
        elif role == "sign" and "text" not in roles:
            matches = matches or [index for index, name in enumerate(names) if suggests_role(name, role)]
        matches = [index for index in matches if labels[index] == role] or matches
        if len(matches) > 1:
            raise _build_ambiguity_error(names)
        if matches:
            assigned[role] = matches[0]
    if "time" in roles:
        assigned |= _find_direction_column(names, sample, _list_unassigned(width, assigned))
        assigned |= find_time_columns(names, sample, _list_unassigned(width, assigned))
    if "target" in roles and "target" not in assigned and "text" not in roles:
        assigned |= _find_user_and_item(names, sample, assigned)
    # If no item is requested, a column named "content" may be the text.
    no_role = (None, "item") if "text" in roles and "item" not in roles else (None,)
    unknown = [index for index in _list_unassigned(width, assigned) if infer_role(names[index]) in no_role]
    missing = [role for role in roles[:2] if role not in assigned]
    if len(missing) != 1 and len(unknown) > len(missing):
        missing += [role for role in roles[2:3] if role not in assigned]
    if missing and len(missing) != len(unknown):
        raise _build_ambiguity_error(names)
    sign = assigned.get("sign")
    is_generic = sign is not None and (labels[sign] in _GENERIC_SIGN_NAMES or not infer_role(names[sign]))
    if is_generic and any(_contains_signs(sample, index) for index in unknown[len(missing) :]):
        raise _build_ambiguity_error(names)
    return assigned | dict(zip(missing, unknown, strict=False))


def _find_user_and_item(names: Sequence[str], sample: Sample, assigned: dict[str, int]) -> dict[str, int]:
    """The source and the target of a table that has an item column, unless it also has two user columns."""
    positions, source = _list_unassigned(len(names), assigned), assigned.get("source")
    items = [index for index in positions if is_item_name(names[index])]
    if not items:
        return {}
    unknown = [index for index in positions if infer_role(names[index]) is None]
    others = [index for index in unknown if index not in items and names[index].lower() != "id"]
    items = [index for index in items if index in unknown] or items  # prefer movie_id to review_id
    preceding = [index for index in others if index < items[0]]
    users = [index for index in others if is_person_name(names[index])]
    if source is None:
        candidates = preceding or users
        is_unambiguous = len(items) == len(candidates) == 1 and set(users) <= set(candidates)
        return {"source": candidates[0], "target": items[0]} if is_unambiguous else {}
    source_ids = {value for value in list_sample_values(sample, source) if not is_number(value)}
    targets = {index for index in users if "name" not in split_words(names[index])}
    targets |= {index for index in others if not source_ids.isdisjoint(list_sample_values(sample, index))}
    if len(targets) == 1:
        return {"target": targets.pop()}
    if targets or len(items) > 1 or preceding:
        raise _build_ambiguity_error(names)
    return {"target": items[0]}


def _list_nonempty_fields(sample: Sample, position: int) -> list[str]:
    return [row[position] for row in sample if len(row) > position and row[position]]


def _has_ratings(sample: Sample, position: int) -> bool:
    values = list_sample_values(sample, position)
    return bool(values) and None not in map(parse_rating, values)


def _contains_signs(sample: Sample, position: int) -> bool:
    return set(map(parse_rating, _list_nonempty_fields(sample, position))) - {0} == {-1, 1}


def _are_id_columns(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether both hold names, or integers that are too large for ratings and of similar length."""
    if not all(map(str.isdigit, [*first, *second])):
        return all(parse_rating(field) is None for field in [*first, *second])
    lengths = [max(map(len, column), default=0) for column in (first, second)]
    return abs(lengths[0] - lengths[1]) < 3 and any(len(field) > 1 and field != "10" for field in second)


def _assign_by_position(sample: Sample, width: int, roles: Sequence[str]) -> dict[str, int]:
    """Assign `roles` in order, which for a graph is SNAP's and KONECT's: source, target, sign, time."""
    if "text" in roles:
        return _assign_text_and_opinion(sample, width, dict(zip(roles, range(2), strict=False)))
    assigned = dict(zip(roles[:3], range(width), strict=False))
    first, *others = ([row[index] for row in sample if len(row) > index] for index in range(min(width, 3)))
    is_unique_integer = len(set(first)) == len(first) > 1 and all(map(str.isdigit, first))
    if is_unique_integer and width > 2 and not _contains_signs(sample, 2):
        is_range = len(first) > 2 and is_sequence_from(0, first)
        if is_range and _contains_signs(sample, 3):  # a pandas index
            assigned = _assign_by_position([row[1:] for row in sample], width - 1, roles)
            return {role: position + 1 for role, position in assigned.items()}
        if len(roles) == 2 and (is_range or _are_id_columns(*others)):
            raise _build_roles_error("there is no header, and column 1 seems to hold row numbers")
    if width > 3 and any(row[2:3] == ["-0"] for row in sample):
        raise _build_roles_error("there is no header, and an unquoted decimal comma seems to split column 3")
    if width > 3 and "time" in roles:
        time_position = 3 if _is_time_fourth(sample, width) else None
        assigned |= find_time_columns((), sample, range(3, width), time_position)
    return assigned


def _assign_text_and_opinion(sample: Sample, width: int, assigned: dict[str, int]) -> dict[str, int]:
    """After the endpoints in `assigned`, a numeric column is the opinion and any other is the text."""
    for position in range(2, width):
        fields = _list_nonempty_fields(sample, position)
        role = "sign" if contains_numbers(fields) else "text"
        is_time = role == "sign" and abs(parse_number(fields[0]) or 0) > 1e6
        if not is_time and assigned.setdefault(role, position) != position:
            raise _build_roles_error("there is no header, and two columns have the same type")
    return assigned


def _is_time_fourth(sample: Sample, width: int) -> bool:
    """Whether the fourth column of a table without a header is the time."""
    fields = _list_nonempty_fields(sample, 3)
    numbers = [number for number in map(parse_number, fields) if number is not None]
    is_numeric = len(numbers) > len(fields) / 2
    if is_numeric and (min(numbers) < 0 or max(numbers) <= 1):
        raise _build_roles_error("there is no header, and column 4 seems to hold signs, not times")
    # Gene regulation lists have article ids in this column.
    is_citation = any(re.fullmatch(r"\d+([;|]\d+)+", field) for field in fields)
    is_citation |= any(word.lower() in _REGULATION_WORDS for word in list_sample_values(sample, 2))
    precedes_year = any(has_years(list_sample_values(sample, index)) for index in range(4, min(width, 6)))
    is_day = precedes_year and all(0 < number <= 31 for number in numbers)
    return (is_numeric and not (is_citation or is_day)) or (bool(fields) and is_date(fields[0]))
