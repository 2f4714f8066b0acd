"""Test AUC over seeds, with each model's defaults."""

from functools import partial
from types import SimpleNamespace

import numpy as np

import sgl
from benchmarks.common import Table, format_data_label, load_graph
from sgl.models import get_model_class


def run(options: SimpleNamespace, table: Table) -> None:
    evaluate = partial(sgl.evaluate, split=options.split, balance=options.balance)
    graphs = {format_data_label(name): load_graph(name) for name in options.data}
    for model_name in options.models:
        model_class = get_model_class(model_name)
        row = {"AUC ± standard deviation (calibration error)": model_name}
        for name, graph in graphs.items():
            runs = [evaluate(model_class(seed=seed), graph).metrics for seed in range(options.seeds)]
            aucs, errors = ([run[key] for run in runs] for key in ("auc", "calibration_error"))
            std = f" ± {np.std(aucs, ddof=1):.3f}" if len(aucs) > 1 else ""
            row[name] = f"{np.mean(aucs):.3f}{std} ({np.mean(errors):.3f})".replace("0.", ".")
        table.add(row)
