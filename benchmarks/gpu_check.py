"""The GPU check: tests, compute-sanitizer, counting, RBMs, and each model on the GPU and the CPU.

It runs from an uninstalled checkout, without Hydra or a download, and writes the tables of docs/gpu.md.
"""

import argparse
import os
import platform
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from xml.etree import ElementTree

import psutil

from benchmarks import counting_gpu, models_gpu, rbm
from benchmarks.common import Table
from benchmarks.docs import DOCS_DIRECTORY, update_docs
from sgl import SglError
from sgl.backends import resolve_device
from sgl.utils import get_device_name, get_thread_count

SANITIZER_TOOLS = ("memcheck", "racecheck", "synccheck")
KERNEL_PATTERN = "count_by_|sum_paths|sum_neighbors|sum_residuals"
_KERNEL_TESTS = ("tests/backends", "tests/features")
SECTIONS = ("tests", "counting", "rbm", "models")
_SUITE_TIMEOUT_SECONDS = 240
_COUNTING_REPEATS = 2
_RBM_OPTIONS = {"hidden": 26, "epochs": 5, "repeats": 1}


class Suite(NamedTuple):
    """One pytest process."""

    name: str
    launcher: Sequence[str]
    """The sanitizer command that runs the interpreter, if any."""
    pytest_arguments: Sequence[str]


def list_suites() -> list[Suite]:
    suites = [Suite("pytest -m gpu", [], ["-m", "gpu"])]
    for tool in SANITIZER_TOOLS:
        launcher = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        launcher += ["--launch-timeout", "0", "--kernel-name", f"regex={KERNEL_PATTERN}"]
        suites.append(Suite(f"compute-sanitizer {tool}", launcher, ["-m", "gpu", *_KERNEL_TESTS]))
    return suites


def run_process(command: Sequence[str], environment: dict[str, str], log_path: Path) -> str:
    """Run `command` in the checkout. Returns "passed", or the cause of its failure."""
    with log_path.open("w") as log:
        try:
            process = psutil.Popen(
                command, cwd=DOCS_DIRECTORY.parent, env=os.environ | environment, stdout=log, stderr=log
            )
        except FileNotFoundError:
            return f"{command[0]} is not on the PATH"
    try:
        exit_code = process.wait(_SUITE_TIMEOUT_SECONDS)
    except psutil.TimeoutExpired:
        for target in [*process.children(recursive=True), process]:  # none may use the GPU during the timings
            with suppress(psutil.NoSuchProcess):
                target.kill()
        process.wait()
        return f"timed out after {_SUITE_TIMEOUT_SECONDS} s"
    return f"exit code {exit_code}" if exit_code else "passed"


def run_suite(suite: Suite, log_directory: Path, max_thread_count: int) -> dict[str, object]:
    """The table row of `suite`. `result` is "passed" only if the exit code is 0 and a test passed."""
    log_path = log_directory / f"{suite.name.split()[-1]}.log"
    report_path = log_path.with_suffix(".xml")
    report_path.unlink(missing_ok=True)
    command = [*suite.launcher, sys.executable, "-m", "pytest", *suite.pytest_arguments]
    environment = {"OMP_NUM_THREADS": str(max_thread_count)}
    if suite.launcher:  # in torch's cached blocks, most out-of-bounds accesses would go unreported
        environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    start_time, passed_count, skipped_count = time.perf_counter(), 0, 0
    result = run_process([*command, f"--junitxml={report_path}"], environment, log_path)
    if report_path.exists():
        # A module that is skipped at collection has no class name, and may have no selected test.
        cases = [case for case in ElementTree.parse(report_path).iter("testcase") if case.get("classname")]
        passed_count = sum(len(case) == 0 for case in cases)
        skipped_count = sum(case.find("skipped") is not None for case in cases)
        report_path.unlink()
    return {
        "check": suite.name,
        "result": "no test ran" if result == "passed" and not passed_count else result,
        "tests passed": passed_count,
        "skipped": skipped_count,
        "seconds": round(time.perf_counter() - start_time),
    }


def run_suites(suites: Sequence[Suite], log_directory: Path, table: Table) -> None:
    """Run the suites concurrently. No benchmark runs at the same time."""
    max_thread_count = max(1, get_thread_count() // len(suites))
    with ThreadPoolExecutor(len(suites)) as pool:
        rows = list(pool.map(lambda suite: run_suite(suite, log_directory, max_thread_count), suites))
    for row in rows:
        table.add(row)
    if failures := [f"{row['check']}: {row['result']}" for row in rows if row["result"] != "passed"]:
        raise AssertionError(f"{'; '.join(failures)} (the logs are in {log_directory})")


def run_step(step: Callable[[Table], None], table: Table) -> bool:
    """Whether the step passed. A failure is printed, so that the later steps still run."""
    try:
        step(table)
    except Exception:
        traceback.print_exc()
        return False
    finally:
        counting_gpu.release_device_memory()
    return True


def format_environment(device: str) -> str:
    versions = ", ".join(f"{name} {import_module(name.lower()).__version__}" for name in ("torch", "CuPy"))
    return (
        f"{get_device_name(device)} and {get_thread_count()} threads of {get_device_name('cpu')}; "
        f"Python {platform.python_version()}, {versions}"
    )


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.gpu_check",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("data", nargs="*", default=["841372"], help="dataset names, paths or edge counts")
    parser.add_argument(
        "--large", type=int, default=10_000_000, help="edges of the default model's large graph"
    )
    parser.add_argument(
        "--task-size", type=int, default=100_000, help="edges for transfer and RBMs, comments for negative"
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS, help="what to run")
    parser.add_argument("--time-limit", type=float, default=480, help="seconds after which no step starts")
    parser.add_argument("--out", type=Path, default=Path("outputs/gpu_check"), help="the output directory")
    parser.add_argument("--docs", action="store_true", help="if every check passes, also update docs/gpu.md")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> None:
    options, start_time = parse_arguments(arguments), time.perf_counter()
    output_directory = options.out.resolve()
    try:
        device = resolve_device("cuda")
        output_directory.mkdir(parents=True, exist_ok=True)
    except (SglError, OSError) as error:
        sys.exit(f"gpu_check: error: {error}")
    cases = models_gpu.list_cases(options.data, options.large, options.task_size)
    sections = {
        "tests": [partial(run_suites, list_suites(), output_directory)],
        "counting": [partial(counting_gpu.compare_methods, name, _COUNTING_REPEATS) for name in options.data],
        "rbm": [partial(rbm.run, SimpleNamespace(data=options.task_size, device=device, **_RBM_OPTIONS))],
        "models": [partial(models_gpu.run_case, case, device) for case in cases],
    }
    caption = f"`python -m benchmarks.gpu_check` on {format_environment(device)}."
    texts, failure_count = {}, 0
    for name in options.sections:
        print(f"\n## {name}\n", flush=True)
        table = Table()
        for step in sections[name]:
            if time.perf_counter() - start_time > options.time_limit:
                sys.exit(f"gpu_check: error: --time-limit={options.time_limit:g} expired in section {name}")
            failure_count += not run_step(step, table)
            texts[name] = f"{table}\n\n{caption}\n"
            (output_directory / f"{name}.md").write_text(texts[name], "utf-8")
    print(f"\n{caption}\nIt took {time.perf_counter() - start_time:.0f} s. See {output_directory}")
    if failure_count:
        sys.exit(f"gpu_check: error: {failure_count} of its steps failed")
    if options.docs:
        for name, text in texts.items():
            update_docs(f"gpu_{name}", text)


if __name__ == "__main__":
    main()
