"""task=evaluate: how well a model predicts held-out signs."""

from typing import Any

from sgl.cli.output import format_metric, print_status, write_output
from sgl.cli.schemas import build_schema, select_values
from sgl.cli.tasks.options import ModelTask
from sgl.evaluation import evaluate
from sgl.reporting import METRICS_FILE
from sgl.utils import SglError

_DEFAULTS = evaluate.__kwdefaults__ or {}
_CLASS_METRICS = {"precision": "precision", "recall": "recall", "F1": "f1", "AP": "average_precision"}


class EvaluateTask(ModelTask):
    split: str | None = None
    """None is "random" and, if the data has times, "time" too."""
    test_size: float = _DEFAULTS["test_size"]
    steps: int | None = None
    keep_structure: bool = _DEFAULTS["keep_structure"]
    balance: bool = _DEFAULTS["balance"]

    def run(self) -> float | None:
        out = None if self.out is None else self.get_output_path()
        model, graph = self.build_model("sign"), self.load_graph()
        adds_replay = graph.time is not None and self.split is None
        protocol = self.get_options("split", "test_size", "balance")
        steps = None if adds_replay else self.steps
        result = evaluate(model, graph, steps=steps, keep_structure=self.keep_structure, **protocol)
        metrics, device = result.metrics, result.model.device_
        self.used_device = device
        print_status("model", f"{model.name} on {device}, seed {self.seed}")
        _print_scores(metrics)
        _print_details(metrics)
        if adds_replay:  # a random split overestimates AUC on future edges
            try:
                time_metrics = evaluate(model, graph, split="time", steps=self.steps, **protocol).metrics
            except SglError as error:
                print_status("future", f"not measured: {error}")
            else:
                _print_scores(time_metrics)
                metrics |= {"time_auc": time_metrics["auc"], "time": time_metrics}
        defaults = select_values(build_schema(type(model)))
        explicit = [
            name
            for name, value in select_values(self.config.model).items()
            if name in model.get_params()
            and (f"model.{name}" in self.overrides or value != defaults.get(name))
        ]
        parameters = result.model.get_params() | {"device": device}
        record = {"model": model.name, "parameters": parameters, "explicit_parameters": explicit}
        self.write_record(METRICS_FILE, **record, **metrics)
        print_status("wrote", str(self.run_directory / METRICS_FILE))
        if out:
            write_output([result.predictions], out)
        return metrics["val_auc"]


def _print_scores(metrics: dict[str, Any]) -> None:
    edges = f"{metrics['test_edges']:,} edges"
    if metrics["split"] == "time":
        print_status("future", f"the last {edges}, replayed in {metrics['steps']} steps")
    else:
        print_status("test", f"{edges} held out at random")
    names = "auc", "macro_f1", "accuracy", "majority_accuracy", "calibration_error"
    template = "AUC {}   macro-F1 {}   accuracy {} (majority {})   calibration error {}"
    print_status("", template.format(*(format_metric(metrics[name]) for name in names)))


def _print_details(metrics: dict[str, Any]) -> None:
    for sign in ("negative", "positive"):
        texts = [f"{name} {format_metric(metrics[f'{key}_{sign}'])}" for name, key in _CLASS_METRICS.items()]
        print_status("", f"{sign}: " + "   ".join(texts))
    for label, key in (("common nodes", "by_embeddedness"), ("endpoints seen", "by_seen_ends")):
        groups = [(name, group["auc"], group["edges"]) for name, group in metrics[key].items()]
        texts = [f"{name}: {format_metric(auc)} ({count:,})" for name, auc, count in groups if count]
        print_status("", f"AUC by {label}   " + "   ".join(texts))
    timing = f"fit {metrics['fit_seconds']:.1f} s, predict {metrics['predict_seconds']:.1f} s"
    print_status("", f"validation AUC {format_metric(metrics['val_auc'])}; {timing}")
