"""SNAP's two Wikipedia vote formats, wikiElec and wiki-RfA, which have multi-line records."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from sgl.graph.cleaning import to_unix_seconds
from sgl.io.content import transcode_to_utf8
from sgl.io.table import TEXT, Table
from sgl.utils import SglError, quote_value

_SNIFFED_BYTES = 8192
_YEAR_SECONDS = 365 * 86_400


def read_votes(first: bytes, remainder: Iterable[bytes], encoding: str | None) -> Table | None:
    """The votes in the blocks `first` and `remainder`. None for another format, with `remainder` unread."""
    head, blocks = first[:_SNIFFED_BYTES], chain([first], remainder)
    if re.search(rb"(?m)^(\xef\xbb\xbf)?E\t[01]\r?\nT\t\d{4}-[\d :-]+\r?\nU\t", head):
        return _parse_elections(b"".join(blocks))
    if re.search(rb"(?m)^(\xef\xbb\xbf)?SRC:.*\nTGT:.*\nVOT:", head):
        return _parse_requests(b"".join(transcode_to_utf8(blocks, encoding)).decode())
    return None


def _iterate_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered data lines. Only \\n ends a line: user names contain bytes at which `splitlines` splits."""
    numbered = enumerate(text.split("\n"), 1)
    return ((number, line.rstrip("\r")) for number, line in numbered if line.strip() and line[0] != "#")


def _parse_elections(content: bytes) -> Table:
    votes = []
    candidate = close_time = ""
    # User names have mixed encodings, and are not used.
    for number, line in _iterate_lines(content.removeprefix(b"\xef\xbb\xbf").decode("latin-1")):
        match line.split("\t"):
            case ["V", vote, voter, time, *_] if candidate:
                votes.append((number, voter, candidate, vote, time, close_time))
            case ["E", *_]:
                candidate = close_time = ""
            case ["T", time, *_]:
                close_time = time
            case ["U", user, *_]:
                candidate = user
            case ["N", *_]:
                pass
            case _:
                raise SglError(f"line {number}: {quote_value(line)} is not an E, T, U, N or V election line")
    frame = pd.DataFrame(votes, columns=["line", "source", "target", "sign", "time", "close_time"])
    times = pd.to_datetime(frame["time"], format="ISO8601", utc=True, errors="coerce")
    close_times = pd.to_datetime(frame["close_time"], format="ISO8601", utc=True, errors="coerce")
    # A few votes are dated decades after their election closed.
    is_misdated = to_unix_seconds(times) - to_unix_seconds(close_times) > _YEAR_SECONDS
    return _build_table(frame, times.mask(is_misdated))


def _parse_requests(text: str) -> Table:
    votes: list[dict[str, object]] = []
    for number, line in _iterate_lines(text):
        key, _, value = line.partition(":")
        if key == "SRC":
            votes.append({"line": number})
        elif key not in ("TGT", "VOT", "RES", "YEA", "DAT", "TXT") or not votes or key in votes[-1]:
            raise SglError(f"line {number}: {quote_value(line)} is not the next field of a wiki-RfA record")
        votes[-1][key] = value.strip()
    frame = pd.DataFrame(votes).reindex(columns=["line", "SRC", "TGT", "VOT", "DAT", "TXT"])
    frame.columns = ["line", "source", "target", "sign", "time", "text"]
    is_incomplete = frame["target"].isna() | frame["sign"].isna()
    if is_incomplete.any():
        raise SglError(f"line {frame['line'][is_incomplete].iloc[0]}: the record has no TGT or no VOT")
    frame = frame[frame["source"] != ""]  # anonymous comments would form one spurious high-degree node
    # Month names are complete, abbreviated or misspelled; the first three letters identify them.
    dates = frame["time"].fillna("").astype(str).str.replace(r"([A-Za-z]{3})[A-Za-z]*", r"\1", regex=True)
    return _build_table(frame, pd.to_datetime(dates, format="%H:%M, %d %b %Y", errors="coerce"))


def _build_table(frame: pd.DataFrame, times: pd.Series) -> Table:
    roles = [role for role in ("source", "target", "sign", "text") if role in frame]
    columns = {role: pa.array(frame[role].tolist(), TEXT, from_pandas=True) for role in roles}
    columns["time"], lines = pa.array(times), np.asarray(frame["line"])
    return Table(
        columns, lambda row: f"line {lines[row]}", directed=True, bipartite=False, has_retractions=False
    )
