"""The negative-link experiments as tables and plots."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from sgl.io import write_tables
from sgl.reporting import format_header, format_row

_TITLES = {
    "comparison": "The models and the baselines",
    "features": "Feature groups",
    "Cn": "The cost of negative samples, Cn",
    "weight": "The reliability weight",
    "Cb": "The balance term, Cb",
    "samples": "The sample set",
}
_COLORS = ["#0072b2", "#8ec6e6", "#d55e00", "#f0b48a"]


def compute_mean_scores(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.drop(columns="seed").groupby(["pairs", "study", "lexicon", "setting"], sort=False).mean()


def write_report(scores: pd.DataFrame, directory: Path) -> None:
    """Write scores.csv, tables.md and one plot for each test set to `directory`."""
    write_tables([scores], directory / "scores.csv")
    (directory / "tables.md").write_text(format_tables(scores), encoding="utf-8")
    for pairs in scores["pairs"].unique():
        plot_studies(scores, pairs, directory / f"{pairs.replace(' ', '-')}.png")


def format_tables(scores: pd.DataFrame) -> str:
    caption = f"Means over {scores['seed'].nunique()} seeds, for the negative class."
    lines = ["# Negative links: the paper's studies\n", caption]
    for (pairs, study), rows in compute_mean_scores(scores).groupby(level=["pairs", "study"], sort=False):
        lines += [f"\n## {_TITLES[study]} ({pairs})\n", *format_header(["lexicon", "setting", *rows.columns])]
        for key, metrics in rows.iterrows():
            lines.append(format_row([*key[2:], *(f"{value:.3f}" for value in metrics)]))
    return "\n".join(lines) + "\n"


def plot_studies(scores: pd.DataFrame, pairs: str, path: Path) -> None:
    figure = Figure(figsize=(15, 10), layout="constrained")
    studies = compute_mean_scores(scores).xs(pairs)
    for axes, (study, title) in zip(figure.subplots(3, 2).flat, _TITLES.items(), strict=True):
        by_lexicon = studies.xs(study)[["average precision", "F1"]].groupby(level=0, sort=False)
        wide = pd.concat({lexicon: rows.droplevel(0) for lexicon, rows in by_lexicon}, axis=1)
        if study in ("Cn", "Cb"):
            wide.plot(ax=axes, marker="o", color=_COLORS, legend=False, ylim=(0, 1), xlabel=study)
        else:
            wide.plot.barh(ax=axes, color=_COLORS, legend=False, xlim=(0, 1), width=0.8, ylabel="")
            axes.invert_yaxis()
        axes.set_title(title)
    handles = figure.axes[0].get_legend_handles_labels()[0]
    names = [f"{metric}, {lexicon}".replace("$", r"\$") for lexicon, metric in wide.columns]
    figure.legend(handles, names, loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)
