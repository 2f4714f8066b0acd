"""task=fit: train on every signed edge, and save the model."""

from time import perf_counter

from sgl.cli.output import format_metric, print_status
from sgl.cli.tasks.options import ModelTask
from sgl.evaluation import compute_auc
from sgl.graph import SignedGraph
from sgl.models import SignModel, validate_destination


class FitTask(ModelTask):
    split: str = SignModel.split
    steps: int | None = None

    def run(self) -> None:
        out = self.get_output_path(is_table=False)
        validate_destination(out)
        model = self.build_model("sign", split=self.split, steps=self.steps)
        self.fit_model(model, self.load_graph())
        model.save(out)
        print_status("wrote", str(out))

    def fit_model(self, model: SignModel, graph: SignedGraph) -> None:
        start = perf_counter()
        self.used_device = model.fit(graph).device_
        seconds, auc = perf_counter() - start, format_metric(compute_auc(*model.validation_))
        print_status(
            "model", f"{model.name} on {model.device_}, fitted in {seconds:.1f} s; validation AUC {auc}"
        )
