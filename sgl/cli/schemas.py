"""Typed configs. A config in conf/ whose `_target_` is a dataclass gets that class's types and defaults.

The class is imported when Hydra selects its config, so a command loads only its own task and model.
"""

from dataclasses import MISSING, fields, is_dataclass, make_dataclass
from pathlib import PurePosixPath
from types import GenericAlias
from typing import Any

import omegaconf
from hydra._internal.core_plugins.importlib_resources_config_source import ImportlibResourcesConfigSource
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf

from sgl.utils import SglError, validate_choice

CONFIG_PATH = "pkg://sgl.conf"
_TASK_PARAMETERS = ("seed", "device", "split", "steps", "setting")
"""The model parameters that are top-level options."""


class TypedConfigSource(ImportlibResourcesConfigSource):
    @staticmethod
    def scheme() -> str:
        return "typed"

    def load_config(self, config_path: str) -> ConfigResult:
        result, path = super().load_config(config_path), PurePosixPath(config_path)
        if isinstance(result.config, DictConfig) and "_target_" in result.config:
            is_model = path.parent.name == "model"
            schema = build_schema(get_target_class(result.config), _TASK_PARAMETERS if is_model else ())
            with omegaconf.open_dict(schema):
                schema.merge_with({"name": path.stem} if is_model else {"task": {"name": path.stem}})
                schema.merge_with(result.config)
            result.config = schema
        return result


class TypedSearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for element in search_path.get_path():
            if element.path == CONFIG_PATH:
                element.path = CONFIG_PATH.replace("pkg", TypedConfigSource.scheme())


def register_schemas() -> None:
    for plugin in (TypedConfigSource, TypedSearchPath):
        Plugins.instance().register(plugin)


def build_schema(target: Any, excluded: tuple[str, ...] = ()) -> DictConfig:
    """The structured config of the dataclass `target`. Each option also accepts null, for its default."""
    options = []
    for field in fields(target):
        if field.name not in excluded:
            option_type, default = _get_option_type(field.type), field.default
            if is_dataclass(field.type):
                default = build_schema(field.type)
            options.append((field.name, option_type, omegaconf.MISSING if default is MISSING else default))
    return OmegaConf.structured(make_dataclass(target.__name__, options))


def _get_option_type(annotation: Any) -> Any:
    """A scalar or a tuple of one scalar type, for OmegaConf to validate. The class validates the rest."""
    if annotation in (bool, bool | None):
        return bool | int | None  # OmegaConf would convert header=0 to False; an integer is rejected later
    for scalar in (int, float, str, Any):
        if annotation in (scalar, scalar | None):
            return scalar | None
        if annotation in (items := GenericAlias(tuple, (scalar, ...)), items | None):
            return GenericAlias(list, scalar) | None
    return Any


def select_values(config: DictConfig) -> dict[str, Any]:
    """The resolved options of `config` that are not null."""
    options: Any = OmegaConf.to_container(config, resolve=True)
    return {name: value for name, value in options.items() if value is not None}


def build_options(config: DictConfig, target: Any = None) -> Any:
    """An instance of the dataclass `target`, which by default is the task that `config` names."""
    target, values = target or get_target_class(config), select_values(config)
    types = {field.name: field.type for field in fields(target)}
    for name, value in values.items():
        if name not in ("_target_", *types):
            raise SglError(f"{name}= does not apply to this task")
        if types.get(name) in (bool, bool | None):
            validate_choice(name, value, (True, False))
    values |= {name: build_options(config[name], cls) for name, cls in types.items() if is_dataclass(cls)}
    return target(**{name: value for name, value in values.items() if name in types})


def get_target_class(config: DictConfig) -> Any:
    """Import the class that `config` names."""
    if "_target_" not in config:
        raise SglError("the config of a task or a model needs `_target_`, the import path of its class")
    try:
        return get_class(config._target_)
    except (ImportError, ValueError) as error:
        raise SglError(f"cannot import _target_={config._target_}: {error.__cause__ or error}") from None
