"""The `sgl` command: Hydra's entry point."""

import argparse
import atexit
import gc
import io
import os
import re
import signal
import sys
from typing import Any

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig

from sgl.cli import INPUT_OPTIONS, sweeps
from sgl.cli.errors import exit_on_error
from sgl.cli.schemas import CONFIG_PATH, build_options, register_schemas
from sgl.models import list_model_names
from sgl.utils import SglError, expand_path, get_resource_directory

_GC_THRESHOLD = 500_000  # collecting among the million objects that the imports create takes a second
_PATH_OPTIONS = (*INPUT_OPTIONS, "out", "runs", "scheduler", "model.lexicon")
_DIRECTORY_OPTIONS = ("hydra.run.dir", "hydra.sweep.dir")


def main() -> None:
    """Run the command in `sys.argv`. Invalid input prints one line and exits with status 2."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise errors instead of printing them
    gc.set_threshold(_GC_THRESHOLD)
    disable_argparse_help_check()
    register_schemas()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a plain `kill` also cleans up
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    if "-h" in sys.argv or "--help" in sys.argv:  # Hydra's help would import the default task's libraries
        models = {task: ", ".join(list_model_names(task)) for task in ("sign", "transfer", "negative")}
        return print((get_resource_directory("conf") / "help.txt").read_text().rstrip().format(**models))
    with exit_on_error(), sweeps.manage_sweep():
        sys.argv[1:] = _prepare_arguments(sys.argv[1:])
        hydra.main(CONFIG_PATH, "config", version_base="1.3")(_run_job)()


def disable_argparse_help_check() -> None:
    """Python 3.14's argparse rejects Hydra 1.3's lazy help text. Call this before `hydra.main`."""
    if sys.version_info[:2] == (3, 14):
        argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]


def _run_job(config: DictConfig) -> Any:
    gc.set_threshold(_GC_THRESHOLD)  # a launcher may have started a new process
    atexit.register(_skip_final_collection)
    shared_directory = sweeps.get_shared_directory()
    with sweeps.isolate_job(shared_directory) if shared_directory else exit_on_error():
        return build_options(config).execute(config)


def _skip_final_collection() -> None:
    # PyG imports Triton, whose nanobind module reports every object that is still alive at exit as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def _prepare_arguments(arguments: list[str]) -> list[str]:
    """Quote the paths, which Hydra's grammar would otherwise reject or convert to numbers."""
    if any(argument.startswith("--e") for argument in arguments):
        raise SglError("--experimental-rerun loads a pickle, which sgl never does")
    is_sweep = any(argument in ("-m", "--multirun", "hydra.mode=MULTIRUN") for argument in arguments)
    tasks = {argument for argument in arguments if argument.startswith(("task=", "experiment="))}
    if "hydra/sweeper=optuna" in arguments and tasks - {"task=evaluate"}:
        raise SglError("Optuna needs a validation score, which only task=evaluate gives")
    prepared = []
    for argument in (text for text in arguments if text not in ("model=null", "task=null")):
        option, _, value = argument.partition("=")
        if is_sweep and option == "out" and "${" not in value:
            raise SglError(f"every job of the sweep would write to the same out=: {sweeps.OUTPUT_HINT}")
        is_literal = value in ("", "null") or re.fullmatch(r"(['\"]).*\1", value)
        if option in _PATH_OPTIONS + _DIRECTORY_OPTIONS and not is_literal:
            is_list = is_sweep and not expand_path(value).exists()
            paths = re.split(r",(?![^\[]*\])", value) if is_list else [value]  # [a,b] is one job's list
            if option in _DIRECTORY_OPTIONS:  # Hydra would create a directory named ~
                paths = [str(expand_path(path)) for path in paths]
            argument = f"{option}=" + ",".join(QuotedString(p, Quote.single).with_quotes() for p in paths)
        prepared.append(argument)
        if argument == "hydra/sweeper=optuna" and not any("sweeper.direction=" in text for text in arguments):
            prepared.append("hydra.sweeper.direction=maximize")  # the default would minimize val_auc
    return prepared
