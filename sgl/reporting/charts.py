"""The report's SVG charts. They contain no user-supplied text: the page provides their legend."""

import io
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sgl.evaluation import EMBEDDEDNESS_BINS, FALSE_POSITIVE_RATES, RECALLS
from sgl.reporting.comparisons import Series

ColoredSeries = list[tuple[Series, str]]

_GRAY = "#8a929c"
_MIN_BIN_EDGE_COUNT = 20
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sgl",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GRAY,
    "axes.labelcolor": "#39414b",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecef",
    "xtick.color": "#5a636e",
    "ytick.color": "#5a636e",
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
}


def render_charts(colored_series: ColoredSeries) -> dict[str, str]:
    """Each chart's data URI, by title. The first series is drawn on top."""
    with_curves = [item for item in colored_series if all(run.curves for run in item[0].runs)]
    charts = (
        ("AUC against time", _plot_auc_against_time, colored_series),
        ("Accuracy by embeddedness", _plot_accuracy_by_embeddedness, colored_series),
        ("ROC", _plot_roc, with_curves),
        ("Precision and recall of negative links", _plot_precision_recall, with_curves),
        ("Calibration", _plot_calibration, with_curves),
    )
    return {title: _render_chart(plot, series[::-1]) for title, plot, series in charts if series}


def _render_chart(plot: Callable[[Axes, ColoredSeries], None], colored_series: ColoredSeries) -> str:
    with rc_context(_STYLE):
        figure, svg = Figure((3.6, 2.8)), io.BytesIO()
        plot(figure.add_axes((0.17, 0.17, 0.79, 0.79)), colored_series)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()


def _plot_auc_against_time(axes: Axes, colored_series: ColoredSeries) -> None:
    for series, color in colored_series:
        axes.plot(series.get_values("seconds"), series.get_values("auc"), "o", c=color, alpha=0.35, mew=0)
        axes.plot(series.compute_mean("seconds"), series.compute_mean("auc"), "o", c=color, ms=8, mec="white")
    axes.set(xscale="log", xlabel="seconds to fit and predict", ylabel="test AUC")
    axes.margins(0.12)
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.6, high * 1.6)
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def _plot_accuracy_by_embeddedness(axes: Axes, colored_series: ColoredSeries) -> None:
    labels = list(EMBEDDEDNESS_BINS)
    for series, color in colored_series:
        rows = [[run.by_embeddedness.get(label, (0, 0)) for label in labels] for run in series.runs]
        edge_count, accuracy = np.array(rows).T
        total = edge_count.sum(axis=1)
        axes.plot(labels, (edge_count * accuracy).sum(axis=1) / np.where(total, total, np.nan), "o-", c=color)
    axes.set(xlabel="common neighbors of the endpoints", ylabel="accuracy", xlim=(-0.3, 3.3))


def _plot_mean_and_range(axes: Axes, colored_series: ColoredSeries, grid: np.ndarray, curve: str) -> None:
    for series, color in colored_series:
        points = np.array([run.curves[curve] for run in series.runs])
        axes.fill_between(grid, points.min(axis=0), points.max(axis=0), color=color, alpha=0.18, lw=0)
        axes.plot(grid, points.mean(axis=0), c=color)


def _set_unit_axes(axes: Axes, xlabel: str, ylabel: str, diagonal: bool = True) -> None:
    if diagonal:
        axes.plot([0, 1], [0, 1], "--", c=_GRAY, lw=0.8, zorder=1)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.01, 1.01), ylim=(0, 1.02))


def _plot_roc(axes: Axes, colored_series: ColoredSeries) -> None:
    _plot_mean_and_range(axes, colored_series, FALSE_POSITIVE_RATES, "roc")
    _set_unit_axes(axes, "false-positive rate", "true-positive rate")


def _plot_precision_recall(axes: Axes, colored_series: ColoredSeries) -> None:
    _plot_mean_and_range(axes, colored_series, RECALLS, "precision_negative")
    _set_unit_axes(axes, "recall", "precision", diagonal=False)


def _plot_calibration(axes: Axes, colored_series: ColoredSeries) -> None:
    names = ("bin_edges", "bin_positive", "bin_expected")
    for series, color in colored_series:
        totals = np.sum([[run.curves[name] for name in names] for run in series.runs], axis=0)
        edge_count, positive_count, expected_count = totals[:, totals[0] >= _MIN_BIN_EDGE_COUNT]
        axes.plot(expected_count / edge_count, positive_count / edge_count, "o-", c=color)
    _set_unit_axes(axes, "predicted P(positive)", "fraction of positive edges")
