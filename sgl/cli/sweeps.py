"""The state that the jobs of a sweep share: CPU cores, parsed files, output paths and failures.

It is kept in a hidden directory within the sweep's directory, which is deleted when the sweep ends.
"""

import gc
import hashlib
import io
import os
import shutil
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from sgl.cli.errors import INPUT_ERRORS, format_error
from sgl.reporting import ERROR_FILE
from sgl.utils import SglError

_SHARED_DIRECTORY = ".sgl-sweep"
_POLL_SECONDS = 0.2
OUTPUT_HINT = "try 'out=run-${hydra:job.num}.csv'"


class SweepCallback(Callback):
    """Hydra reports a sweep's directory only to a callback."""

    directories: ClassVar[list[Path]] = []
    uses_optuna: ClassVar[bool] = False

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        self.directories.append(directory := Path(config.hydra.sweep.dir).resolve())
        SweepCallback.uses_optuna = config.hydra.runtime.choices["hydra/sweeper"] == "optuna"
        shutil.rmtree(directory / _SHARED_DIRECTORY, ignore_errors=True)
        with suppress(OSError):  # Hydra raises the same error next
            (directory / _SHARED_DIRECTORY).mkdir(mode=0o700, parents=True)
        # joblib divides the cores among its jobs, and submitit does not. Its jobs inherit these variables.
        if config.hydra.runtime.choices["hydra/launcher"].startswith("submitit"):
            for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
                os.environ[name] = str(config.hydra.launcher.cpus_per_task or 1)


@contextmanager
def manage_sweep() -> Iterator[None]:
    """Wrap a command that may be a sweep. It raises `SglError` at the end if any job failed."""
    directories = SweepCallback.directories
    try:
        yield
        for directory in directories:
            _report_results(directory)
    except Exception as error:
        if not directories or isinstance(error, INPUT_ERRORS):
            raise
        _report_results(directories[0], is_finished=False)
        # An error of the launcher or the sweeper, as when the system kills a job.
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise SglError(f"the sweep stopped ({cause}); finished jobs are in {directories[0]}") from None
    finally:
        while directories:
            shutil.rmtree(directories.pop() / _SHARED_DIRECTORY, ignore_errors=True)


def _report_results(directory: Path, is_finished: bool = True) -> None:
    if is_finished and SweepCallback.uses_optuna:
        study: Any = OmegaConf.load(directory / "optimization_results.yaml")
        options = " ".join(f"{name}={value}" for name, value in study.best_params.items())
        print(f"{'best':<9} validation AUC {study.best_value:.4f} with {options}")
    if failures := sorted((directory / _SHARED_DIRECTORY).glob("*.failed"), key=lambda file: int(file.stem)):
        job_numbers = ", ".join(file.stem for file in failures[:10]) + ", ..." * (len(failures) > 10)
        jobs, cause = f"job{'s' * (len(failures) > 1)} {job_numbers}", failures[0].read_text("utf-8")
        raise SglError(f"{jobs} failed, and any others are in {directory}: {cause}")
    if is_finished:
        print(f"{'sweep':<9} the runs are in {directory}")


def get_shared_directory() -> Path | None:
    """In a job of a sweep, the directory that all its jobs can access."""
    hydra = HydraConfig.get()
    directory = Path(hydra.runtime.cwd, hydra.sweep.dir, _SHARED_DIRECTORY)
    return directory if hydra.mode == RunMode.MULTIRUN else None


def reserve_output(out: Path) -> None:
    """Reject the path `out` if another job of the current sweep has reserved it."""
    if directory := get_shared_directory():
        marker = directory / f"{hashlib.sha256(bytes(out.resolve())).hexdigest()}.out"
        job_number = str(HydraConfig.get().job.num)
        try:
            with suppress(FileNotFoundError), marker.open("x") as stream:
                stream.write(job_number)
        except FileExistsError:
            if marker.read_text() != job_number:  # Slurm may start one job twice
                raise SglError(f"another job writes to out={out} too: {OUTPUT_HINT}") from None


@contextmanager
def isolate_job(shared_directory: Path) -> Iterator[None]:
    """Write the error of a failing job to `error.txt` and suppress it, so that the sweep continues."""
    hydra = HydraConfig.get()
    launcher, directory = str(hydra.runtime.choices["hydra/launcher"]), Path(hydra.runtime.output_dir)
    # Concurrent jobs would interleave their lines.
    output = sys.stdout if launcher == "basic" else io.StringIO()
    try:
        with _acquire_cores(launcher, shared_directory), redirect_stdout(output):
            print(f"{f'job {hydra.job.num}':<9} {' '.join(hydra.overrides.task)}", flush=True)
            yield
    except Exception as error:
        is_input_error = isinstance(error, INPUT_ERRORS)
        cause = ("" if is_input_error else f"{type(error).__name__}: ") + format_error(error)
        print(f"{'failed':<9} {cause}", file=output)
        details = "" if is_input_error else traceback.format_exc()
        try:
            (shared_directory / f"{hydra.job.num}.failed").write_text(cause, "utf-8", "backslashreplace")
            (directory / ERROR_FILE).write_text(f"{cause}\n{details}", "utf-8", "backslashreplace")
        except OSError:
            raise error from None
    finally:
        if isinstance(output, io.StringIO) and output is not sys.stdout:
            print(output.getvalue(), end="", flush=True)
        gc.collect()


def _acquire_cores(launcher: str, shared_directory: Path) -> AbstractContextManager[Any]:
    """submitit_local starts every job at once, so each first acquires one of the core slots."""
    if launcher == "submitit_local":
        from filelock import FileLock, Timeout

        core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        while shared_directory.is_dir():
            for slot in range(max(1, core_count // (HydraConfig.get().launcher.cpus_per_task or 1))):
                with suppress(Timeout):
                    return FileLock(shared_directory / f"core-{slot}.lock").acquire(timeout=0)
            time.sleep(_POLL_SECONDS)
    return nullcontext()
