"""The HTML report: one self-contained page, with no scripts and no external resources."""

import math
from collections import Counter
from importlib.resources import files
from typing import Any

import jinja2

from sgl import __version__
from sgl.reporting.charts import render_charts
from sgl.reporting.comparisons import Comparison
from sgl.reporting.runs import SkippedRuns

# The Okabe-Ito palette, which is distinguishable with color vision deficiency.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")


def render_page(comparisons: list[Comparison], skipped_runs: SkippedRuns) -> str:
    # Models are ordered by Borda count, in the overview table and in the assignment of colors.
    borda_counts: Counter[str] = Counter()
    for comparison in comparisons:
        for rank, series in enumerate(comparison.series):
            borda_counts[series.label] += len(comparison.series) - rank
    labels = [label for label, _ in borda_counts.most_common()]
    runs = [run for comparison in comparisons for series in comparison.series for run in series.runs]
    jinja = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    jinja.filters["format_metric"] = _format_metric
    return jinja.from_string(files("sgl.reporting").joinpath("report.html").read_text("utf-8")).render(
        sections=[_build_section(comparison, labels) for comparison in comparisons],
        labels=labels if len(labels) <= len(_COLORS) else [],
        colors=dict(zip(labels, _COLORS, strict=False)),
        run_count=len({run.directory for run in runs}),
        datasets={comparison.data: comparison.series[0].runs[0].checksum for comparison in comparisons},
        models={run.model for run in runs},
        seeds=sorted({run.seed for run in runs}),
        environments=sorted({run.environment for run in runs}),
        skipped_runs=skipped_runs,
        version=__version__,
    )


def _build_section(comparison: Comparison, labels: list[str]) -> dict[str, Any]:
    by_label = {series.label: series for series in comparison.series}
    if len(labels) > len(_COLORS):  # plot only the series with the highest validation AUC
        labels = sorted(by_label, key=lambda label: -by_label[label].compute_mean("val_auc"))
    colors = dict(zip(labels, _COLORS, strict=False))
    return {
        "comparison": comparison,
        "by_label": by_label,
        "colors": colors,
        "charts": render_charts([(by_label[label], colors[label]) for label in by_label if label in colors]),
        "has_published": any(series.published_auc for series in comparison.series),
    }


def _format_metric(value: float | None, digits: int = 4) -> str:
    return "\u2013" if value is None or math.isnan(value) else f"{value:.{digits}f}"
