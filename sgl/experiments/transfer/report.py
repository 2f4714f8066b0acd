"""The transfer studies as tables and plots."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from sgl.experiments.transfer.runs import METHODS
from sgl.io import write_tables
from sgl.reporting import format_header, format_row

STUDIES = {"source_rows": "source size", "negative_share": "negative fraction", "alpha": "alpha"}
_METRICS = {"accuracy": "accuracy", "f1_positive": "F1", "auc": "AUC"}
_COLORS = dict(zip(METHODS, ("#0072b2", "#56b4e9", "#d55e00", "#009e73"), strict=True))
_MARKERS = dict(zip(METHODS, "ovs^", strict=True))
_OVERLAPPING_DATASETS = {"bitcoin_otc", "bitcoin_alpha"}


def compute_mean_auc(scores: pd.DataFrame) -> pd.DataFrame:
    """[(setting, source, target), method], over the studies that leave alpha at its default."""
    rows = scores[scores["study"] != "alpha"]
    return rows.pivot_table("auc", ["setting", "source", "target"], "method", sort=False)


def write_report(scores: pd.DataFrame, directory: Path) -> None:
    """Write scores.csv, tables.md and the plots to `directory`."""
    write_tables([scores], directory / "scores.csv")
    (directory / "tables.md").write_text(format_tables(scores), encoding="utf-8")
    for (study, setting), rows in scores.groupby(["study", "setting"]):
        plot_study(study, rows, directory / f"{study}-{setting}.png")


def format_tables(scores: pd.DataFrame) -> str:
    """Markdown: the mean AUCs, then a table for each study and setting."""
    lines = [
        "# Transfer: the paper's three studies\n",
        "Test signs reach no feature or model. The blind setting reads no other sign of the target either;",
        "context counts the others in its features. F1 is that of the positive class. `majority` is the",
        "accuracy of always predicting the majority class. A class with too few edges is sampled with",
        "replacement, and `distinct` counts the different source and target edges.\n",
    ]
    if _OVERLAPPING_DATASETS in map(set, zip(scores["source"], scores["target"], strict=True)):
        lines += ["Bitcoin Alpha is nearly a subset of Bitcoin OTC, so those pairs do not test transfer.\n"]
    lines += ["## Mean AUC over the source sizes and negative fractions\n"]
    lines += format_header(["setting", "source", "target", *METHODS])
    for key, row in compute_mean_auc(scores).iterrows():
        lines.append(format_row([*key, *(f"{row[method]:.3f}" for method in METHODS)]))
    for (study, setting), rows in scores.groupby(["study", "setting"], sort=False):
        lines += [f"\n## By {STUDIES[study]}, {setting}\n", *_format_study_table(study, rows)]
    return "\n".join(lines) + "\n"


def _format_study_table(study: str, scores: pd.DataFrame) -> Iterator[str]:
    yield f"Each method's cell is {' / '.join(_METRICS.values())}.\n"
    yield from format_header(["source", "target", STUDIES[study], "distinct", "majority", *METHODS])
    for (source, target, value), rows in scores.groupby(["source", "target", study], sort=False):
        first_row = rows.iloc[0]
        distinct_counts = f"{first_row['distinct_source_rows']} / {first_row['distinct_target_rows']}"
        labels = source, target, f"{value:g}", distinct_counts, f"{first_row['majority_accuracy']:.3f}"
        metrics = (" / ".join(f"{row[metric]:.3f}" for metric in _METRICS) for _, row in rows.iterrows())
        yield format_row([*labels, *metrics])


def plot_study(study: str, scores: pd.DataFrame, path: Path) -> None:
    """Plot one study in one setting: a row for each metric, and a column for each pair of networks."""
    pairs = scores.groupby(["source", "target"], sort=False)
    figure = Figure(figsize=(max(8, 1 + 3.2 * len(pairs)), 8.5), layout="constrained")
    grid = figure.subplots(len(_METRICS), len(pairs), sharex=True, sharey="row", squeeze=False)
    for column, ((source, target), pair_scores) in zip(grid.T, pairs, strict=True):
        column[0].set_title(f"{source} to {target}", fontsize=10, parse_math=False)
        for method, rows in pair_scores.groupby("method", sort=False):
            style = {"color": _COLORS[method], "marker": _MARKERS[method], "markersize": 4}
            for axes, metric in zip(column, _METRICS, strict=True):
                axes.plot(rows[study], rows[metric], label=method, **style)
        column[0].plot(rows[study], rows["majority_accuracy"], ":", color="black", label="majority class")
    for axes, label in zip(grid[:, 0], _METRICS.values(), strict=True):
        axes.set_ylabel(label)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.supxlabel(f"{STUDIES[study]} ({scores['setting'].iloc[0]} setting)")
    figure.savefig(path, dpi=130)
