"""Dispatch to the back end of a device."""

from importlib import import_module
from typing import Any

from sgl.graph import GraphView
from sgl.utils import Array


def get_backend(device: str, module: str) -> Any:
    """The module of that name in cpu/ or in cuda/. The two have the same functions."""
    return import_module(f"sgl.backends.{'cpu' if device == 'cpu' else 'cuda'}.{module}")


def fill_counts(
    view: GraphView, source: Array, target: Array, out: Array, weights: Array | None = None
) -> None:
    """Write the 26 counts of pairs of int32 node indices to `out`, of float32 or int32, on the view's device.

    With float32 `weights` for the edges of a whole graph, a triad adds the product of its two edges' weights.
    """
    assert weights is None or view.keys is None
    get_backend(view.index.device, "counts").fill_counts(view, source, target, out, weights)
