"""experiment=transfer_paper: the transfer paper's three studies, as tables and plots."""

import math
from typing import Any

import pandas as pd

from sgl.cli.output import format_metric, print_status
from sgl.cli.tasks.base import TaskSettings
from sgl.cli.tasks.options import ExperimentTask
from sgl.experiments.transfer.report import STUDIES, compute_mean_auc, write_report
from sgl.experiments.transfer.runs import METHODS, iterate_conditions, run_studies
from sgl.transfer import SETTINGS
from sgl.utils import SglError, atomic_write, validate_choice, validate_integer, validate_number


class TransferPaperSettings(TaskSettings):
    pairs: tuple[Any, ...]
    settings: tuple[str, ...] = SETTINGS
    target_rows: int = 3000
    source_rows: tuple[int, ...] = (3500, 5500, 7500, 9500)
    negative_share: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    alpha: tuple[float, ...] = (0.1, 0.3, 0.5, 1.0, 1.5, 2.0, 2.5)

    def __post_init__(self) -> None:
        for name in ("pairs", "settings", *STUDIES):
            values = getattr(self, name)
            if not values or len(set(map(str, values))) < len(values):
                raise SglError(f"task.{name}={values} must be a list, in square brackets, with no repeats")
        if not all(isinstance(pair, list) and len(pair) == 3 for pair in self.pairs):
            raise SglError("task.pairs must list [source,target,rows], as in [[epinions,slashdot,6500]]")
        if len({str(pair[:2]) for pair in self.pairs}) < len(self.pairs):
            raise SglError("task.pairs names a source and a target twice")
        for setting in self.settings:
            validate_choice("task.settings", setting, SETTINGS)
        for row_count in (self.target_rows, *self.source_rows, *(pair[2] for pair in self.pairs)):
            validate_integer("rows", row_count, minimum=2, maximum=10**7)
        for name, maximum in (("negative_share", 1), ("alpha", math.inf)):
            for value in getattr(self, name):
                validate_number(f"task.{name}", value, 0, maximum)


class TransferPaperTask(ExperimentTask):
    task: TransferPaperSettings

    def run(self) -> None:
        self.reject_options(["data"], "to this experiment, whose networks are task.pairs")
        out, task = self.get_results_directory(), self.task
        pairs = [(str(source), str(target), row_count) for source, target, row_count in task.pairs]
        graphs = {name: self.load_graph(name) for name in dict.fromkeys(n for p in pairs for n in p[:2])}
        studies, tables = {study: getattr(task, study) for study in STUDIES}, []
        for setting in task.settings:
            print_status(setting, f"mean AUC of {' / '.join(METHODS)}")
            for source, target, row_count in pairs:
                grid = list(iterate_conditions(studies, row_count, task.target_rows))
                scores = run_studies(graphs[source], graphs[target], setting, grid, self.seed, self.device)
                tables.append(scores.assign(source=source, target=target))
                aucs = compute_mean_auc(tables[-1]).iloc[0][list(METHODS)]
                print_status("", f"{' / '.join(map(format_metric, aucs))}  {source} to {target}")
        with atomic_write(out) as directory:
            write_report(pd.concat(tables, ignore_index=True), directory)
        print_status("wrote", f"tables.md, scores.csv and the plots to {out}")
