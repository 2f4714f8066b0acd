"""A bag-of-words classifier, trained on the forum's own comments and scored out of fold."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from sgl.negative.forum import Forum
from sgl.negative.mixture import TONES

_HASH_BUCKETS = 2**16
_MAX_ROWS = 60_000  # of a regression, and of a block of terms
_INVERSE_PENALTY = 3  # scales the sample weights, as C does in sgl.models.regression


def vectorize_comments(forum: Forum, tones: np.ndarray) -> list[scipy.sparse.csr_array]:
    """Return blocks of [comments, terms]: hashed TF-IDF of 1- and 2-grams, and the tone for small forums."""
    tokens, transformer, blocks = forum.tokens, TfidfTransformer(sublinear_tf=True), []
    for start in range(0, len(tones), _MAX_ROWS):
        offsets = tokens.offsets[start : start + _MAX_ROWS + 1]
        ids = tokens.ids[offsets[0] : offsets[-1]]
        rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
        is_bigram = rows[1:] == rows[:-1]
        keys = np.append(ids, ((ids[:-1].astype(np.int64) + 1) << 32 | ids[1:])[is_bigram])
        columns = (pd.util.hash_array(keys) % _HASH_BUCKETS).astype(np.int32)
        entries = np.ones(len(keys), np.float32), (np.append(rows, rows[1:][is_bigram]), columns)
        counts = scipy.sparse.csr_array(entries, shape=(len(offsets) - 1, _HASH_BUCKETS))
        weighted = (transformer if start else transformer.fit(counts)).transform(counts, copy=False)
        one_hot = scipy.sparse.csr_array(np.eye(len(TONES), dtype=np.float32))[
            tones[start : start + _MAX_ROWS]
        ]
        blocks.append(scipy.sparse.csr_array(scipy.sparse.hstack([weighted, one_hot], "csr")))
    return blocks


def predict_word_logits(
    forum: Forum, terms: list[scipy.sparse.csr_array], soft_labels: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Return each comment's out-of-fold logit. `soft_labels` and `folds` are by interaction pair."""
    weights = 1 / forum.comment_counts  # each pair has a total weight of 1
    soft_labels, weights, folds = (column[forum.pair_indices] for column in (soft_labels, weights, folds))

    def fit_fold(fold: int) -> np.ndarray:
        """The weights, then the intercept."""
        rows = np.flatnonzero(folds != fold)
        rows = rows[:: 1 + len(rows) // _MAX_ROWS]
        # A soft label becomes one weighted row of each class.
        row_weights = np.append(weights[rows] * soft_labels[rows], weights[rows] * (1 - soft_labels[rows]))
        selected = np.flatnonzero(row_weights > 1e-3)
        if len(np.unique(labels := selected < len(rows))) < 2:
            return np.zeros(terms[0].shape[1] + 1)
        by_block = np.split(rows % _MAX_ROWS, np.searchsorted(rows, np.arange(1, len(terms)) * _MAX_ROWS))
        sample = scipy.sparse.vstack(
            [block[indices] for block, indices in zip(terms, by_block, strict=True)], "csr"
        )
        regression = LogisticRegression(solver="lbfgs", max_iter=60)
        regression.fit(sample[selected % len(rows)], labels, _INVERSE_PENALTY * row_weights[selected])
        return np.append(regression.coef_, regression.intercept_)

    # An approximate solution is sufficient. BLAS threads would only busy-wait between these short steps.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(1, "blas"):
        solutions = np.stack(list(map(fit_fold, range(folds.max() + 1))), axis=1).astype(np.float32)
    logits = np.concatenate([block @ solutions[:-1] for block in terms]) + solutions[-1]
    return logits[np.arange(len(folds)), folds].astype(np.float64)
