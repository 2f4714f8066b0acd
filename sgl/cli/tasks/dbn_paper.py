"""experiment=dbn_paper: the deep belief network paper's tables and plots."""

from typing import Any

from sgl.cli.output import format_metric, print_status
from sgl.cli.tasks.base import TaskSettings
from sgl.cli.tasks.options import ExperimentTask
from sgl.experiments.dbn.report import write_report
from sgl.experiments.dbn.runs import MAIN_METHODS, run_experiments
from sgl.utils import SglError, atomic_write, validate_choice


class DBNPaperSettings(TaskSettings):
    datasets: tuple[str, ...] = ("wiki_elec", "epinions", "slashdot")
    scopes: tuple[str, ...] = ("sample", "full")
    published: dict[int, Any]


class DBNPaperTask(ExperimentTask):
    task: DBNPaperSettings

    def run(self) -> None:
        out, scopes = self.get_results_directory(), self.task.scopes
        names = self.task.datasets if self.data is None else [self.data]
        if not (names and scopes):
            raise SglError("task.datasets and task.scopes must not be empty")
        for scope in scopes:
            validate_choice("task.scopes", scope, DBNPaperSettings.scopes)
        graphs = {name: self.load_graph(name) for name in names}
        results = {scope: run_experiments(graphs, scope, self.seed, self.device) for scope in scopes}
        with atomic_write(out) as directory:
            write_report(results, graphs, self.task.published, directory)
        for scope, result in results.items():
            print_status(scope, f"AUC on {' / '.join(graphs)}")
            scores = result.scores.query("train == test and not leak")
            for method in MAIN_METHODS:
                aucs = scores["auc"][scores["method"] == method]
                print_status("", f"{' / '.join(map(format_metric, aucs))}  {method}")
        print_status("wrote", f"tables.md, scores.csv and the plots to {out}")
