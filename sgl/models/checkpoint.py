"""The saved-model directory: safetensors and JSON, so that loading one runs no code."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import safetensors.numpy

from sgl import __version__
from sgl.graph import Arrays, RowCounts, SignedGraph, deserialize_graph, require, serialize_graph
from sgl.utils import (
    PathLike,
    SglError,
    UnsupportedEnvironmentError,
    atomic_write,
    expand_path,
    list_entry_names,
)

FORMAT = 1
_MANIFEST, _GRAPH, _WEIGHTS = "model.json", "graph.safetensors", "weights.safetensors"
_MAX_MANIFEST_BYTES = 2**20


@dataclass(frozen=True)
class Checkpoint:
    """A saved model without its graph."""

    model: str
    parameters: dict[str, Any]
    directed: bool
    weights: Arrays
    bipartite: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    """By role, the names of the columns that the graph was read from, which mean the same in `pairs=`."""

    @property
    def has_holdouts(self) -> bool:
        return any(name.startswith("holdout.") for name in self.weights)


def validate_destination(path: PathLike) -> None:
    """Saving replaces the whole directory, so it must hold nothing but an earlier model."""
    if list_entry_names(path) not in (set(), {_MANIFEST, _GRAPH, _WEIGHTS}):
        raise SglError(f"{path} exists and is not just a saved model: choose another path")


def write_checkpoint(checkpoint: Checkpoint, graph: SignedGraph, path: PathLike) -> None:
    validate_destination(path)
    manifest = {"format": FORMAT, "sgl": __version__}
    manifest |= {name: value for name, value in vars(checkpoint).items() if name != "weights"}
    manifest = json.loads(json.dumps(manifest, default=lambda value: np.asarray(value).tolist()))
    files = {
        name: safetensors.numpy.save({key: np.asarray(array, order="C") for key, array in arrays.items()})
        for name, arrays in ((_GRAPH, serialize_graph(graph)), (_WEIGHTS, checkpoint.weights))
    }
    manifest["sha256"] = _compute_digest(manifest, files.values())
    files[_MANIFEST] = json.dumps(manifest, indent=2).encode() + b"\n"
    with atomic_write(path) as temporary_path:
        temporary_path.mkdir()
        for name, content in files.items():
            (temporary_path / name).write_bytes(content)


def read_checkpoint(path: PathLike) -> tuple[Checkpoint, SignedGraph]:
    manifest = _read_manifest(path)
    with report_damage(path):
        content = (expand_path(path) / _GRAPH).read_bytes()
        checkpoint = _read_verified(path, manifest, [content])
        graph = deserialize_graph(safetensors.numpy.load(content), checkpoint.directed)
        row_counts = RowCounts(graph.num_edges, columns=checkpoint.columns)
        return checkpoint, graph.attach_row_counts(row_counts, None)


def read_weights(path: PathLike) -> Checkpoint:
    manifest = _read_manifest(path)
    with report_damage(path), (expand_path(path) / _GRAPH).open("rb") as graph:
        return _read_verified(path, manifest, iter(partial(graph.read, 2**20), b""))


def _read_verified(path: PathLike, manifest: dict[str, Any], graph: Iterable[bytes]) -> Checkpoint:
    weights = (expand_path(path) / _WEIGHTS).read_bytes()
    expected = manifest.pop("sha256")
    require(_compute_digest(manifest, chain(graph, [weights])) == expected, "it does not match its checksum")
    return Checkpoint(
        manifest["model"],
        manifest["parameters"],
        bool(manifest["directed"]),
        safetensors.numpy.load(weights),
        bool(manifest.get("bipartite")),
        {role: str(name) for role, name in manifest.get("columns", {}).items()},
    )


def _read_manifest(path: PathLike) -> dict[str, Any]:
    directory = expand_path(path)
    if not (directory / _MANIFEST).is_file():
        cause = f"it has no {_MANIFEST}" if directory.exists() else "no such directory"
        raise SglError(f"{path} is not a saved model: {cause}")
    with report_damage(path):
        require((directory / _MANIFEST).stat().st_size <= _MAX_MANIFEST_BYTES, f"{_MANIFEST} is too large")
        for name in (_GRAPH, _WEIGHTS):  # a link to a device would cause an unbounded read
            require((directory / name).is_file(), f"{name} is missing")
        manifest = json.loads((directory / _MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    if is_newer:
        raise SglError(f"{path} has format {manifest['format']}, and the maximum is {FORMAT}: upgrade sgl")
    return manifest


@contextmanager
def report_damage(path: PathLike) -> Iterator[None]:
    """Convert any error in parsing the directory `path` into an `SglError` that reports it as damaged."""
    try:
        yield
    except (PermissionError, MemoryError, UnsupportedEnvironmentError):
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise SglError(f"the saved model {path} is damaged: {cause}") from error


def _compute_digest(manifest: dict[str, Any], contents: Iterable[bytes]) -> str:
    """The SHA-256 of the manifest, the graph and the weights, in that order."""
    digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode())
    for content in contents:
        digest.update(content)
    return digest.hexdigest()
