"""A pair's context features, which exclude its own link and its own comments."""

import numpy as np

from sgl.backends import FEATURE_NAMES, TRIAD_NAMES
from sgl.features import count_pairs
from sgl.negative.forum import Forum
from sgl.negative.samples import add_negative_edges

_POSITIVE_FEATURES = [name for name in FEATURE_NAMES if name.endswith(("_pos", "_pp", "_nodes"))]
_NEGATIVE_TRIADS = [name for name in TRIAD_NAMES if not name.endswith("pp")]
_GROUP_WIDTHS = 6, 6, 6, 6, 5, len(_POSITIVE_FEATURES), len(_NEGATIVE_TRIADS)


def compute_context(
    forum: Forum, p_negative: np.ndarray, source: np.ndarray, target: np.ndarray, device: str
) -> np.ndarray:
    """Return [pairs, features], given each interaction pair's probability of being a negative link."""
    polarity, p_other = forum.average_by_pair(forum.polarity), ~forum.linked - p_negative
    values = np.column_stack([p_negative, p_other, forum.linked, polarity.clip(0), -polarity.clip(max=0)])
    # The result is filled one group at a time, so that no second copy of it exists.
    context = np.empty((len(source), sum(_GROUP_WIDTHS)), np.float32)
    *endpoint_groups, reverse, positive, triads = np.split(context, np.cumsum(_GROUP_WIDTHS[:-1]), axis=1)
    for group, sums in zip(endpoint_groups, forum.sum_by_endpoint(values, source, target), strict=True):
        group[:, :2] = np.log1p(sums[:, :2])
        group[:, 2:] = sums[:, [0, 2, 3, 4]] / (sums[:, :3].sum(axis=1, keepdims=True) + 1)
    reverse[:] = forum.get_pair_values(values, target, source)
    reverse[:, 2] = forum.has_reverse_link(source, target)
    del values, sums
    np.log1p(count_pairs(forum.links, source, target, device, names=_POSITIVE_FEATURES), out=positive)
    signed_graph = add_negative_edges(forum, p_negative > 0.5)
    np.log1p(count_pairs(signed_graph, source, target, device, names=_NEGATIVE_TRIADS), out=triads)
    return context
