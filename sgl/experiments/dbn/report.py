"""The deep belief network paper's tables and plots, from the results of `run_experiments`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sgl.experiments.dbn import runs
from sgl.graph import SignedGraph
from sgl.io import write_tables
from sgl.reporting import format_header, format_row

# Precision, F1 and AUC, by table number, row label and dataset.
PublishedTables = Mapping[int, Mapping[str, Mapping[str, Sequence[float]]]]

# Each experiment's title, its methods, and the one method that it also tests across datasets.
_EXPERIMENTS = (
    ("Unsupervised prediction", [*runs.TOP_K_METHODS, *runs.CODE_MODELS], "26-26-1"),
    ("Feature representation", ["logistic", *runs.FEATURE_MODELS], "26-26-26 + logistic"),
    ("Joint model", ["logistic", "26-26-26 + logistic", *runs.JOINT_MODELS], "26-26-26-52 joint"),
)
_SCOPE_TITLES = {"sample": "The paper's sample: balanced and connected", "full": "The full graphs"}
_MAX_PLOTTED_EDGES = 1500
_SIGN_COLORS = {1: "#0072b2", -1: "#d55e00"}


def write_report(
    results: Mapping[str, runs.Results],
    graphs: Mapping[str, SignedGraph],
    published: PublishedTables,
    directory: Path,
) -> None:
    """Write scores.csv, tables.md and the plots of `results`, which are keyed by scope, to `directory`."""
    scores = pd.concat([result.scores for result in results.values()])
    write_tables([scores], directory / "scores.csv")
    (directory / "tables.md").write_text("\n".join(_format_tables(scores, published)) + "\n", "utf-8")
    _plot_degrees(graphs, directory / "degrees.png")
    for scope, result in results.items():
        _plot_codes(result.codes, directory / f"codes-{scope}.png")


def _format_tables(scores: pd.DataFrame, published: PublishedTables) -> Iterator[str]:
    yield "# Deep belief networks: the paper's tables\n"
    yield "Published scores are in parentheses. Test edges are held out and balanced."
    yield "As in the paper, the friend_tns rows select their edges by the true labels: they predict nothing."
    for scope, rows in scores.groupby("scope", sort=False):
        yield f"\n## {_SCOPE_TITLES[scope]}"
        yield from _format_paper_tables(rows[~rows["leak"]].set_index(["method", "train", "test"]), published)
        yield from _format_leak_table(rows[rows["train"] == rows["test"]])


def _format_paper_tables(scores: pd.DataFrame, published: PublishedTables) -> Iterator[str]:
    datasets = scores.index.unique("train")
    header = [f"{name} {metric}" for name in datasets for metric in ("precision", "F1", "AUC")]
    tables = product(_EXPERIMENTS, (False, True), ("positive", "negative"))
    for number, ((title, methods, cross_method), is_cross_dataset, sign) in enumerate(tables, 1):
        title += f" across datasets, {cross_method}" if is_cross_dataset else ""
        yield f"\n### Table {number}. {title} ({sign} class)\n"
        yield from format_header(["trained on" if is_cross_dataset else "method", *header])
        for label in datasets if is_cross_dataset else methods:
            fields = [label]
            for name in datasets:
                key = (cross_method, label, name) if is_cross_dataset else (label, name, name)
                values = scores.reindex([key])[[f"precision_{sign}", f"f1_{sign}", "auc"]].iloc[0]
                references = published.get(number, {}).get(label, {}).get(name, [None] * 3)
                for value, reference in zip(values, references, strict=True):
                    fields.append(f"{value:.3f} ({reference:.3f})" if reference else f"{value:.3f}")
            yield format_row(fields)


def _format_leak_table(scores: pd.DataFrame) -> Iterator[str]:
    auc = scores.set_index(["method", "train", "leak"])["auc"]
    columns = list(product(auc.index.unique("train"), (False, True)))
    yield "\n### LEAK, not a result: AUC when an edge's own sign is counted in its degrees\n"
    header = [f"{name} {'LEAKED' if leak else 'leak-free'}" for name, leak in columns]
    yield from format_header(["method", *header])
    for method in runs.MAIN_METHODS:
        yield format_row([method, *(f"{auc[method, name, leak]:.3f}" for name, leak in columns)])


def _plot_codes(codes: Mapping[tuple[str, str], pd.DataFrame], path: Path) -> None:
    """A grid of two-unit codes, with a row for each training dataset and a column for each test dataset."""
    dataset_count = len({train for train, _ in codes})
    figure = Figure(figsize=(1 + 3.2 * dataset_count, 0.6 + 3 * dataset_count), layout="constrained")
    grid = figure.subplots(dataset_count, dataset_count, squeeze=False)
    for axes, ((train, test), code) in zip(grid.flat, codes.items(), strict=True):
        rows = code.sample(min(len(code), _MAX_PLOTTED_EDGES), random_state=0)
        axes.scatter(rows["x"], rows["y"], s=6, c=rows["sign"].map(_SIGN_COLORS), alpha=0.5, linewidths=0)
        axes.set_title(f"{test}, encoded by {train}", fontsize=10, parse_math=False)
    handles = [grid[0, 0].scatter([], [], c=color) for color in _SIGN_COLORS.values()]
    labels = ["positive edge", "negative edge"]
    figure.legend(handles, labels, loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("P(first unit is on)")
    figure.supylabel("P(second unit is on)")
    figure.savefig(path, dpi=130)


def _plot_degrees(graphs: Mapping[str, SignedGraph], path: Path) -> None:
    figure = Figure(figsize=(1 + 3.2 * len(graphs), 3.2), layout="constrained")
    grid = figure.subplots(1, len(graphs), squeeze=False)
    for axes, (name, graph) in zip(grid.flat, graphs.items(), strict=True):
        axes.loglog(*np.unique(graph.degree[graph.degree > 0], return_counts=True), ".", markersize=3)
        axes.set_title(name, parse_math=False)
        axes.set(xlabel="degree", ylabel="nodes")
    figure.savefig(path, dpi=130)
