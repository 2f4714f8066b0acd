"""The counts scaled into [0, 1] for an RBM. No statistic of the data is used, so nothing can leak.

An RBM models the directions of highest variance. With min-max or log scaling that is degree; here it is
sign, and the magnitudes of the counts are added at a low amplitude for the supervised layers.
"""

import torch
from torch import Tensor

from sgl.backends import TRIAD_NAMES
from sgl.utils import get_constant, get_device

_POSITIVE_PRIOR, _NEGATIVE_PRIOR = 2.1, 0.7  # pseudocounts: a node with no edges gets the typical ratio
_TRIAD_PRIOR = 0.25
# Exponents below 1 keep extreme ratios distinct. u_out and v_in are the most predictive, so they vary most.
_DEGREE_EXPONENTS = 0.7, 0.2, 0.2, 0.7
_TRIAD_EXPONENT = 0.6
_MAGNITUDE_AMPLITUDE = 0.3


def scale_counts(counts: Tensor) -> Tensor:
    """[rows, 26]: each count as a smoothed fraction of its group, a pair of degrees or the 16 triads."""
    positive, negative, common, triads = counts[:, 0:8:2], counts[:, 1:8:2], counts[:, 8:10], counts[:, 10:]
    log_odds = (positive / _POSITIVE_PRIOR).log1p() - (negative / _NEGATIVE_PRIOR).log1p()
    fraction = (
        log_odds
        * torch.as_tensor(
            get_constant(_DEGREE_EXPONENTS, "float32", get_device(counts)), device=counts.device
        )
    ).sigmoid()
    magnitude = _scale_magnitude(positive + negative)[..., None]
    degrees = (1 - _MAGNITUDE_AMPLITUDE) * torch.stack([fraction, 1 - fraction], dim=2) + magnitude
    weight = (triads + _TRIAD_PRIOR) ** _TRIAD_EXPONENT
    return torch.cat([degrees.flatten(1), _scale_magnitude(common), weight / weight.sum(1)[:, None]], dim=1)


def compute_net_positivity(scaled: Tensor) -> Tensor:
    """The positive fractions of `scaled` minus the negative ones. It orients a code without labels."""
    triads = [(name[3:] == "pp") - (name[3] != name[4]) for name in TRIAD_NAMES]
    return scaled @ scaled.new_tensor([1, -1] * 4 + [0, 0] + triads)


def _scale_magnitude(count: Tensor) -> Tensor:
    return _MAGNITUDE_AMPLITUDE * count.log1p() / (count.log1p() + 5)
