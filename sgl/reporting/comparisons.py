"""Grouping runs into comparisons. Only runs that differ in nothing but their seed are averaged."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sgl.datasets import DATASETS
from sgl.reporting.runs import Run

PublishedScores = Mapping[str, Mapping[str, float]]  # AUC by model and dataset


@dataclass(frozen=True)
class Series:
    """The runs of one model configuration, one for each seed."""

    label: str
    runs: list[Run]
    published_auc: float | None

    def get_values(self, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs]

    def compute_mean(self, metric: str) -> float:
        return float(np.mean(self.get_values(metric)))

    def compute_std(self, metric: str) -> float:
        return float(np.std(self.get_values(metric), ddof=1)) if len(self.runs) > 1 else np.nan


@dataclass(frozen=True)
class Comparison:
    """The series of one dataset and protocol, in descending order of mean AUC."""

    data: str
    protocol: str
    series: list[Series]


def compare_runs(runs: list[Run], published: PublishedScores) -> list[Comparison]:
    """Group `runs`. A series is labeled with the parameters that vary or that the user set in any run."""
    names = {run.checksum: run.data for run in runs if run.checksum}
    names |= {dataset.sha256: name for name, dataset in DATASETS.items() if dataset.sha256 in names}
    distinct_values = defaultdict(set)
    for run in runs:
        for name, value in run.parameters.items():
            distinct_values[run.model, name].add(value)
    labeled = {key for key, values in distinct_values.items() if len(values) > 1}
    labeled |= {(run.model, name) for run in runs for name in run.explicit_parameters}
    groups: dict[tuple[str, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: run.seed):
        data = names.get(run.checksum, run.data)
        if list(names.values()).count(data) > 1:  # one path, whose content changed between runs
            data = f"{data} ({run.checksum[:8]})"
        options = (f"{key}={value}" for key, value in run.parameters.items() if (run.model, key) in labeled)
        groups[data, run.protocol][" ".join([run.model, *options])].append(run)
    comparisons = []
    for (data, protocol), runs_by_label in groups.items():
        aucs = published if protocol in ("random 20%", "random 20%, balanced") else {}
        series = [
            Series(label, group, aucs.get(group[0].model, {}).get(data))
            for label, group in runs_by_label.items()
        ]
        series.sort(key=lambda item: -item.compute_mean("auc"))
        comparisons.append(Comparison(data, protocol, series))
    return sorted(comparisons, key=_get_sort_key)


def _get_sort_key(comparison: Comparison) -> tuple[bool, int, str, str]:
    protocol, first_run = comparison.protocol, comparison.series[0].runs[0]
    return protocol.startswith("latest"), first_run.test_edge_count, comparison.data, protocol


def build_summary_table(comparisons: list[Comparison]) -> pd.DataFrame:
    """One row for each series, with the mean and the sample standard deviation of each metric."""
    rows = []
    for comparison in comparisons:
        for series in comparison.series:
            row: dict[str, Any] = {"data": comparison.data, "protocol": comparison.protocol}
            seeds = [str(run.seed) for run in series.runs]
            row |= {"model": series.label, "runs": len(seeds), "seeds": " ".join(seeds)}
            for name in series.runs[0].metrics:
                row |= {f"{name}_mean": series.compute_mean(name), f"{name}_std": series.compute_std(name)}
            row |= {"published_auc": series.published_auc or np.nan, "data_sha256": series.runs[0].checksum}
            rows.append(row)
    return pd.DataFrame(rows)
