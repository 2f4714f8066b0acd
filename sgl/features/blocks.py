"""Named blocks of feature columns, and the text that explains each block's evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from sgl.backends import DEGREE_NAMES, FEATURE_NAMES, TRIAD_NAMES

NO_EDGE = 2
_REVERSE_TEXTS = {
    1: "the target rated the source positive",
    -1: "the target rated the source negative",
    0: "the target links to the source, with no sign",
    NO_EDGE: "the target has not rated the source",
}


@dataclass(frozen=True)
class FeatureBlock:
    """Adjacent input columns of a model that hold one type of evidence.

    Attributes:
        explain: Returns a sentence for each pair, given whether the graph is directed and a DataFrame of the
            pairs' 26 counts and `reverse`, which is the sign of the edge v -> u or NO_EDGE.
        compute: Returns [pairs, columns] for a batch of pairs. It is None in `COUNT_BLOCKS`, which one
            kernel computes together.
    """

    name: str
    columns: Sequence[str]
    explain: Callable[[bool, pd.DataFrame], list[str]]
    compute: Callable[[Any], Any] | None = None


def explain_degrees(name: str, directed: bool, counts: pd.DataFrame) -> list[str]:
    """`name` is "u_out", "u_in", "v_out" or "v_in"."""
    verb = "gave others" if name.endswith("out") else "received from others"
    verb, noun = (verb, "ratings") if directed else ("has with others", "links")
    template = f"the {'source' if name[0] == 'u' else 'target'} {verb} {{}} positive and {{}} negative {noun}"
    return _format_rows(template, counts[f"{name}_pos"], counts[f"{name}_neg"])


def explain_triads(directed: bool, counts: pd.DataFrame) -> list[str]:
    agreeing, differing = (
        counts[[name for name in TRIAD_NAMES if name.endswith(signs)]].sum(axis=1) // (1 if directed else 4)
        for signs in (("pp", "nn"), ("pn", "np"))
    )
    template = "contacts in common: {}; the two ends' signs with them agree {} times and differ {} times"
    common = counts["common_nodes"]
    texts = _format_rows(template, common, agreeing, differing)
    return [text if count else "no contact in common" for text, count in zip(texts, common, strict=True)]


def explain_reverse_edge(directed: bool, counts: pd.DataFrame) -> list[str]:
    return [_REVERSE_TEXTS[sign] for sign in counts["reverse"]]


def explain_activity(template: str, directed: bool, counts: pd.DataFrame) -> list[str]:
    """Format `template` with the source's signed out-degree and the target's signed in-degree."""
    return _format_rows(template, *(counts[f"{n}_pos"] + counts[f"{n}_neg"] for n in ("u_out", "v_in")))


def _format_rows(template: str, *columns: pd.Series) -> list[str]:
    return list(map(template.format, *(column.tolist() for column in columns)))


TRIAD_BLOCK = FeatureBlock("triads", FEATURE_NAMES[len(DEGREE_NAMES) :], explain_triads)
COUNT_BLOCKS = [
    FeatureBlock(name, (f"{name}_pos", f"{name}_neg"), partial(explain_degrees, name))
    for name in ("u_out", "u_in", "v_out", "v_in")
] + [TRIAD_BLOCK]
