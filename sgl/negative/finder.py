"""The default negative-link finder."""

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from sgl.negative.base import Finder
from sgl.negative.context import compute_context
from sgl.negative.mixture import MILD, MIN_LINKED_PAIRS, STRONG, classify_tones, count_tones, fit_mixture
from sgl.negative.words import predict_word_logits, vectorize_comments
from sgl.nn import Ensemble, TrainingSet, fork_seeded_rng, train_ensemble

_FOLD_COUNT = 3
_MIN_PAIRS = 200  # interaction pairs needed to fit more than the tone mixture
_LEXICON_RECALL = 0.6  # on the comments of negative links; the mixture misses links with no negative tone
_MIN_NEUTRAL_FRACTION = 0.003
_MIN_P_NOT_POSITIVE = 0.02
_NO_INTERACTION_SCALE = 0.01  # keeps the score of a pair that never interacted below any threshold
_MIN_THRESHOLD = 0.15


class NegativeLinkFinder(Finder):
    """Positive-unlabeled learning on text and graph features, anchored in negative tone.

    An unlinked pair is an unobserved positive link, a neutral pair or a negative link. The observed links
    identify the first class and tone separates the other two, so a missing link alone never flags a pair.

    Args:
        lexicon, scorer, neutral, seed, device: See `Finder`.
    """

    def _fit(self) -> None:
        forum, pairs, unlinked = self.forum_, self.forum_.interaction_graph, ~self.forum_.linked
        self._pair_scores, self._mixture = np.zeros(pairs.num_edges), None
        if not unlinked.any():
            return
        tones = classify_tones(forum)
        counts = count_tones(forum, tones)
        self._initial_p_negative = 0.8 * unlinked * (counts[:, STRONG:].sum(axis=1) > counts.sum(axis=1) / 2)
        context = compute_context(forum, self._initial_p_negative, pairs.source, pairs.target, self.device_)
        self._mixture = fit_mixture(context, counts, forum.linked)
        tone_logits = self._mixture.compute_prior_logits(context) + counts @ self._mixture.tone_log_ratios
        self._comment_logits = self._mixture.tone_log_ratios[tones] - forum.polarity
        p_negative = expit(tone_logits) * unlinked

        if pairs.num_edges >= _MIN_PAIRS and len(forum.tokens.ids):
            self._folds = np.random.default_rng(self.seed).integers(_FOLD_COUNT, size=pairs.num_edges)
            terms = vectorize_comments(forum, tones)
            tone_fractions = counts / counts.sum(axis=1, keepdims=True)
            columns = [tone_fractions, np.log(forum.comment_counts), forum.average_by_pair(forum.polarity)]
            if forum.linked.sum() >= MIN_LINKED_PAIRS:
                word_logits = predict_word_logits(forum, terms, 1.0 * unlinked, self._folds)
                columns.insert(0, forum.average_by_pair(word_logits))
                unlinked_logits = self._predict_out_of_fold([*columns, context], unlinked)
                p_negative = _discount_positive_links(tone_logits, unlinked_logits, unlinked, counts)
            del context
            # Self-training propagates `p_negative` to this forum's vocabulary and to neighboring pairs.
            word_logits = predict_word_logits(forum, terms, p_negative, self._folds)
            self._comment_logits += word_logits
            context = compute_context(forum, p_negative, pairs.source, pairs.target, self.device_)
            columns = [forum.average_by_pair(word_logits), *columns, context]
            scores = expit(self._predict_out_of_fold(columns, p_negative))
            pseudo_labels = (scores > _select_threshold(p_negative[unlinked])) & unlinked
            scores = expit(self._predict_out_of_fold(columns, (p_negative + pseudo_labels) / 2))
            # Text cannot lower the score that a negative numeric opinion gives.
            has_negative_opinion = forum.sum_by_pair(forum.has_opinion & (forum.polarity < 0)) > 0
            p_negative = np.maximum(scores, expit(tone_logits) * has_negative_opinion) * unlinked
        self._pair_scores, self.threshold_ = p_negative, _select_threshold(p_negative[unlinked])

    def _predict_out_of_fold(self, columns: list[np.ndarray], soft_labels: np.ndarray) -> np.ndarray:
        """Return each interaction pair's out-of-fold logit of `soft_labels`: column 0 plus a residual."""
        matrix = np.hstack([column.reshape(len(column), -1) for column in columns], dtype=np.float32)
        inputs = torch.as_tensor(matrix, device=self.device_)
        inputs[:, 0] -= inputs[:, 0].mean()
        with fork_seeded_rng(self.seed):
            network = Ensemble(inputs.shape[1], members=_FOLD_COUNT).to(self.device_)
        network.skip[0] = 1
        folds = torch.as_tensor(self._folds, device=self.device_)
        labels = torch.as_tensor(soft_labels).to(inputs)
        training_set = TrainingSet(inputs, labels, folds, len(inputs))
        logits = train_ensemble(network, training_set, self.seed, scored_rows=len(inputs))
        return logits.double().cpu().numpy()

    def _score_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        rows = self.forum_.interaction_graph.find_edges(source, target)
        scores, unseen = np.where(rows >= 0, self._pair_scores[rows], 0), rows < 0
        if unseen.any() and self._mixture:
            source, target = source[unseen], target[unseen]
            context = compute_context(self.forum_, self._initial_p_negative, source, target, self.device_)
            scores[unseen] = _NO_INTERACTION_SCALE * expit(self._mixture.compute_prior_logits(context))
        return scores

    def _add_columns(self, table: pd.DataFrame, source: np.ndarray, target: np.ndarray) -> pd.DataFrame:
        """Add `comment`: for each flagged pair, the text with the highest logit from tone and words."""
        forum, flagged = self.forum_, table["negative"].to_numpy()
        comments = np.full(len(table), "", object)
        if flagged.any():
            top_comments = pd.Series(self._comment_logits).groupby(forum.pair_indices).idxmax().to_numpy()
            rows = forum.interaction_graph.find_edges(source[flagged], target[flagged])
            comments[flagged] = forum.texts.take(top_comments[rows]).to_numpy(False)
        return table.assign(comment=pd.array(comments, "string"))


def _discount_positive_links(
    tone_logits: np.ndarray, unlinked_logits: np.ndarray, unlinked: np.ndarray, tone_counts: np.ndarray
) -> np.ndarray:
    """Return P(negative) = P(not an unobserved positive link) x P(negative rather than neutral).

    `unlinked_logits` separates unlinked pairs from linked ones. Only positive links should score below the
    linked pairs' median, so the unlinked pairs that do give the fraction of unobserved positive links.
    """
    linked_median = np.median(unlinked_logits[~unlinked])
    positive_fraction = min(1.0, 2 * np.mean(unlinked_logits[unlinked] < linked_median))
    density_ratio = np.exp(-unlinked_logits.clip(-30)) * unlinked.sum() / (~unlinked).sum()
    negative_rate = tone_counts[:, MILD:].sum(axis=1) / tone_counts.sum(axis=1)
    excess_rate = (negative_rate[unlinked].mean() - negative_rate[~unlinked].mean()) / _LEXICON_RECALL
    negative_fraction = max(expit(tone_logits[unlinked]).mean(), excess_rate)
    neutral_fraction = max(1 - positive_fraction - negative_fraction, _MIN_NEUTRAL_FRACTION)
    prior_shift = np.log(max(1 - negative_fraction, neutral_fraction) / neutral_fraction)
    p_not_positive = np.clip(1 - positive_fraction * density_ratio, _MIN_P_NOT_POSITIVE, 1)
    return p_not_positive * expit(tone_logits + prior_shift) * unlinked


def _select_threshold(p_negative: np.ndarray) -> float:
    """Return the threshold that maximizes the expected F1, raised toward 0.5 if negative links are rare."""
    ranked = np.sort(p_negative)[::-1]
    expected_f1 = 2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return float(max(expected_f1.max() / 2, 0.5 - 4 * p_negative.mean(), _MIN_THRESHOLD))
