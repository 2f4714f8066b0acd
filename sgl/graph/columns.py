"""Columns that may be stored on a GPU, and the methods that a graph shares with its index on any device."""

from collections.abc import Callable
from typing import Any

from sgl.utils import Array, cast_array, create_range, get_namespace, is_on_gpu, to_numpy


class HostColumn[Value]:
    """A field that reads as a NumPy array. A GPU tensor is stored as it is, and downloaded on first read."""

    def __init__(self, is_optional: bool = False) -> None:
        self._is_optional = is_optional

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: object, value: Any) -> None:
        vars(instance)[self._name] = value

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None and not self._is_optional:  # a dataclass is asking for the field's default
            raise AttributeError(self._name)
        attributes: dict[str, Any] = {self._name: None} if instance is None else vars(instance)
        value: Any = attributes[self._name]
        if is_on_gpu(value):
            if (key := f"_host_{self._name}") not in attributes:
                attributes[key] = to_numpy(value)
            value = attributes[key]
        return value


def get_stored(instance: object, *names: str) -> list[Any]:
    """The values of `HostColumn` fields on the device where they are stored."""
    return [vars(instance)[name] for name in names]


def export_host_state(instance: object) -> dict[str, Any]:
    """A `__getstate__` with host arrays and no cache, so that a copy for another process needs no GPU."""
    public = {name: value for name, value in vars(instance).items() if not name.startswith("_")}
    return {name: to_numpy(value) if is_on_gpu(value) else value for name, value in public.items()}


class EdgeTable:
    """Edges between node indices, as columns of one device."""

    source: Array
    target: Array
    sign: Array
    directed: bool

    def list_directions(self, source: Array, target: Array) -> list[tuple[Array, Array]]:
        """List the pairs in each direction: an undirected link is trained on and scored in both."""
        return [(source, target)] if self.directed else [(source, target), (target, source)]

    def list_directed_edges(self) -> tuple[Array, Array, Array]:
        """List the source, target and row of each edge. An undirected edge is listed in both directions."""
        xp, directions = get_namespace(self.source), self.list_directions(self.source, self.target)
        source, target = (xp.concatenate(endpoints) for endpoints in zip(*directions, strict=True))
        return source, target, xp.tile(create_range(source, len(self.source)), (len(directions),))

    def average_directions(self, score: Callable[..., Any], source: Array, target: Array) -> Any:
        """Return `score(source, target)`; in an undirected graph, its mean with `score(target, source)`."""
        scores = score(source, target)
        return scores if self.directed else (scores + score(target, source)) / 2

    def compute_pair_keys(self, source: Array, target: Array) -> Array:
        """Compute a unique int64 for each pair of node indices. In an undirected graph, order is ignored."""
        if not self.directed:
            xp = get_namespace(source)
            source, target = xp.minimum(source, target), xp.maximum(source, target)
        return cast_array(source, "int64") * 0x9E3779B1 + target  # exceeds any node index, and hashes well
