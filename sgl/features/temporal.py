"""Temporal features. Only the order of the times is used, so their unit does not matter."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from sgl.features.ratings import Ratings
from sgl.utils import get_constant

_PERIOD_COUNT, _BIN_COUNT = 16, 256
_HORIZONS = 0.001, 0.01, 0.1  # as fractions of the edges that the model was fitted on


class ActivityFeatures:
    """For a missing sign: the endpoints' behavior while both were active, when they most likely interacted.

    The pair's own time is never known. History is divided into overlapping periods of equally many edges.
    """

    COLUMNS = (
        *("u_period_bias", "v_period_bias", "period_bias", "activity_overlap"),
        *(f"coactivity_{signs}" for signs in ("pp", "pn", "np", "nn")),
    )

    def __init__(self, ratings: Ratings, residuals: list[Tensor]) -> None:
        """`residuals` has the additive model's error on each entry of each side."""
        periods = torch.arange(_PERIOD_COUNT, dtype=torch.float32, device=ratings.device)
        centers = torch.linspace(0, _PERIOD_COUNT - 1, _BIN_COUNT, dtype=torch.float32, device=ratings.device)
        basis = pad((1 - (centers[:, None] - periods).abs()).clamp(min=0), (0, 0, 1, 0))  # row 0: no time
        bins = (ratings.time_rank * _BIN_COUNT + ratings.rating_count - 1) // ratings.rating_count.clamp(
            min=1
        )
        bins = bins.clamp(0, _BIN_COUNT).int()
        self._tables = []
        for side, errors in zip(ratings.sides, residuals, strict=True):
            keys = ratings.gather_rows(bins, side.rows)
            counts, residual, variance = (
                ratings.sum_by_key(side, keys, basis, weights)
                for weights in (None, errors, errors.abs() * (1 - errors.abs()))
            )
            positive, negative = counts.unbind(1)
            residual, variance = residual[:, 0] + residual[:, 1], variance[:, 0] + variance[:, 1]
            self._tables.append((positive, negative, residual / (variance + 0.5)))
        self._trend = residual.sum(0) / (variance.sum(0) + 1)

    def __call__(self, source: Tensor, target: Tensor) -> Tensor:
        (*u_out, u_bias), (*u_in, _) = (
            [table.index_select(0, source) for table in side] for side in self._tables
        )
        (*v_out, _), (*v_in, v_bias) = (
            [table.index_select(0, target) for table in side] for side in self._tables
        )
        u_activity = u_out[0] + u_out[1] + 0.3 * (u_in[0] + u_in[1])
        v_activity = v_in[0] + v_in[1] + 0.3 * (v_out[0] + v_out[1])
        coactivity = (u_activity + 0.02) * (v_activity + 0.02)
        overlap = coactivity.sum(1)
        columns = [(coactivity * bias).sum(1) / overlap for bias in (u_bias, v_bias, self._trend)]
        columns.append((overlap / (u_activity.sum(1) + 1) / (v_activity.sum(1) + 1)).log())
        columns += [(10 * (given * received).sum(1)).log1p() for given in u_out for received in v_in]
        return torch.stack(columns, dim=1)


class RecencyFeatures:
    """For a forecast: exponentially decayed counts. An edge's age is the number of later edges."""

    NODE_COLUMNS = tuple(f"recent_{sign}_{horizon}" for sign in ("pos", "neg") for horizon in _HORIZONS)
    COLUMNS = "reverse_pos_age", "reverse_neg_age", *(f"negative_odds_{horizon}" for horizon in _HORIZONS[1:])

    def __init__(self, ratings: Ratings, fitted_edge_count: int) -> None:
        age = (ratings.rating_count - ratings.time_rank).float() / fitted_edge_count
        horizons = ratings.to_tensor(
            get_constant((*_HORIZONS, 1), "float32", ratings.device)
        )  # padded to four
        decay = (-age[:, None] / horizons).clamp(min=-30).exp()
        counts = [ratings.sum_by_key(side, side.rows, decay)[..., : len(_HORIZONS)] for side in ratings.sides]
        self.node_tables = [(3 * side.flatten(1)).log1p() for side in counts]
        positive, negative = counts[0].sum(0)[:, 1:]
        self._negative_odds = ((negative + 1) / (positive + 1)).log()
        self._log_age = pad((1 + 3000 * age).log() + 2, (0, 1))

    def __call__(self, reverse_signs: Tensor, reverse_rows: Tensor) -> Tensor:
        ages = reverse_signs * self._log_age[reverse_rows, None]
        return torch.cat([ages, self._negative_odds.expand(len(ages), -1)], dim=1)
