"""The options and the run state that every task has."""

import json
import platform
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from sgl import __version__, utils
from sgl.cli import INPUT_OPTIONS, sweeps
from sgl.cli.output import show_progress
from sgl.cli.schemas import select_values
from sgl.datasets import DATASETS, get_dataset_path
from sgl.io import validate_output_extension
from sgl.reporting import ERROR_FILE
from sgl.utils import SglError, compute_checksum, expand_path, reject_input_overwrite, report_progress
from sgl.utils.parameters import KeywordDataclass

_LIBRARIES = "numpy numba pandas pyarrow scipy sklearn torch torch_geometric cupy ortools distributed hydra"


class TaskSettings(KeywordDataclass):
    """The options that are written task.NAME."""

    name: str


class Task(KeywordDataclass, ABC):
    """A task's fields are its options, with their types and defaults."""

    task: TaskSettings
    out: str | None = None

    @abstractmethod
    def run(self) -> float | None:
        """Returns the score that a sweeper may optimize, if the task has one."""

    def execute(self, config: DictConfig) -> float | None:
        """Run the task as the current Hydra job, and write its run record."""
        hydra = HydraConfig.get()
        self.config, self.run_directory = config, Path(hydra.runtime.output_dir)
        self.overrides = {override.lstrip("+").partition("=")[0] for override in hydra.overrides.task}
        self.checksums: dict[str, str | None] = {}  # of the inputs that have been read, by option
        self.hash_input = cache(compute_checksum)
        if "task.name" in self.overrides:
            raise SglError(f"task.name= does not select a task: set task={self.task.name}")
        if Path(hydra.runtime.cwd) != Path.cwd():  # hydra.job.chdir=true
            for name, value in self.get_options(*INPUT_OPTIONS, "runs").items():
                if (path := Path(hydra.runtime.cwd, str(value))).exists():
                    setattr(self, name, str(path))
        with report_progress(show_progress):
            score = self.run()
        self.write_record("run.json")
        (self.run_directory / ERROR_FILE).unlink(missing_ok=True)  # of an earlier run in this directory
        return score

    def write_record(self, filename: str, **results: Any) -> None:
        """Write `results` to the run directory as JSON, with all that identifies the run."""
        record = self.build_record()
        record.update(sgl=__version__, threads=utils.get_thread_count())
        versions = {name: sys.modules[name].__version__ for name in _LIBRARIES.split() if name in sys.modules}
        record["versions"] = {"sgl": __version__, "python": platform.python_version(), **versions}
        record["device_name"] = utils.get_device_name(record["device"])
        with utils.atomic_write(self.run_directory / filename) as temporary_path:
            temporary_path.write_text(json.dumps(record | results, indent=2) + "\n")

    def build_record(self) -> dict[str, Any]:
        return {"device": "cpu", "checksums": self.checksums, "config": select_values(self.config)}

    def get_options(self, *names: str, prefix: str = "") -> dict[str, Any]:
        """The options `prefix + name` that this task has and that are not None, by `name`."""
        return {name: value for name in names if (value := getattr(self, prefix + name, None)) is not None}

    def is_set(self, name: str) -> bool:
        """Whether the user chose the option `name`. A change to `model` shows only on the command line."""
        if name == "model":
            return any(key.partition(".")[0] == name for key in self.overrides)
        value = self.config[name]
        return value is not None and (name in self.overrides or value != getattr(type(self), name))

    def reject_options(self, names: Iterable[str], context: str) -> None:
        """An option that would have no effect is an error."""
        for name in filter(self.is_set, names):
            raise SglError(f"{name}= does not apply {context}")

    def get_output_path(self, is_table: bool = True) -> Path:
        """The path `out=`, validated before any work is done."""
        if not self.out:
            example = "out=result.csv or out=result.parquet" if is_table else "out=my-model"
            raise SglError(f"task={self.task.name} needs an output path, such as {example}")
        out, inputs = expand_path(self.out), self.get_options(*INPUT_OPTIONS)
        if inputs.get("data") in DATASETS:
            inputs["data"] = get_dataset_path(inputs["data"])
        reject_input_overwrite(out, inputs)
        sweeps.reserve_output(out)
        if is_table:
            validate_output_extension(out)
            if out.is_dir():
                raise SglError(f"out={out} is a directory")
        return out

    def split_paths(self, value: str | list[str] | None, expected: str) -> list[str]:
        """The items of an option that takes comma-separated paths. `expected` describes it in the error."""
        if not isinstance(value, list):  # the command line passes a list as text, as it does any path
            text = "" if value is None else str(value)
            items = text.removeprefix("[").removesuffix("]").split(",")
            value = [text] if expand_path(text).exists() else items
        paths = [str(path).strip() for path in value]
        if not paths or not all(paths):
            raise SglError(f"task={self.task.name} needs {expected}")
        return paths
