"""task=transfer: the signs of a network that has few or none, learned from networks that have them."""

from time import perf_counter

import numpy as np

from sgl import transfer
from sgl.cli.output import format_metric, print_pairs, print_signs, print_status, write_output
from sgl.cli.tasks.options import PAIRS_OPTIONS, ModelTask, PairsTask, Values
from sgl.datasets import DATASET_NAMES, DATASETS, get_dataset_path
from sgl.evaluation import compute_auc
from sgl.io import READ_OPTIONS
from sgl.transfer import BLIND, CONTEXT, HIGH_SIMILARITY, LOW_SIMILARITY, MIN_SIGNED_FRACTION, TransferModel
from sgl.utils import SglError, is_same_path, reject_input_overwrite

_SETTING_DESCRIPTIONS = {
    BLIND: "no sign of the target is read",
    CONTEXT: "the target's signs are evidence about its other pairs, and none is trained on",
}


class TransferTask(PairsTask, ModelTask):
    data: str | None = None
    setting: str = TransferModel.setting
    source: str | list[str] | None = None
    source_directed: bool | None = None
    source_bipartite: bool | None = None
    source_matrix: bool | None = None
    source_zero: str | None = None
    source_header: bool | None = None
    source_columns: Values = None
    source_encoding: str | None = None
    source_sheet: str | None = None
    source_positive: Values = None
    source_negative: Values = None
    source_dayfirst: bool | None = None

    def run(self) -> None:
        names = self.split_paths(self.source, "signed source networks, as in source=bitcoin_otc,ratings.csv")
        out = self.get_output_path()
        if self.data is None:
            raise SglError("task=transfer needs the target network, such as data=unsigned.csv")
        if all(name in DATASET_NAMES for name in names):
            self.reject_options([f"source_{name}" for name in READ_OPTIONS], "to a named dataset")
        for name in names:
            if is_same_path(name, self.data):
                raise SglError(f"source={name} is the target itself: to train on its signs, use task=predict")
            reject_input_overwrite(out, {"source": get_dataset_path(name) if name in DATASETS else name})
        model, target = self.build_model("transfer", setting=self.setting), self.load_graph()
        # With no blank row, a blind run can only be an evaluation against the signs that it did not read.
        is_evaluation = model.setting == BLIND and target.sign.all() and not self.get_options(*PAIRS_OPTIONS)
        pairs = target.edges if is_evaluation else self.load_pairs(target)
        sources = [self.load_graph(name, "source") for name in names]

        start = perf_counter()
        setting = model.fit(sources, target).setting_
        print_status("setting", f"{setting}: {_SETTING_DESCRIPTIONS[setting]}")
        if model.setting == "auto" and setting == BLIND and target.sign.any():
            print_status("", f"context needs signs of both classes on {MIN_SIGNED_FRACTION:.0%} of the rows")
        _print_similarity(model, names)
        print_pairs(pairs, model.target_)
        table = model.predict_table(pairs)
        self.used_device = model.device_
        print_status("model", f"{model.name} on {model.device_}, {setting}, {perf_counter() - start:.1f} s")
        if isinstance(model, transfer.SPBBTLPredictor):
            _print_codes(model.codes_)
        sign = target.get_signs(*target.locate_pairs(pairs))
        if (is_known := sign != 0).any():
            auc = format_metric(compute_auc(sign[is_known], table["p_positive"].to_numpy()[is_known]))
            print_status("", f"{is_known.sum():,} have a sign already; {setting} AUC on them {auc}")
        print_signs(np.sum(table["sign"] > 0), np.sum(table["sign"] < 0))
        write_output([table], out)


def _print_similarity(model: TransferModel, names: list[str]) -> None:
    for name, value in zip(names, model.likeness_, strict=True):
        level = "high" if value >= HIGH_SIMILARITY else "moderate" if value > LOW_SIMILARITY else "low"
        print_status("likeness", f"{value:.2f} of 1 between the links of {name} and of the target: {level}")
    if model.setting_ == BLIND and max(model.likeness_) < HIGH_SIMILARITY:
        print_status("", "blind transfer between dissimilar networks can have an AUC close to 0.5;")
        print_status("", "labeling a random 5% of the target's rows usually helps more than another source")


def _print_codes(codes: transfer.Codes) -> None:
    stages = ", ".join(f"{stage} {value:.1%}" for stage, value in codes.compute_stage_fractions().items())
    print_status("solver", f"{len(codes.status):,} vectors, on the CPU: {stages}")
    counts = {status: np.count_nonzero(codes.status == status) for status in transfer.STATUSES}
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
    gap = (codes.upper - codes.lower).max()
    print_status("", f"{statuses}; mean error {codes.upper.mean():.4f}, largest gap {gap:.1e}")
