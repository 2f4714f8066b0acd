"""Interactions between users as one DataFrame: `source`, `target`, and `text`, `opinion` or both."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sgl.graph import SignedGraph
from sgl.graph.ids import cast_fail_fast, index_nodes
from sgl.io.columns import Columns
from sgl.io.readers import get_endpoint_columns, prefix_errors, read_table
from sgl.io.table import TEXT, Table
from sgl.io.typed_tables import read_frame
from sgl.io.values import is_text, read_ratings
from sgl.utils import PathLike, SglError, format_option, quote_value

_USER_ROLES = ("source", "target", "text", "sign")
_CONTENT_ROLES = ("source", "item", "text", "sign")
_AUTHORSHIP_ROLES = ("source", "item")


def read_interactions(
    path: PathLike,
    graph: SignedGraph | None = None,
    *,
    about_content: bool = False,
    header: bool | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read `source,target,text` rows, with a numeric opinion in addition to or instead of the text.

    Args:
        path: A file in any table format of `read_graph`.
        graph: A graph whose ids help to distinguish a header from a first row.
        about_content: The rows are `source,content,text`, and `read_content` gives the contents' authors.
        header, columns, encoding, sheet: See `read_graph`.

    Returns:
        The columns `source`, `target` (or `content`), and `text`, `opinion` or both.

    Raises:
        SglError: If the file is invalid or ambiguous, or has neither a text nor an opinion column.
    """
    roles = _CONTENT_ROLES if about_content else _USER_ROLES
    with prefix_errors(path):
        return _build_interactions(read_table(path, roles, graph, header, columns, encoding, sheet), roles)


def read_content(path: PathLike, graph: SignedGraph | None = None, **options: Any) -> pd.DataFrame:
    """Read `author,content` rows. `options` are `header`, `columns`, `encoding` and `sheet`."""
    with prefix_errors(path):
        return _build_id_frame(read_table(path, _AUTHORSHIP_ROLES, graph, **options), "author", "content")


def resolve_content_authors(interactions: Any, content: Any = None) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The `interactions` with users as targets and, if `content` is given, the author of each item."""
    roles = _USER_ROLES if content is None else _CONTENT_ROLES
    rows = _build_interactions(read_frame(interactions, None, roles), roles)
    if content is None:
        return rows, None
    table = read_frame(content, None, _AUTHORSHIP_ROLES)
    authorship = _build_id_frame(table, "author", "item").drop_duplicates()
    authors, items = authorship["author"].to_numpy(), authorship["item"]
    item_ids = index_nodes(items, items)[0]
    if len(item_ids) < len(items):
        raise SglError(f"content {quote_value(items[items.duplicated()].iloc[0])} has two authors")
    indices = item_ids.find(rows["content"])
    if len(unknown := rows["content"][indices == len(item_ids)]):
        example = quote_value(unknown.iloc[0])
        raise SglError(f"{len(unknown):,} interactions are on content with no author, such as {example}")
    return rows.drop(columns="content").assign(target=authors[indices]), authors


def _build_id_frame(table: Table, *names: str) -> pd.DataFrame:
    return pa.table(get_endpoint_columns(table), names=list(names)).to_pandas()


def _build_interactions(table: Table, roles: Sequence[str]) -> pd.DataFrame:
    frame = _build_id_frame(table, "source", "content" if "item" in roles else "target")
    if "sign" not in table.columns:
        if "text" not in table.columns:
            option = format_option("columns")
            raise SglError(f"the interactions have neither a text nor an opinion column (see {option}=)")
        with suppress(pa.ArrowException):  # an entirely numeric column is an opinion, whatever its name
            cast_fail_fast(table.columns["text"], pa.float64())
            table = replace(table, columns={"sign": table.columns["text"]})
    if (text := table.columns.get("text")) is not None:
        if not is_text(text):
            text = pa.array(text.to_pandas().map(str, na_action="ignore"), TEXT, from_pandas=True)
        frame["text"] = pd.array(text.fill_null(""), "string[pyarrow]")
    if "sign" in table.columns:
        frame["opinion"] = read_ratings(table)
    return frame
