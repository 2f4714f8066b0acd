import numpy as np
import pytest

from sgl.evaluation.metrics import FALSE_POSITIVE_RATES, RECALLS, compute_auc, compute_curves, compute_metrics


def test_metrics_equal_precomputed_values():
    metrics = compute_metrics(np.array([-1, -1, 1, 1, 1]), np.array([0.12, 0.65, 0.45, 0.65, 0.95]))
    assert metrics["auc"] == pytest.approx(4.5 / 6)
    assert metrics["accuracy"] == metrics["majority_accuracy"] == pytest.approx(0.6)
    assert metrics["macro_f1"] == pytest.approx((1 / 2 + 2 / 3) / 2)
    assert metrics["precision_negative"] == 0.5
    assert metrics["average_precision_negative"] == pytest.approx((1 + 2 / 4) / 2)
    assert metrics["calibration_error"] == pytest.approx((0.12 + 0.3 + 0.55 + 0.05) / 5)


def test_auc_is_none_for_a_single_class():
    assert compute_auc(np.array([1, 1]), np.array([0.2, 0.3])) is None


def test_curves_equal_a_brute_force_threshold_scan():
    rng = np.random.default_rng(0)
    p_positive = rng.random(400).round(2)
    sign = np.where(rng.random(400) < p_positive, 1, -1)
    curves, negative_scores = compute_curves(sign, p_positive), np.sort(p_positive[sign < 0])
    for recall, precision in zip(RECALLS, curves["precision_negative"], strict=True):
        is_predicted_negative = (
            p_positive <= negative_scores[int(np.ceil(recall * len(negative_scores) - 1e-9)) - 1]
        )
        assert abs(precision - np.mean(sign[is_predicted_negative] < 0)) < 1e-4
    area = np.trapezoid(curves["roc"], FALSE_POSITIVE_RATES)
    assert abs(area - compute_auc(sign, p_positive)) < 0.005
    assert (sum(curves["bin_edges"]), sum(curves["bin_positive"])) == (400, np.sum(sign > 0))
