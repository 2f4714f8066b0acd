"""Every task and model, through Python and through the command line, from files to a file, at several sizes.

The Python time covers only the API calls, after a warm-up on a small input. The command's time and peak
memory cover its whole process. Both must write the same table.
"""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet

import sgl
from benchmarks.common import Table, format_number
from benchmarks.processes import run_python
from sgl.io.writers import write_tables
from sgl.models import get_model_class

_WARM_UP_EDGES = 1000
_MAX_SOURCE_EDGES = 50_000
_QUERY_FRACTION = 0.1
_TASK_ARGUMENTS = {
    "evaluate": ["data=ratings.csv"],
    "features": ["task=features", "data=ratings.csv"],
    "counts": ["task=features", "data=ratings.csv", "pairs=all"],
    "fit": ["task=fit", "data=ratings.csv"],
    "checkpoint": ["task=predict", "checkpoint=command-model", "pairs=pairs.csv"],
    "predict": ["task=predict", "data=ratings.csv", "pairs=pairs.csv"],
    "transfer": ["task=transfer", "source=source.csv", "data=unsigned.csv"],
    "negative": ["task=negative", "data=friends.csv", "interactions=comments.csv"],
}


def write_inputs(directory: Path, edge_count: int) -> int:
    """Write inputs of `edge_count` edges or comments. Returns how many neighbors counting all edges scans."""
    full_graph = sgl.generate_graph(int(edge_count * (1 + _QUERY_FRACTION)), seed=7)
    is_query = np.random.default_rng(0).permutation(full_graph.num_edges) >= edge_count
    graph, forum = full_graph.subgraph(~is_query), sgl.generate_forum(edge_count, seed=7)
    tables = {
        "ratings": sgl.to_pandas(graph),
        "unsigned": graph.edges.to_frame(),
        "pairs": full_graph.edges[is_query].to_frame(),
        "source": sgl.to_pandas(sgl.generate_graph(min(edge_count, _MAX_SOURCE_EDGES), seed=8)),
        "friends": forum.friends.edges.to_frame(),
        "comments": forum.interactions,
    }
    for name, frame in tables.items():
        write_tables([frame], directory / f"{name}.csv")
    return int(np.minimum(*(graph.adjacency.sizes[nodes] for nodes in (graph.source, graph.target))).sum())


def run_in_python(task: str, model_name: str, directory: Path) -> None:
    """Run `task` through the Python API, on the files in `directory`."""

    def read_graph(name: str) -> sgl.SignedGraph:
        return sgl.read_graph(directory / f"{name}.csv")

    model = get_model_class(model_name)() if model_name else None
    match task:
        case "evaluate":
            result = sgl.evaluate(model, read_graph("ratings")).predictions
        case "features":
            result = sgl.training_table(read_graph("ratings"))
        case "counts":
            graph = read_graph("ratings")
            counts = sgl.edge_features(graph, graph.edges).cpu().numpy()
            result = graph.edges.to_frame().join(pd.DataFrame(counts, columns=sgl.FEATURE_NAMES, copy=False))
        case "fit":
            return model.fit(read_graph("ratings")).save(directory / "python-model")
        case "checkpoint":
            model = sgl.load_model(directory / "python-model")
            result = model.predict_table(pd.read_csv(directory / "pairs.csv"))
        case "predict":
            result = model.fit(read_graph("ratings")).predict_table(pd.read_csv(directory / "pairs.csv"))
        case "transfer":
            target = read_graph("unsigned")
            result = model.fit(read_graph("source"), target).predict_table(target.edges)
        case _:
            comments = sgl.read_interactions(directory / "comments.csv")
            result = model.fit(read_graph("friends"), comments).predict_table()
    result.to_parquet(directory / "python.parquet")


def assert_outputs_equal(directory: Path) -> None:
    files = [pyarrow.parquet.ParquetFile(directory / f"{name}.parquet") for name in ("python", "command")]
    assert files[0].metadata.num_rows == files[1].metadata.num_rows
    python_rows, command_rows = (next(file.iter_batches(10_000)).to_pandas() for file in files)
    pd.testing.assert_frame_equal(python_rows, command_rows, check_dtype=False, atol=1e-5)


def measure_case(case: str, directory: Path, timeout: float) -> str:
    task, _, model = case.partition(" ")
    arguments = [*_TASK_ARGUMENTS[task], *[f"model={model}"] * bool(model)]
    arguments.append("out=command-model" if task == "fit" else "out=command.parquet")
    command = run_python(["-m", "sgl", *arguments], directory, timeout)
    library_arguments = ["-m", "benchmarks.tasks", task, model, directory.with_name(str(_WARM_UP_EDGES))]
    library = command and run_python(library_arguments, directory, timeout)
    if not command or not library:
        return f"over {timeout:g} s"
    if task != "fit":
        assert_outputs_equal(directory)
    seconds = float(library.output.splitlines()[-1])
    return f"{format_number(seconds)} / {format_number(command.seconds)} / {command.gigabytes:.1f}"


def run(options: SimpleNamespace, table: Table) -> None:
    with tempfile.TemporaryDirectory() as root:
        directories = {size: Path(root, str(size)) for size in [_WARM_UP_EDGES, *options.sizes]}
        scan_counts = {size: write_inputs(directory, size) for size, directory in directories.items()}

        def add_row(label: str, fields: list[str]) -> None:
            columns = ["Python s / command s / command GB", *(f"{size:,} edges" for size in options.sizes)]
            table.add(dict(zip(columns, [label, *fields], strict=True)))

        add_row("edges + neighbors scanned", [f"{size + scan_counts[size]:,}" for size in options.sizes])
        for case in options.cases:
            run_in_python(*case.partition(" ")[::2], directories[_WARM_UP_EDGES])  # fills the JIT cache
            add_row(case, [measure_case(case, directories[size], options.timeout) for size in options.sizes])


if __name__ == "__main__":
    run_in_python(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    start_time = time.perf_counter()
    run_in_python(sys.argv[1], sys.argv[2], Path())
    print(time.perf_counter() - start_time)
