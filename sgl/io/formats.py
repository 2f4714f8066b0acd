"""File formats that another library parses, selected by the file extension."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # it imports each submodule on first use

from sgl.io.columns import ENDPOINTS, Columns
from sgl.io.content import MAX_BYTES, read_blocks, transcode_to_utf8
from sgl.io.table import Table, format_names
from sgl.io.typed_tables import read_frame
from sgl.utils import SglError, format_option

EXCEL_EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MATRIX_MARKET_BANNER = rb"(?i)(\xef\xbb\xbf)?\s*%%matrixmarket"
_JSON_CHUNK_ROWS = 2**17
_JSON_OPTIONS = {"dtype": False, "convert_axes": False, "precise_float": True}
_MAX_EXCEL_DIGITS = 15

ParseResult = tuple[pd.DataFrame, dict[str, Any]]
"""A row for each edge, and the attributes of `Table` that the file declares."""


class Format(NamedTuple):
    name: str
    parse: Callable[[bytes], ParseResult]
    is_text: bool = True
    """Whether `encoding=` applies."""

    def read(
        self, blocks: Iterator[bytes], encoding: str | None, columns: Columns | None, roles: Sequence[str]
    ) -> Table:
        content = b"".join(transcode_to_utf8(blocks, encoding) if self.is_text else blocks)
        with _translate_errors(self.name):
            frame, declarations = self.parse(content)
        if frame.empty:
            raise SglError(f"no edges: the {self.name} file contains none")
        return replace(read_frame(frame, columns, roles), **declarations)


def convert_sheet_to_text(path: Path, sheet: str | int | None) -> bytes:
    """A worksheet as tab-separated text, so that titles and headers are detected as in a text file."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content, option = b"".join(read_blocks(path, has_lines=False)), format_option("sheet")
    with _translate_errors("an Excel workbook"):
        _validate_uncompressed_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and str(sheet) not in workbook.sheet_names:
            raise SglError(f"{option}={sheet} is not one of: {format_names(workbook.sheet_names)}")
        visible = [info.name for info in workbook.sheets_metadata if info.visible == SheetVisibleEnum.Visible]
        names = visible if sheet is None else [str(sheet)]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        nonempty = {worksheet.name: worksheet for worksheet in sheets if worksheet.start}
    if len(nonempty) > 1:
        raise SglError(f"has several sheets, {format_names(list(nonempty))}: select one with {option}=")
    text = io.StringIO()
    for worksheet in nonempty.values():
        text.write("\n" * (worksheet.start or (0,))[0])  # so that line numbers are row numbers
        rows = (map(_format_cell, row) for row in worksheet.to_python())
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _format_cell(value: object) -> object:
    """Excel stores every number as a float. One that it has rounded is rejected if it is an id."""
    if not isinstance(value, float) or not value.is_integer():
        return value
    return int(value) if abs(value) < 10**_MAX_EXCEL_DIGITS else f"{value:.16e}"


def _parse_json_lines(content: bytes) -> ParseResult:
    with pd.read_json(io.BytesIO(content), lines=True, chunksize=_JSON_CHUNK_ROWS, **_JSON_OPTIONS) as chunks:
        return pd.concat([*chunks] or [pd.DataFrame()], ignore_index=True), {}


def _parse_json(content: bytes) -> ParseResult:
    if re.match(rb"\s*\{.*\}\s*\n\s*\{", content):  # many exports give JSON Lines this extension
        return _parse_json_lines(content)
    return pd.read_json(io.BytesIO(content), **_JSON_OPTIONS), {}


def _parse_matrix_market(content: bytes) -> ParseResult:
    # SciPy would truncate 0.5 in an `integer` file and 0,5 in any, and it rejects +1.
    content = re.sub(rb"(?i)\A(.*)\binteger\b", rb"\1real", content.lstrip()).replace(b",", b".")
    content = content.replace(b" +", b" ").replace(b"\t+", b" ") + b"\n"
    *_, entry_count, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(content))
    if field == "complex" or symmetry == "hermitian":
        raise SglError("is a complex or hermitian matrix, whose entries have no sign: save the real part")
    if entry_count > len(content):  # checked before the allocation
        raise SglError(f"is truncated: it declares {entry_count:,} entries in {len(content):,} bytes")
    first_entry = re.search(rb"(?m)^[ \t]*\d.*\n\s*(.*)", content)
    max_field_count = 1 if layout == "array" else 2 if field == "pattern" else 3
    if first_entry and len(first_entry[1].split()) > max_field_count:  # SciPy would ignore the rest
        raise SglError(f"its entries have over {max_field_count} fields: remove line 1, and name it .txt")
    is_symmetric = symmetry == "symmetric"
    if is_symmetric and layout == "coordinate":  # each link once, as it is listed
        content = re.sub(rb"(?i)\bsymmetric\b", b"general", content, count=1)
    entries = sum_duplicates(scipy.sparse.coo_array(scipy.io.mmread(io.BytesIO(content), spmatrix=False)))
    frame, declarations = _list_entries(entries, first_id=1)
    if is_symmetric:
        declarations |= {"directed": False, "is_oriented": False}
    return frame[list(ENDPOINTS)] if field == "pattern" else frame, declarations


def _parse_npz(content: bytes) -> ParseResult:
    _validate_uncompressed_size(content)
    matrix = scipy.sparse.load_npz(io.BytesIO(content))  # it never unpickles
    if hasattr(matrix, "check_format"):  # the conversion to COO checks no bounds
        matrix.check_format(full_check=True)
    frame, declarations = _list_entries(sum_duplicates(scipy.sparse.coo_array(matrix)), first_id=0)
    return frame, declarations | {"default_zero": "unknown"}


def sum_duplicates(entries: scipy.sparse.coo_array) -> scipy.sparse.coo_array:
    """The matrix with duplicate entries summed, as SciPy defines it, but in order of first occurrence."""
    if entries.ndim != 2 or entries.dtype.kind == "c":
        raise SglError(f"an adjacency matrix must be real and 2-D, not {entries.dtype} {entries.shape}")
    if entries.has_canonical_format:
        return entries
    codes, keys = pd.factorize(np.ravel_multi_index(entries.coords, entries.shape))
    if len(keys) == len(codes):
        return entries
    sums = np.bincount(codes, entries.data.astype(np.float64))
    sums = sums > 0 if entries.dtype == bool else sums
    return scipy.sparse.coo_array((sums, np.unravel_index(keys, entries.shape)), entries.shape)


def _list_entries(entries: scipy.sparse.coo_array, first_id: int) -> ParseResult:
    source, target = (indices.astype(np.int64) + first_id for indices in entries.coords)
    frame = pd.DataFrame({"source": source, "target": target, "sign": entries.data})
    return frame, {"bipartite": entries.shape[0] != entries.shape[1]}


def _parse_graphml(content: bytes) -> ParseResult:
    import networkx

    network = networkx.read_graphml(io.BytesIO(content))
    is_igraph = all(re.fullmatch(r"n\d+", node) for node in network)  # whose ids are in `name`
    return _list_edges(network, ["name"] * is_igraph)


def _parse_gml(content: bytes) -> ParseResult:
    import networkx

    # NetworkX needs parallel edges and Gephi's per-edge direction declared, and igraph's NaN as NAN.
    text = re.sub(r"(?m)(?<=\w) NaN$", " NAN", content.decode())
    flags = " multigraph 1" + " directed 1" * bool(re.search(r"\bdirected\s+1\b", text))
    text = re.sub(r"(\bgraph\s*\[)", rf"\1{flags} ", text, count=1)
    return _list_edges(networkx.parse_gml(text, label=None), ["label", "name"])


def _parse_pajek(content: bytes) -> ParseResult:
    import networkx

    # NetworkX parses comments, and every section after the first edge list, as more edges of that list.
    text = re.sub(r"(?m)^[ \t]*+(%.*)?\n|^[ \t]+", "", content.decode() + "\n")
    text = re.sub(r"(?mi)^\*(arcs|edges)\w*.*\n(?=\*|\Z)", "", text)
    sections = re.findall(r"(?m)^\*(?!network|vertices)(\w+)", text.lower())
    if set(sections) == {"arcs", "edges"}:
        raise SglError("has both directed and undirected edges: put all under *Arcs or all under *Edges")
    if sections not in (["arcs"], ["edges"], ["matrix"], []):
        raise SglError(f"has the sections {format_names(sections)}: keep one *Arcs, *Edges or *Matrix")
    vertices = re.search(r"(?mi)^\*vertices\s+(\d+)[ \t]*(\d*).*\n((?:[^*\n].*\n)*)", text)
    if vertices is None:
        raise SglError("has no *Vertices line, so it is not a Pajek file")
    label_count, edge_text = vertices[3].count("\n"), text[vertices.end() :].replace(",", ".")
    network = networkx.parse_pajek(f"*vertices {label_count}\n{vertices[3]}{edge_text}")
    vertex_ids = dict(network.nodes(data="id"))
    if sum(vertex_id is not None for vertex_id in vertex_ids.values()) < label_count:
        raise SglError("two vertices have the same label: make the labels unique")
    frame, declarations = _list_edges(network, [])
    if vertices[2] and not frame.empty:  # a two-mode network
        labels, source_count = list(vertex_ids), int(vertices[2])
        if sections == ["matrix"]:  # its columns are the second mode, but NetworkX labels them as the first
            frame["target"] = frame["target"].map(dict(zip(labels, labels[source_count:], strict=False)))
        is_reversed = frame["source"].map(lambda node: int(vertex_ids[node] or node) > source_count)
        frame.loc[is_reversed, list(ENDPOINTS)] = frame.loc[is_reversed, list(ENDPOINTS[::-1])].to_numpy()
        declarations = {"bipartite": True, "directed": True}
    return frame[[name for name in (*ENDPOINTS, "weight") if name in frame]], declarations


def _list_edges(network: Any, id_attributes: Sequence[str]) -> ParseResult:
    """The first of `id_attributes` that is distinct for every node gives the ids."""
    ids = {node: node for node in network}
    for attribute in id_attributes:
        labels = dict(network.nodes(data=attribute))
        if len(set(labels.values()) - {None, ""}) == len(labels):
            ids = labels
            break
    edges, is_oriented = list(network.edges(data=True)), network.is_directed()
    for attribute in () if is_oriented else ("bipartite", "type"):  # NetworkX's and igraph's conventions
        sides = dict(network.nodes(data=attribute))
        if all({sides[u], sides[v]} == {0, 1} for u, v, _ in edges):
            edges, is_oriented = orient_edges(edges, sides), True
    defaults = network.graph.get("edge_default", {})
    frame = pd.DataFrame(defaults | data | {"source": ids[u], "target": ids[v]} for u, v, data in edges)
    frame = frame.drop(columns=["id", "key", "graphics"], errors="ignore")
    return frame, {"directed": network.is_directed(), "bipartite": False, "is_oriented": is_oriented}


def orient_edges(edges: Sequence[tuple], sides: Mapping[Any, Any]) -> list[tuple]:
    """NetworkX's (u, v, data) `edges` of a bipartite graph, reversed where u is on side 1."""
    return [(v, u, data) if sides[u] else (u, v, data) for u, v, data in edges]


def _validate_uncompressed_size(content: bytes) -> None:
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise SglError(f"its content exceeds the limit of {MAX_BYTES >> 30} GiB: use Parquet")


@contextmanager
def _translate_errors(format_name: str) -> Iterator[None]:
    """These libraries report a malformed file with exceptions of any type."""
    try:
        yield
    except (SglError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(re.sub("<_io.*?>", "", str(error)).split())[:300] or type(error).__name__
        raise SglError(f"cannot be read as {format_name}: {cause}") from None


FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson"), Format("JSON Lines", _parse_json_lines)),
    ".json": Format("JSON records", _parse_json),
    ".mtx": Format("Matrix Market", _parse_matrix_market),
    ".npz": Format("SciPy .npz", _parse_npz, is_text=False),
    ".graphml": Format("GraphML", _parse_graphml, is_text=False),
    ".gml": Format("GML", _parse_gml),
    ".net": Format("Pajek", _parse_pajek),
}
