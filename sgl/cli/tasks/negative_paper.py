"""experiment=negative_paper: the negative-link paper's studies, on a signed network with text."""

import pandas as pd

from sgl.cli.output import print_graph, print_status
from sgl.cli.tasks.base import TaskSettings
from sgl.cli.tasks.options import ExperimentTask
from sgl.datasets import DATASETS, fetch_dataset, generate_forum
from sgl.experiments.negative.report import compute_mean_scores, write_report
from sgl.experiments.negative.runs import remove_words, run_experiments
from sgl.io import read_interactions
from sgl.utils import SglError, atomic_write, validate_integer

_VOTE_WORDS = ("support", "oppos")  # nearly nine in ten comments of wiki-RfA state their vote


class NegativePaperSettings(TaskSettings):
    lexicons: tuple[str, ...] = ("sentiwordnet", "vader")
    seeds: int = 1
    distractors: int = 10
    remove_words: tuple[str, ...] | None = None


class NegativePaperTask(ExperimentTask):
    task: NegativePaperSettings
    interactions: str | None = None

    def run(self) -> None:
        out, task = self.get_results_directory(), self.task
        validate_integer("task.seeds", task.seeds)
        if not task.lexicons:
            raise SglError("task.lexicons must not be empty")
        if self.data is None:
            _, interactions, graph = generate_forum()
            print_graph("generated forum", graph)
        else:
            graph = self.load_graph()
            path = self.interactions or (fetch_dataset(self.data) if self.data in DATASETS else self.data)
            interactions = read_interactions(path, graph, **self.get_options("encoding", "header"))
        if "text" not in interactions:
            raise SglError(f"data={self.data} has no text column: add one, or set interactions=comments.csv")
        default_prefixes = _VOTE_WORDS if "wiki_rfa" in self.data_name.lower().replace("-", "_") else ()
        if prefixes := list(default_prefixes if task.remove_words is None else task.remove_words):
            print_status("text", f"removed the words that start with {' or '.join(prefixes)}")
        interactions = remove_words(interactions, prefixes)
        scores = pd.concat(
            run_experiments(graph, interactions, lexicon, task.distractors, self.seed + offset, self.device)
            for lexicon in task.lexicons
            for offset in range(task.seeds)
        )
        with atomic_write(out) as directory:
            write_report(scores, directory)
        comparison = compute_mean_scores(scores).xs("rated").xs("comparison")[["average precision", "F1"]]
        for (lexicon, model), precision, f1 in comparison.itertuples():
            print_status("", f"average precision {precision:.3f}   F1 {f1:.3f}   {model}, {lexicon}")
        print_status("wrote", f"tables.md, scores.csv and the plots to {out}")
