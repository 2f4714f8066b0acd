"""task=features: a table that is safe to train on, or plain counts."""

from collections import Counter

import pandas as pd

from sgl.backends import resolve_device
from sgl.cli.output import print_pairs, print_status, write_output
from sgl.cli.tasks.cluster import ClusterTask
from sgl.cli.tasks.options import ALL_PAIRS, PAIRS_OPTIONS
from sgl.features import iterate_count_tables, iterate_training_tables
from sgl.graph import TEST_SIZE, SignedGraph


class FeaturesTask(ClusterTask):
    test_size: float = TEST_SIZE

    def run(self) -> None:
        if self.uses_dask():
            return self.run_on_dask("pairs", unused=["test_size"])
        if self.pairs is None:
            return self._write_training_table()
        out = self.get_output_path()
        self.reject_options(["test_size"], "with pairs=")
        graph = self._load_graph_and_device()
        pairs = self.load_pairs(graph)
        print_pairs(pairs, graph)
        write_output(iterate_count_tables(graph, pairs, self.device), out)
        if self.pairs == ALL_PAIRS:
            print_status("note", "a row's sign leaks into its node's other rows: for training, omit pairs=")

    def _load_graph_and_device(self) -> SignedGraph:
        graph = self.load_graph()
        self.used_device = resolve_device(self.device, graph.num_edges)
        return graph

    def _write_training_table(self) -> None:
        out, sizes = self.get_output_path(), Counter[str]()
        self.reject_options(PAIRS_OPTIONS, "without pairs=")

        def count_rows(table: pd.DataFrame) -> pd.DataFrame:
            sizes.update(table["split"].value_counts().to_dict())
            return table

        graph, options = self._load_graph_and_device(), self.get_options("seed", "test_size", "device")
        out.parent.mkdir(parents=True, exist_ok=True)
        tables = iterate_training_tables(graph, temporary_directory=str(out.parent), **options)
        write_output(map(count_rows, tables), out)
        print_status("split", f"{sizes['train']:,} out-of-fold train rows; {sizes['test']:,} test rows")
