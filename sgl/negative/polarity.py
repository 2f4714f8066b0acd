"""The polarity of texts, by the paper's five rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgl.negative.lexicon import Lexicon
from sgl.utils import PathLike, SglError, iterate_chunks, kernel

# The paper gives super, very, "a little" and little; the other words reuse their weights.
_MODIFIERS = {
    **dict.fromkeys("super extremely incredibly absolutely totally utterly completely".split(), 1.5),  # noqa: SIM905
    **dict.fromkeys("very really so highly truly especially too".split(), 1.3),  # noqa: SIM905
    **dict.fromkeys(("quite", "pretty", "rather", "fairly"), 1.1),
    **dict.fromkeys(("little", "slightly", "somewhat", "bit"), 0.5),
}
_A_LITTLE_WEIGHT = 1.1
_BLOCK_TEXTS = 2**17  # bounds the working memory
_NEGATORS = re.compile(
    r"no|not|never|none|nothing|nobody|neither|nor|without|cannot|hardly|zero|\w+n't"
    r"|(do|does|did|is|was|are|were|wo|ca|would|could|should|has|have)nt"
)
_FILLERS = {"a", "an", "the", "be", "been", "being", "to", "ever", "any", "at", "all", "even", "that"}
_WORD, _MODIFIER, _NEGATOR, _FILLER, _ARTICLE, _LITTLE = range(6)
_TOKEN_PATTERN = re.compile(r"[^\W_]+(?:'[^\W_]+)?|[^\w\ufe0f\u200d*'\"]")


@dataclass(frozen=True)
class Tokens:
    """The tokens of text t are `vocabulary[ids[offsets[t]:offsets[t + 1]]]`."""

    offsets: np.ndarray
    ids: np.ndarray
    vocabulary: list[str]


def tokenize_texts(texts: pa.Array, lexicon: Lexicon) -> Tokens:
    """Split into lowercase words, emoticons, emoji and punctuation. Each distinct chunk is parsed once."""
    token_ids: dict[str, int] = {}

    @cache
    def list_token_ids(chunk: str) -> list[int]:
        return [token_ids.setdefault(token, len(token_ids)) for token in _split_chunk(chunk, lexicon)]

    offsets, blocks = np.zeros(len(texts) + 1, np.int64), []
    for rows in iterate_chunks(len(texts), _BLOCK_TEXTS, "Tokenizing"):
        chunks = pc.utf8_split_whitespace(pc.utf8_lower(texts[rows].fill_null("")))
        distinct = chunks.values.dictionary_encode()
        ids_by_chunk = list(map(list_token_ids, distinct.dictionary.to_pylist()))
        ids = pa.array(ids_by_chunk, pa.large_list(pa.int32())).take(distinct.indices)
        offsets[1:][rows] = offsets[rows.start] + ids.offsets.to_numpy()[chunks.offsets.to_numpy()[1:]]
        blocks.append(ids.values.to_numpy())
    return Tokens(offsets, np.concatenate(blocks), list(token_ids))


def _split_chunk(chunk: str, lexicon: Lexicon) -> Sequence[str]:
    if chunk.isalnum() or chunk in lexicon:
        return (chunk,)
    if "://" in chunk:  # the words in a URL carry no sentiment
        return ()
    if (stripped := chunk.rstrip(".,!?")) in lexicon:
        return stripped, chunk[-1]
    return _TOKEN_PATTERN.findall(chunk.replace("\u2019", "'"))


class PolarityScorer:
    """Scores the sentiment of texts with a lexicon and the rules in docs/negative.md.

    Args:
        lexicon: "vader", "sentiwordnet" (downloaded on first use) or the path of a SentiWordNet file.
        progress: Show the progress of the download.

    Raises:
        SglError: The lexicon cannot be downloaded, read or parsed.
    """

    def __init__(self, lexicon: PathLike = "vader", progress: bool = False) -> None:
        self.lexicon = Lexicon(lexicon, progress)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Score texts.

        Args:
            texts: Strings. A missing value scores 0.

        Returns:
            The polarity of each text, from -1 (negative) to 1 (positive).

        Raises:
            SglError: `texts` is a single string.
        """
        if isinstance(texts, str):
            raise SglError("texts must be a list of strings, not one string")
        strings = pa.array(texts, pa.large_string(), from_pandas=True)
        return self.score_tokens(tokenize_texts(strings, self.lexicon))[:, 0]

    def score_tokens(self, tokens: Tokens, ignored: np.ndarray | bool = False) -> np.ndarray:
        """Return [texts, 2]: the polarity of each text, and that of its negative words alone.

        `ignored` marks the words of `tokens.vocabulary` whose scores count as 0 if they are negative.
        """
        types = np.array([_classify_word(word) for word in tokens.vocabulary], np.int8)
        scores = np.array([self.lexicon[word] for word in tokens.vocabulary], np.float64)
        scores[ignored & (scores < 0)] = 0
        weights = np.array([_MODIFIERS.get(word, 1) for word in tokens.vocabulary], np.float64)
        return _apply_rules(tokens.offsets, tokens.ids, types, scores, weights)


def _classify_word(word: str) -> int:
    if word in _MODIFIERS:
        return _LITTLE if word == "little" else _MODIFIER
    if word in _FILLERS:
        return _ARTICLE if word == "a" else _FILLER
    return _NEGATOR if _NEGATORS.fullmatch(word) else _WORD


@kernel
def _apply_rules(
    offsets: np.ndarray, ids: np.ndarray, types: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    out = np.zeros((len(offsets) - 1, 2))
    phrase_scores = np.empty(np.diff(offsets).max() if len(out) else 0)
    for text in range(len(out)):
        # `before` and `after` are the products of the modifiers before and after a negator.
        count, negated, before, after, previous_type = 0, False, 1.0, 1.0, _WORD
        for index in range(offsets[text], offsets[text + 1]):
            word = ids[index]
            word_type = types[word]
            if word_type in (_MODIFIER, _LITTLE) and scores[word] != 0:
                # "Super" is a sentiment word when no word follows for it to modify.
                is_last = index + 1 == offsets[text + 1]
                if is_last or (types[ids[index + 1]] == _WORD and scores[ids[index + 1]] == 0):
                    word_type = _WORD
            if word_type == _NEGATOR:
                negated = not negated
            elif word_type in (_MODIFIER, _LITTLE):
                is_a_little = word_type == _LITTLE and previous_type == _ARTICLE
                weight = _A_LITTLE_WEIGHT if is_a_little else weights[word]
                before, after = (before, after * weight) if negated else (before * weight, after)
            elif word_type == _WORD:
                if scores[word] != 0:
                    # A negator applies to the modifier that follows it: "not very good" is mildly positive.
                    factor = after if not negated else -1.0 if after == 1 else max(2 - after, 0.0)
                    phrase_scores[count] = min(max(scores[word] * before * factor, -1.0), 1.0)
                    count += 1
                negated, before, after = False, 1.0, 1.0
            previous_type = word_type
        if count:
            decay, negative_decay = 1.0, 1.0
            for phrase in np.argsort(-np.abs(phrase_scores[:count]), kind="mergesort"):
                out[text, 0] += phrase_scores[phrase] * decay
                decay /= 2
                if phrase_scores[phrase] < 0:
                    out[text, 1] += phrase_scores[phrase] * negative_decay
                    negative_decay /= 2
    return np.minimum(np.maximum(out, -1.0), 1.0)
