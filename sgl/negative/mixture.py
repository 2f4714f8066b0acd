"""A two-class mixture over the comment tones of unlinked pairs, fitted with no negative label.

The baseline class has about the tone distribution of linked pairs, though neutral pairs may be more negative.
In the negative class, at least half of the comments have a tone of STRONG or above. The class prior depends
on a pair's context, and is thus estimated from the excess of negative tones in unlinked over linked pairs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from sgl.negative.forum import Forum

TONES = EMPTY, NONNEGATIVE, MILD, STRONG, SEVERE, TARGETED = range(6)
MIN_LINKED_PAIRS = 50  # to estimate the tone distribution of positive links

_STRONG_THRESHOLD, _SEVERE_THRESHOLD = 0.4, 0.6
_SECOND_PERSON = {"you", "your", "yours", "you're", "youre", "yourself", "u", "ur"}
# The prior tone distributions of the two classes. EMPTY has no prior: it is estimated from the forum.
_BASELINE_PRIOR = np.array([1e-3, 0.87, 0.07, 0.04, 0.015, 0.005])
_NEGATIVE_PRIOR = np.array([1e-3, 0.25, 0.1, 0.2, 0.2, 0.25])
_PRIOR_WEIGHT = 20  # in comments
_MAX_NEUTRAL_RATIO = 2  # neutral pairs may use negative tones this many times as often as linked pairs
_MAX_BASELINE_WEIGHT = 1000  # in comments: the weight of the linked pairs' tones in the baseline class
_MAX_PAIR_COMMENTS = 8  # a pair's further comments are not independent evidence
_MIN_STRONG_FRACTION = 0.5
_MAX_MILD_LOG_RATIO = 0.7
_EM_ITERATIONS = 25
_RIDGE = 10.0
_MAX_ROWS = 60_000
_BLOCK_ROWS = 2**13


def classify_tones(forum: Forum) -> np.ndarray:
    """Return each comment's tone, from its negative words: only linked pairs offset them with positive ones.

    TARGETED is a comment of STRONG or above that uses the second person, or any negative opinion.
    """
    tokens, negativity = forum.tokens, forum.negativity
    is_second_person = np.array([word in _SECOND_PERSON for word in tokens.vocabulary], np.bool_)[tokens.ids]
    has_second_person = np.diff(np.searchsorted(np.flatnonzero(is_second_person), tokens.offsets)) > 0
    if forum.rule_scorer:
        text_negativity = -forum.rule_scorer.score_tokens(tokens, _find_domain_words(forum))[:, 1]
        negativity = np.where(forum.has_opinion, negativity, text_negativity)
    severe, strong, mild = (negativity > bound for bound in (_SEVERE_THRESHOLD, _STRONG_THRESHOLD, 0))
    targeted = (strong & has_second_person & (forum.polarity < 0)) | (mild & forum.has_opinion)
    conditions = [forum.is_empty, targeted, severe, strong, mild]
    return np.select(conditions, [EMPTY, TARGETED, SEVERE, STRONG, MILD], NONNEGATIVE)


def _find_domain_words(forum: Forum) -> np.ndarray:
    """Mark the words that linked pairs use about as often as others do, such as "blight" among gardeners."""
    tokens, linked = forum.tokens, forum.linked[forum.pair_indices]
    in_link = np.repeat(linked, np.diff(tokens.offsets))
    linked_counts = np.bincount(tokens.ids[in_link], minlength=len(tokens.vocabulary))
    unlinked_counts = np.bincount(tokens.ids[~in_link], minlength=len(tokens.vocabulary))
    if not in_link.any():
        return linked_counts > 0
    expected = linked_counts * np.sum(~linked & ~forum.is_empty) / np.sum(linked & ~forum.is_empty)
    # Sampling noise can halve a small count, so one standard deviation is added to the linked count.
    max_counts = _MAX_NEUTRAL_RATIO * expected * (1 + linked_counts.clip(1) ** -0.5)
    return (linked_counts >= 2) & (unlinked_counts <= max_counts)


def count_tones(forum: Forum, tones: np.ndarray) -> np.ndarray:
    """Return [interaction pairs, tones] comment counts, scaled to at most `_MAX_PAIR_COMMENTS` a pair."""
    counts = np.stack([forum.sum_by_pair(tones == tone) for tone in TONES], axis=1)
    return counts * np.minimum(1, _MAX_PAIR_COMMENTS / counts.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Mixture:
    mean: np.ndarray
    std: np.ndarray
    weights: np.ndarray
    tone_log_ratios: np.ndarray  # what one comment of each tone adds to the logit of the negative class

    def compute_prior_logits(self, context: np.ndarray) -> np.ndarray:
        blocks = np.split(context, range(_BLOCK_ROWS, len(context), _BLOCK_ROWS))
        return np.concatenate([_build_design(block, self.mean, self.std) @ self.weights for block in blocks])


def fit_mixture(context: np.ndarray, counts: np.ndarray, linked: np.ndarray) -> Mixture:
    """Run expectation-maximization on the `context` and tone `counts` of the pairs that are not `linked`."""
    rows = np.flatnonzero(~linked)
    rows = rows[:: 1 + len(rows) // _MAX_ROWS]
    context, counts, linked_counts = context[rows], counts[rows], counts[linked]
    mean, std = context.mean(axis=0), np.maximum(context.std(axis=0), 0.02)
    design, reference = _build_design(context, mean, std), _estimate_baseline_tones(linked_counts, counts)
    reference_weight = np.clip(linked_counts.sum(), _MAX_BASELINE_WEIGHT / 4, _MAX_BASELINE_WEIGHT)
    baseline, negative = reference, _constrain_tones(_NEGATIVE_PRIOR, reference[EMPTY])
    weights, ridge = np.zeros(design.shape[1]), np.diag(np.append(np.full(len(mean), _RIDGE), 0.1))
    weights[-1] = -2.5
    # With too few linked pairs to compare, strong words may be domain words, so they count as mild.
    max_strong = np.inf if len(linked_counts) >= MIN_LINKED_PAIRS else _MAX_MILD_LOG_RATIO
    max_log_ratios = np.array([0, 0, _MAX_MILD_LOG_RATIO, max_strong, max_strong, np.inf])
    for _ in range(_EM_ITERATIONS):
        prior_logits = design @ weights
        posterior = expit(prior_logits + counts @ np.minimum(np.log(negative / baseline), max_log_ratios))
        baseline = (1 - posterior) @ counts + reference_weight * reference
        baseline /= baseline.sum()
        negative = _constrain_tones(posterior @ counts + _PRIOR_WEIGHT * _NEGATIVE_PRIOR, reference[EMPTY])
        prior = expit(prior_logits)
        hessian = (design.T * (prior * (1 - prior))) @ design + ridge
        weights += np.linalg.solve(hessian, design.T @ (posterior - prior) - ridge @ weights).clip(-1, 1)
    return Mixture(mean, std, weights, np.minimum(np.log(negative / baseline), max_log_ratios))


def _estimate_baseline_tones(linked_counts: np.ndarray, unlinked_counts: np.ndarray) -> np.ndarray:
    """Return the tone distribution that is expected with no negative links."""
    totals = (rows.sum(axis=0) + _PRIOR_WEIGHT * _BASELINE_PRIOR for rows in (linked_counts, unlinked_counts))
    linked, unlinked = (total / total.sum() for total in totals)
    if len(linked_counts) < MIN_LINKED_PAIRS:  # with no reference, only targeted comments are evidence
        baseline = np.append(unlinked[:TARGETED], linked[TARGETED])
    else:
        baseline = np.append(linked[:MILD], np.clip(unlinked, linked, _MAX_NEUTRAL_RATIO * linked)[MILD:])
    return baseline / baseline.sum()


def _constrain_tones(counts: np.ndarray, p_empty: float) -> np.ndarray:
    """Normalize the negative class's tone `counts`. `p_empty` is fixed, so EMPTY cannot define a class."""
    weak, strong = counts[NONNEGATIVE:STRONG], counts[STRONG:]
    p_strong = np.clip(strong.sum() / counts[NONNEGATIVE:].sum(), _MIN_STRONG_FRACTION, 0.99)
    nonempty = np.append(weak / weak.sum() * (1 - p_strong), strong / strong.sum() * p_strong)
    return np.append(p_empty, (1 - p_empty) * nonempty)


def _build_design(context: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    return np.column_stack([((context - mean) / std).clip(-6, 6), np.ones(len(context))])
