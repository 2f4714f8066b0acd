"""Measuring the time and peak memory of a command in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_POLL_SECONDS = 0.02


class ProcessResult(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory."""
    child_gigabytes: list[float]
    """The peak resident memory of each descendant process, in descending order."""
    output: str


def run_python(
    arguments: Sequence[object], directory: Path, timeout: float, environment: Mapping[str, str] = {}
) -> ProcessResult | None:
    """Run `python ARGUMENTS` in `directory`. Returns None if it exceeds `timeout` seconds."""
    command = [sys.executable, *map(str, arguments)]
    variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1]), **environment}
    peaks: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as log:
        start_time = time.perf_counter()
        process = psutil.Popen(command, cwd=directory, env=variables, stdout=log, stderr=subprocess.STDOUT)
        process_tree, scan_time = [process], start_time
        while process.poll() is None:
            if time.perf_counter() - start_time > timeout:
                process.terminate()
                process.wait()
                return None
            with suppress(psutil.Error, OSError):
                if time.perf_counter() - scan_time > 1:
                    process_tree = [process, *process.children(recursive=True)]
                    scan_time = time.perf_counter()
                for member in process_tree:
                    peaks[member.pid] = max(peaks.get(member.pid, 0), _read_peak_bytes(member) / 1e9)
            time.sleep(_POLL_SECONDS)
        seconds = time.perf_counter() - start_time
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{' '.join(command[1:])} exited with code {process.returncode}:\n{output}")
    return ProcessResult(seconds, peaks.pop(process.pid), sorted(peaks.values(), reverse=True), output)


def _read_peak_bytes(process: psutil.Process) -> int:
    if sys.platform != "linux":
        return process.memory_info().rss
    _, _, rest = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")
    return 1024 * int(rest.split()[0]) if rest else 0
