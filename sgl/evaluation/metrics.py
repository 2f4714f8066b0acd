"""Metrics of the probabilities `p_positive` against the labels `sign`. An undefined metric is None."""

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_fscore_support, roc_auc_score, roc_curve

from sgl.models import threshold_signs

_CALIBRATION_BIN_COUNT = 10
EMBEDDEDNESS_BINS = {"0": 0, "1-4": 1, "5-24": 5, "25+": 25}  # label: minimum number of common neighbors
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2  # denser near 0, where a good ROC curve is steep
RECALLS = np.linspace(0.01, 1, 100)


def compute_auc(sign: np.ndarray, score: np.ndarray) -> float | None:
    is_positive = sign > 0
    return float(roc_auc_score(is_positive, score)) if 0 < is_positive.sum() < len(sign) else None


def compute_accuracy(sign: np.ndarray, p_positive: np.ndarray) -> float | None:
    return float(np.mean(threshold_signs(p_positive) == sign)) if len(sign) else None


def compute_calibration_error(sign: np.ndarray, p_positive: np.ndarray) -> float:
    """|mean `p_positive` - positive fraction| in each equal-width bin, averaged by the bins' row counts."""
    return float(np.abs(_sum_by_bin(p_positive, p_positive - (sign > 0))).sum() / len(sign))


def _sum_by_bin(p_positive: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    bin_indices = np.minimum(p_positive * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(np.intp)
    return np.bincount(bin_indices, values, _CALIBRATION_BIN_COUNT)


def compute_curves(sign: np.ndarray, p_positive: np.ndarray) -> dict[str, list[float]]:
    """Curves sampled on fixed grids, so that runs can be averaged.

    `roc` is the true-positive rate at FALSE_POSITIVE_RATES, and `precision_negative` the negative class's
    precision at RECALLS. `bin_*` are each calibration bin's edge count, positive count and `p_positive` sum.
    """
    fpr, tpr, _ = roc_curve(sign > 0, p_positive, drop_intermediate=False)
    # Reversed, the ROC curve gives the negative class's recall as the threshold rises.
    recall, false_negatives = (1 - fpr)[::-1], (1 - tpr)[::-1] * np.sum(sign > 0)
    indices = np.searchsorted(recall, RECALLS - 1e-12)
    true_negatives = recall[indices] * np.sum(sign < 0)
    curves = {
        "roc": np.interp(FALSE_POSITIVE_RATES, fpr, tpr),
        "precision_negative": true_negatives / (true_negatives + false_negatives[indices]),
        "bin_edges": _sum_by_bin(p_positive, None),
        "bin_positive": _sum_by_bin(p_positive, sign > 0),
        "bin_expected": _sum_by_bin(p_positive, p_positive),
    }
    return {name: values.round(5).tolist() for name, values in curves.items()}


def compute_metrics(sign: np.ndarray, p_positive: np.ndarray) -> dict[str, float | None]:
    """The scalar metrics of an evaluation, by name. `sign` must contain both classes."""
    precision, recall, f1, _ = precision_recall_fscore_support(
        sign, threshold_signs(p_positive), labels=[-1, 1], average=None, zero_division=0.0
    )
    metrics = {
        "auc": compute_auc(sign, p_positive),
        "macro_f1": float(f1.mean()),
        "accuracy": compute_accuracy(sign, p_positive),
        "majority_accuracy": float(max(np.mean(sign > 0), np.mean(sign < 0))),
        "calibration_error": compute_calibration_error(sign, p_positive),
    }
    average_precision = [average_precision_score(sign == label, label * p_positive) for label in (-1, 1)]
    by_class = {"precision": precision, "recall": recall, "f1": f1, "average_precision": average_precision}
    for index, class_name in enumerate(("negative", "positive")):
        metrics |= {f"{name}_{class_name}": float(values[index]) for name, values in by_class.items()}
    return metrics
