"""The models of every task. Each file `conf/model/NAME.yaml` registers one, with its class and its task.

A class is imported on demand, so that a model without torch or PyG does not load them.
"""

from functools import cache
from pkgutil import resolve_name
from typing import Any

import yaml

from sgl.utils import get_resource_directory, validate_choice

_BASES = {"sign": "models:SignModel", "transfer": "transfer:TransferModel", "negative": "negative:Finder"}


@cache
def _read_entries() -> dict[str, dict[str, str]]:
    paths = sorted((get_resource_directory("conf") / "model").glob("*.yaml"))
    return {path.stem: yaml.safe_load(path.read_bytes()) for path in paths}


def list_model_names(task: str | None = None) -> tuple[str, ...]:
    """The names of the models of `task`, which is "sign", "transfer", "negative", or None for all."""
    return tuple(name for name, entry in _read_entries().items() if task in (None, entry.get("task")))


def get_model_class(name: str) -> Any:
    """Import the class of the model `name`. Raises `SglError` if no model has that name."""
    validate_choice("model", name, list_model_names())
    return resolve_name(":".join(_read_entries()[name]["_target_"].rsplit(".", 1)))


def get_base_class(task: str) -> type:
    """Import the class that every model of `task` extends."""
    return resolve_name(f"sgl.{_BASES[task]}")


def get_model_name(model_class: type) -> str:
    """The registered name of `model_class` or, if it has none, its Python name."""
    target = f"{model_class.__module__}.{model_class.__qualname__}"
    return next((name for name, entry in _read_entries().items() if entry.get("_target_") == target), target)
