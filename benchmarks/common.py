"""Timing, peak memory and tables. This module must not import Hydra."""

import ctypes
import gc
import statistics
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

import sgl
from sgl.datasets.snap import DATASET_NAMES, get_data_directory
from sgl.reporting.markdown import format_header, format_row

_MEMORY_POLL_SECONDS = 0.005
_MIN_ROUND_SECONDS = 0.7  # a fast workload repeats within a round, or it would always run with cold caches


def load_graph(name: str | int) -> sgl.SignedGraph:
    """Load `name`: a dataset name, an edge count to generate, or a path, possibly relative to SGL_DATA."""
    if str(name).isdigit():
        return sgl.generate_graph(int(name))
    return sgl.load_dataset(name) if name in DATASET_NAMES else sgl.read_graph(resolve_data_path(name))


def resolve_data_path(name: str) -> Path:
    return Path(name) if Path(name).exists() else get_data_directory() / name


def format_data_label(name: str | int) -> str:
    return f"{int(name):,} generated" if str(name).isdigit() else Path(name).name.partition(".")[0]


@dataclass
class Measurement:
    result: Any
    durations: list[float]
    gigabytes: float
    """The peak increase in the process's resident memory."""

    @property
    def seconds(self) -> float:
        return statistics.median(self.durations)


def measure_once(workload: Callable[[], Any]) -> Measurement:
    """Measure one call of `workload`, with no warm-up. Call it on a small input first."""
    gc.collect()
    if sys.platform == "linux":  # reusing freed heap memory would hide the workload's allocations
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)
    process, finished = psutil.Process(), threading.Event()
    initial_bytes = peak_bytes = process.memory_info().rss

    def poll_memory() -> None:
        nonlocal peak_bytes
        is_finished = False
        while not is_finished:
            is_finished = finished.wait(_MEMORY_POLL_SECONDS)
            peak_bytes = max(peak_bytes, process.memory_info().rss)

    poller = threading.Thread(target=poll_memory)
    poller.start()
    start_time = time.perf_counter()
    try:
        result = workload()
        seconds = time.perf_counter() - start_time
    finally:
        finished.set()
        poller.join()
    return Measurement(result, [seconds], (peak_bytes - initial_bytes) / 1e9)


def run_benchmark(workloads: Mapping[str, Callable[[], Any]], repeats: int) -> dict[str, Measurement]:
    """Warm up each workload, measure its memory, then time `repeats` interleaved rounds to spread noise."""
    for workload in workloads.values():
        workload()
    measurements = {
        name: replace(measure_once(workload), durations=[]) for name, workload in workloads.items()
    }
    for _ in range(repeats):
        for name, workload in workloads.items():
            deadline = time.perf_counter() + _MIN_ROUND_SECONDS
            while (start_time := time.perf_counter()) < deadline:
                result = workload()
                measurements[name].durations.append(time.perf_counter() - start_time)
                del result  # deallocation is not timed
    return measurements


def format_number(value: float) -> str:
    """Format `value` with two significant digits, or as an integer if it has more."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


class Table:
    """A Markdown table, which prints each row as it is added."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, row: Mapping[str, object]) -> None:
        lines = [*([] if self._lines else format_header(list(row))), format_row(list(map(str, row.values())))]
        print(*lines, sep="\n", flush=True)
        self._lines += lines

    def __str__(self) -> str:
        return "\n".join(self._lines)
