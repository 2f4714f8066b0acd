"""task=predict: the signs of queried pairs, or of the rows whose sign is blank."""

from collections import Counter

import numpy as np
import pandas as pd

from sgl.cli.output import print_pairs, print_signs, print_status, write_output
from sgl.cli.tasks.cluster import ClusterTask
from sgl.cli.tasks.fit import FitTask
from sgl.features import PAIR_CHUNK_SIZE
from sgl.graph import SignedGraph
from sgl.io import READ_OPTIONS
from sgl.models import SignModel, load_model
from sgl.utils import iterate_chunks

_EXPLANATION_CHUNK_SIZE = 2**19


class PredictTask(ClusterTask, FitTask):
    data: str | None = None
    """None is the graph of `checkpoint` or, without one, the generated graph."""
    checkpoint: str | None = None
    explain: bool = False

    def run(self) -> None:
        if self.uses_dask():
            return self.run_on_dask("checkpoint", unused=["explain", "split", "steps", "model"])
        out, counts = self.get_output_path(), Counter[str]()
        if self.checkpoint is None:
            model, graph = self.build_model("sign", split=self.split, steps=self.steps), self.load_graph()
        else:
            model, graph = self._load_checkpoint(self.checkpoint)
        pairs = self.load_pairs(graph)  # before the fit, so that invalid input fails early
        if self.explain:
            model.validate_explainable()
        if self.checkpoint is None:
            self.fit_model(model, graph)
        print_pairs(pairs, graph)

        def predict_chunk(rows: slice) -> pd.DataFrame:
            table = (model.explain if self.explain else model.predict_table)(pairs[rows], graph)
            sign, known = table["sign"].to_numpy(), graph.get_signs(*graph.locate_pairs(pairs[rows]))
            masks = {"positive": sign > 0, "negative": sign < 0, "known": known, "differing": known == -sign}
            counts.update({name: np.count_nonzero(mask) for name, mask in masks.items()})
            return table

        chunk_size = _EXPLANATION_CHUNK_SIZE if self.explain else PAIR_CHUNK_SIZE
        write_output(map(predict_chunk, iterate_chunks(len(pairs), chunk_size, "Writing predictions")), out)
        known, differing = counts["known"], counts["differing"]
        if known:
            print_status("", f"{known:,} have a sign already; predicted without it, {differing:,} differ")
        print_signs(counts["positive"], counts["negative"])

    def _load_checkpoint(self, path: str) -> tuple[SignModel, SignedGraph]:
        self.reject_options(["split", "steps", "model", "seed"], "to a saved model, which is not refitted")
        model = load_model(path, self.device)
        self.checksums["checkpoint"], self.used_device = self.hash_input(path), model.device_
        print_status("model", f"{model.name} on {model.device_}, fitted on {model.graph_.format_summary()}")
        if self.data is None:
            self.reject_options(READ_OPTIONS, "without data=")
            return model, model.graph_
        if self.directed is None and not model.graph_.directed:
            self.directed = False
        if self.bipartite is None and model.graph_.bipartite:
            self.bipartite = True
        return model, self.load_graph()
