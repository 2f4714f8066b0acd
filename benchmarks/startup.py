"""A command's start-up time: imports and, on the first run after installation, JIT compilation."""

import statistics
import tempfile
from pathlib import Path
from types import SimpleNamespace

from benchmarks.common import Table
from benchmarks.processes import run_python
from benchmarks.tasks import write_inputs


def run(options: SimpleNamespace, table: Table) -> None:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_inputs(directory, 1000)
        for index, command in enumerate(options.commands):
            arguments = ["-m", "sgl", *command.split()]
            environment = {"NUMBA_CACHE_DIR": str(directory / f"cache-{index}")}
            results = [run_python(arguments, directory, 600, environment) for _ in range(1 + options.repeats)]
            first, *later = (result.seconds for result in results)
            row = {"sgl": command.partition(" out=")[0], "first run, s": f"{first:.1f}"}
            table.add(row | {"later runs, s": f"{statistics.median(later):.1f}"})
