"""task=report: one page and one table from any set of run directories."""

from typing import Any

import yaml

from sgl.cli.output import print_status, write_output
from sgl.cli.tasks.base import Task, TaskSettings
from sgl.reporting import PublishedScores, build_summary_table, compare_runs, read_runs, render_page
from sgl.utils import SglError, atomic_write, expand_path, get_resource_directory

_MAX_PRINTED_SKIPS = 5


class ReportSettings(TaskSettings):
    published: dict[str, Any]


class ReportTask(Task):
    task: ReportSettings
    runs: str | list[str] | None = None

    def run(self) -> None:
        page = expand_path(self.out or "")
        if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
            raise SglError("task=report needs a page to write, such as out=report.html")
        directories = [*map(expand_path, self.split_paths(self.runs, "directories, as in runs=multirun"))]
        for directory in directories:
            if not directory.is_dir():
                raise SglError(f"runs={directory} is not a directory")
        runs, skipped = read_runs(directories)
        comparisons = compare_runs(runs, self._read_published_scores())
        table, csv = build_summary_table(comparisons), page.with_suffix(".csv")
        if csv.exists():  # the user named the page, and not this file
            with csv.open("rb") as stream:
                if not stream.read(64).startswith(",".join(table.columns[:4]).encode()):
                    raise SglError(f"the report would overwrite the unrelated {csv}: choose another out=")
        print_status("runs", f"{len(runs):,} evaluations, in {len(comparisons):,} comparisons")
        for directory, reason in skipped[:_MAX_PRINTED_SKIPS]:
            print_status("skipped", f"{directory}: {reason}")
        if len(skipped) > _MAX_PRINTED_SKIPS:
            print_status("", f"and {len(skipped) - _MAX_PRINTED_SKIPS:,} more, which the page lists")
        with atomic_write(page) as temporary_path:
            temporary_path.write_text(render_page(comparisons, skipped), "utf-8", "backslashreplace")
            write_output([table], csv)
        print_status("wrote", str(page))

    def _read_published_scores(self) -> PublishedScores:
        path = get_resource_directory("conf") / "experiment" / "dbn_paper.yaml"
        tables = yaml.safe_load(path.read_bytes())["task"]["published"]
        return {
            model: {dataset: metrics[-1] for dataset, metrics in tables[table][row].items()}
            for model, (table, row) in self.task.published.items()
        }
