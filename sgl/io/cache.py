"""A cache of parsed graphs, keyed by file content, so that concurrent jobs parse a file once.

An entry is written atomically and starts with a checksum. After any cache failure, the file is parsed.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock

from sgl.graph import Pairs, RowCounts, SignedGraph, deserialize_graph, serialize_graph
from sgl.io.readers import read_graph
from sgl.utils import PathLike, atomic_write, compute_checksum

_DIGEST_BYTES = 32


def read_graph_cached(
    path: PathLike, options: Mapping[str, Any], cache_directory: Path, *, checksum: str | None = None
) -> SignedGraph:
    """`read_graph(path, **options)`, cached in `cache_directory` if that exists.

    `checksum` is the result of `compute_checksum(path)`, if the caller already has it.
    """
    if not cache_directory.is_dir() or not (checksum := checksum or compute_checksum(path)):  # or a pipe
        return read_graph(path, **options)
    key = repr([checksum, Path(path).suffixes[-2:], sorted(options.items())])
    entry = cache_directory / hashlib.sha256(key.encode()).hexdigest()
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # the system releases the lock of a killed job
            stack.enter_context(FileLock(entry.with_suffix(".lock"), timeout=600))
        with suppress(OSError), entry.open("rb") as stream:
            if stream.read(_DIGEST_BYTES) == _compute_digest(payload := stream.read()):
                return _deserialize_entry(payload)
        graph = read_graph(path, **options)
        if compute_checksum(path) == checksum:  # otherwise the file changed after it was hashed
            with suppress(OSError), atomic_write(entry) as temporary_path, temporary_path.open("wb") as file:
                payload = _serialize_entry(graph)
                file.writelines([_compute_digest(payload), payload])
        return graph


def _serialize_entry(graph: SignedGraph) -> bytes:
    assert graph.row_counts is not None and graph.blank_rows is not None
    metadata = np.frombuffer(json.dumps([graph.directed, asdict(graph.row_counts)]).encode(), np.uint8)
    blank_rows = np.stack([graph.blank_rows.source, graph.blank_rows.target])
    return safetensors.numpy.save(serialize_graph(graph) | {"metadata": metadata, "blank": blank_rows})


def _deserialize_entry(payload: bytes) -> SignedGraph:
    arrays = safetensors.numpy.load(payload)
    directed, row_counts = json.loads(arrays["metadata"].tobytes())
    graph = deserialize_graph(arrays, directed)
    return graph.attach_row_counts(RowCounts(**row_counts), Pairs(graph.nodes, *arrays["blank"]))


def _compute_digest(payload: bytes) -> bytes:
    digest = _hash_reader_code().copy()
    digest.update(payload)
    return digest.digest()


@cache
def _hash_reader_code() -> Any:
    """The SHA-256 of the reader's source code, so that an entry of another version fails its checksum."""
    package = Path(__file__).parents[1]
    sources = sorted(path for name in ("io", "graph", "utils") for path in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources))
