"""The intermediate form of every file format: columns by role, and the metadata that the file declares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import SupportsInt

import pyarrow as pa

from sgl.utils import SglError, quote_value

TEXT = pa.large_string()
Arrays = dict[str, pa.Array]
"""A table's columns, by role."""
Sample = Sequence[Sequence[str]]
"""The first rows of a table, as text."""

SAMPLE_ROWS = 300
_MAX_SHOWN_NAMES = 100


@dataclass(frozen=True)
class Table:
    columns: Arrays
    """Source and target, and optionally sign, text, direction, time and the parts of a time."""
    format_location: Callable[[int], str]
    """Maps a row index to its location in the file, such as "line 7"."""
    names: dict[str, str] = field(default_factory=dict)
    """The header's name for each role."""
    directed: bool | None = None
    bipartite: bool | None = None
    """This and `directed` are None unless the file declares them."""
    bipartite_evidence: str | None = None
    """Why the graph may be bipartite. It is raised as an error if a row has equal ids."""
    is_oriented: bool = True
    """False if nothing distinguishes a link's source from its target, so they cannot be separate sets."""
    is_change_log: bool = False
    """Whether the file declares that 1 adds an edge and -1 removes it."""
    has_retractions: bool = True
    """False if a neutral row is an abstention in its own election, and does not retract an earlier vote."""
    default_zero: str = "neutral"
    """What 0 means in a column that has negative values."""
    time_hint: str | None = None
    """The error to raise if row order determines a sign, because an unread column may order the rows."""
    is_time_inferred: bool = False
    """Whether the time column was selected by its first values alone. It is ignored if parsing fails."""

    def build_error(self, row: SupportsInt, problem: str) -> SglError:
        return SglError(f"{self.format_location(int(row))}: {problem}")


def format_names(names: Sequence[str]) -> str:
    """Column or sheet names for an error message, each in full, as the user has to type one."""
    shown = ", ".join(map(quote_value, names[:_MAX_SHOWN_NAMES]))
    return f"{shown} and {len(names) - _MAX_SHOWN_NAMES:,} more" if len(names) > _MAX_SHOWN_NAMES else shown
