"""task=negative: unobserved negative links, from positive links and interactions."""

from functools import partial

import numpy as np
import pandas as pd

from sgl.cli.output import print_graph, print_pairs, print_status, write_output
from sgl.cli.tasks.options import ALL_PAIRS, TABLE_OPTIONS, ModelTask, PairsTask, Values
from sgl.datasets import generate_forum
from sgl.graph import SignedGraph
from sgl.io import READ_OPTIONS, read_content, read_interactions
from sgl.negative import MIN_LINKED_PAIRS, Forum, add_negative_edges
from sgl.utils import SglError, is_same_path


class NegativeTask(PairsTask, ModelTask):
    data: str | None = None
    """With neither `data` nor `interactions`, the task uses a generated forum."""
    interactions: str | None = None
    interactions_header: bool | None = None
    interactions_columns: Values = None
    interactions_encoding: str | None = None
    interactions_sheet: str | None = None
    content: str | None = None
    content_header: bool | None = None
    content_columns: Values = None
    content_encoding: str | None = None
    content_sheet: str | None = None

    def run(self) -> None:
        out, finder = self.get_output_path(), self.build_model("negative")
        graph, interactions, content = self._load_inputs()
        if ignored_count := np.sum(graph.sign <= 0) * (graph.sign > 0).any() or np.sum(graph.sign < 0):
            print_status("", f"its {ignored_count:,} edges that are not positive are not read")
        forum, pairs = finder.build_forum(graph, interactions, content), None
        _print_forum(forum, interactions)
        if self.pairs is not None:
            full_graph = add_negative_edges(forum, ~forum.linked)
            pairs = forum.candidates if self.pairs == ALL_PAIRS else self.load_pairs(full_graph)
            print_pairs(pairs, full_graph)
        table = finder.fit_forum(forum).predict_table(pairs)
        summary = f"{table['negative'].sum():,} pairs score above {finder.threshold_:.2f}"
        self.used_device = finder.device_
        print_status("model", f"{finder.name} on {finder.device_}: {summary}")
        write_output([table], out)

    def _load_inputs(self) -> tuple[SignedGraph, pd.DataFrame, pd.DataFrame | None]:
        if self.data is None and self.interactions is None:
            options = [f"{file}_{name}" for file in ("interactions", "content") for name in TABLE_OPTIONS]
            self.reject_options([*READ_OPTIONS, "content", *options], "to the generated forum")
            graph, interactions, _ = generate_forum()
            print_graph("generated forum", graph)
            return graph, interactions, None
        if self.data is None or self.interactions is None:
            raise SglError("task=negative needs both files, as in data=friends.csv interactions=comments.csv")
        graph = self.load_graph()
        content = None if self.content is None else self.read_table(read_content, "content", graph)
        reader = partial(read_interactions, about_content=content is not None)
        interactions = self.read_table(reader, "interactions", graph)
        if "text" in interactions and is_same_path(self.data, self.interactions):
            interactions = interactions.drop(columns="opinion", errors="ignore")  # the signs to predict
        return graph, interactions, content


def _print_forum(forum: Forum, interactions: pd.DataFrame) -> None:
    columns = " and ".join(name for name in ("text", "opinion") if name in interactions)
    count, graph = len(forum.polarity), forum.interaction_graph
    negative = f"{np.sum(forum.polarity < 0):,} negative; dropped {len(interactions) - count:,} self-loops"
    print_status("comments", f"{count:,} with {columns}, {negative}")
    print_status("", f"{graph.num_edges:,} pairs interacted, {len(forum.candidates):,} of them with no link")
    print_status("", f"{np.mean(forum.links.degree[graph.degree > 0] > 0):.0%} of their users have a link")
    if forum.linked.sum() < MIN_LINKED_PAIRS:
        print_status("note", "too few linked pairs interacted to estimate their tone: expect more errors")
