"""Large generated graphs through the command line: in one process, and with Dask."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import pyarrow.dataset
import pyarrow.parquet

import sgl
from benchmarks.common import Table, format_number
from benchmarks.processes import run_python
from sgl.io.writers import write_tables
from sgl.utils import iterate_chunks

_ROWS_PER_CHUNK = 2**20


def write_graph(edge_count: int, *paths: Path) -> None:
    graph = sgl.generate_graph(edge_count, seed=7)
    for path in paths:
        chunks = iterate_chunks(edge_count, _ROWS_PER_CHUNK, "")
        write_tables((sgl.to_pandas(graph.subgraph(rows)) for rows in chunks), path)


def assert_tables_equal(*paths: Path) -> None:
    """Compare every value of two Parquet datasets, loading one column at a time."""
    expected, actual = map(pyarrow.dataset.dataset, paths)
    assert expected.schema.names == actual.schema.names
    for name in expected.schema.names:
        assert expected.to_table([name])[0].equals(actual.to_table([name])[0]), name


def run(options: SimpleNamespace, table: Table) -> None:
    with tempfile.TemporaryDirectory(dir=options.temporary_directory) as directory_name:
        directory = Path(directory_name)

        def measure_command(edge_count: int, command: str, output: str = "local.parquet") -> None:
            result = run_python(["-m", "sgl", *command.split(), f"out={output}"], directory, options.timeout)
            assert result, f"{command} exceeded timeout={options.timeout}"
            worker_peaks = result.child_gigabytes[:2] if "dask" in command else []
            row = {"edges": f"{edge_count:,}", "sgl": command, "seconds": format_number(result.seconds)}
            row["GB"] = f"{result.gigabytes:.1f}"
            table.add(row | {"GB of each worker": " and ".join(f"{peak:.1f}" for peak in worker_peaks)})

        for size in options.sizes:
            write_graph(size, directory / "g.parquet", directory / "g.csv")
            count_command = "task=features pairs=all"
            measure_command(size, f"{count_command} data=g.csv")
            measure_command(size, f"{count_command} data=g.parquet")
            measure_command(size, f"{count_command} data=g.parquet engine=dask workers=2", "dask.parquet")
            assert_tables_equal(directory / "local.parquet", directory / "dask.parquet")
            measure_command(size, "task=features data=g.parquet")
            if size <= options.max_model_edges:
                measure_command(size, "task=evaluate data=g.parquet")
                measure_command(size, "task=predict pairs=all data=g.parquet")
