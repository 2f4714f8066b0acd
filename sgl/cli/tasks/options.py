"""Groups of options that several tasks share, each with the inputs that it names."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from hydra.utils import instantiate

from sgl import models
from sgl.backends import MIN_GPU_EDGES, diagnose_device, resolve_device
from sgl.cli import sweeps
from sgl.cli.output import print_graph, print_status
from sgl.cli.schemas import get_target_class, select_values
from sgl.cli.tasks.base import Task
from sgl.datasets import DATASET_NAMES, DATASETS, GENERATED_DATASET, load_dataset
from sgl.graph import Pairs, SignedGraph
from sgl.io import READ_OPTIONS, read_graph, read_graph_cached, read_pairs
from sgl.utils import SglError, list_entry_names, prefix_options

Values = Sequence[float | str] | None

ALL_PAIRS = "all"
TABLE_OPTIONS = ("header", "columns", "encoding", "sheet")
PAIRS_OPTIONS = ("pairs", *(f"pairs_{name}" for name in TABLE_OPTIONS))


class GraphTask(Task):
    """A task that reads `data=`. A read option that is None is inferred from the file."""

    data: str | None = GENERATED_DATASET
    seed: int = 0
    device: str = "auto"
    directed: bool | None = None
    bipartite: bool | None = None
    matrix: bool | None = None
    zero: str | None = None
    header: bool | None = None
    columns: Values = None
    encoding: str | None = None
    sheet: str | None = None
    positive: Values = None
    negative: Values = None
    dayfirst: bool | None = None

    used_device = ""
    """The resolved device, once a task that chooses it by size knows it. Unannotated, it is no option."""

    @property
    def data_name(self) -> str:
        return GENERATED_DATASET if self.data is None else self.data

    def build_record(self) -> dict[str, Any]:
        record = {"data": self.data_name, "data_sha256": self.checksums.get("data"), "seed": self.seed}
        return record | super().build_record() | {"device": self.used_device or resolve_device(self.device)}

    def load_graph(self, name: str | None = None, option: str = "data") -> SignedGraph:
        """Load the dataset or file `name`, by default `data=`. Another `option` has prefixed read options."""
        label, name = (option, self.data_name) if name is None else (f"{option}={name}", name)
        prefix = "" if option == "data" else f"{option}_"
        options = {} if prefix and name in DATASET_NAMES else self.get_options(*READ_OPTIONS, prefix=prefix)
        with prefix_options(prefix, READ_OPTIONS):
            if name in DATASET_NAMES:
                graph = load_dataset(name, progress=sys.stderr.isatty(), **options)
            elif name.isidentifier() and not Path(name).exists():
                raise SglError(f"{option}={name} is no file and no known dataset: {', '.join(DATASET_NAMES)}")
            elif directory := sweeps.get_shared_directory():
                graph = read_graph_cached(name, options, directory, checksum=self.hash_input(name))
            else:
                graph = read_graph(name, **options)
        if name == GENERATED_DATASET:
            edges = np.stack([graph.source, graph.target, graph.sign])
            self.checksums[label] = hashlib.sha256(edges.data).hexdigest()
        else:
            self.checksums[label] = DATASETS[name].sha256 if name in DATASETS else self.hash_input(name)
        print_graph(name, graph)
        may_use_gpu = (
            self.device == "auto" and graph.num_edges >= MIN_GPU_EDGES and shutil.which("nvidia-smi")
        )
        if may_use_gpu and not prefix and (reason := diagnose_device("cuda")):
            print_status("note", f"running on the CPU: {reason}")
        return graph

    def read_table[Result](self, reader: Callable[..., Result], option: str, *arguments: Any) -> Result:
        """Call `reader` on the file that `option` names, with the read options OPTION_header and so on."""
        path, prefix = getattr(self, option), f"{option}_"
        with prefix_options(prefix, TABLE_OPTIONS):
            table = reader(path, *arguments, **self.get_options(*TABLE_OPTIONS, prefix=prefix))
        self.checksums[option] = self.hash_input(path)
        return table


class PairsTask(GraphTask):
    pairs: str | None = None
    pairs_header: bool | None = None
    pairs_columns: Values = None
    pairs_encoding: str | None = None
    pairs_sheet: str | None = None

    def load_pairs(self, graph: SignedGraph) -> Pairs:
        """The pairs that `pairs=` names or, without it, the rows of `graph` whose sign is blank."""
        if self.pairs is not None:
            return graph.edges if self.pairs == ALL_PAIRS else self.read_table(read_pairs, "pairs", graph)
        self.reject_options(PAIRS_OPTIONS, "without pairs=")
        pairs = graph.edges[graph.sign == 0] if graph.blank_rows is None else graph.blank_rows
        if len(pairs) == 0:
            raise SglError("no row has a blank sign to predict: set pairs=FILE or pairs=all")
        return pairs


class ModelTask(GraphTask):
    model: dict[str, Any]

    def build_model(self, task: str, **parameters: Any) -> Any:
        """Instantiate `model=` with `parameters`. `task` is the registry tag of the models that apply."""
        model_class, options = get_target_class(self.config.model), select_values(self.config.model)
        name, _ = options.pop("name", options["_target_"]), options.pop("task", None)
        if not issubclass(model_class, models.get_base_class(task)):
            raise SglError(f"model={name} is not one of: {', '.join(models.list_model_names(task))}")
        if name != model_class.name and {name, model_class.name} <= set(models.list_model_names()):
            raise SglError(f"model.name={name} does not select a model: set model={name}")
        return instantiate({"seed": self.seed, "device": self.device} | parameters | options, _convert_="all")


class ExperimentTask(GraphTask):
    data: str | None = None

    def get_results_directory(self) -> Path:
        """The directory for the tables and plots: `out=`, or else one in the run directory."""
        out = self.run_directory / "results" if self.out is None else self.get_output_path(is_table=False)
        if list_entry_names(out) != set():
            raise SglError(f"out={out} exists: choose a new or empty directory")
        return out
