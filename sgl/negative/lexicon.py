"""Word polarities in [-1, 1]."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files
from pathlib import Path

from sgl.datasets import download_file, get_data_directory
from sgl.io import prefix_errors
from sgl.io.content import read_blocks, transcode_to_utf8
from sgl.utils import PathLike, SglError, expand_path, quote_value

SENTIWORDNET_URL = "https://raw.githubusercontent.com/aesuli/SentiWordNet/master/data/SentiWordNet_3.0.0.txt"
_VADER_SCALE = 4
# Emoji whose names have no sentiment word: thumbs; pouting, swearing, vomiting, poo and the middle finger.
_EMOJI_SCORES = {"\U0001f44d": 0.5, "\U0001f44e": -0.5} | dict.fromkeys(
    "\U0001f621\U0001f92c\U0001f92e\U0001f4a9\U0001f595", -0.7
)
# Suffix rules for words that the lexicon lacks. "-er" only after a doubled letter: scammer, not number.
_SUFFIX_RULES = [
    (re.compile(r"('s|s)$"), ""),
    (re.compile(r"(ies|ied)$"), "y"),
    (re.compile(r"(\w)\1(ed|ing|ers?)$"), r"\1"),
    (re.compile(r"(ed|ing)$"), "e"),
    (re.compile(r"(ed|ing|es)$"), ""),
]


class Lexicon:
    """Maps words to polarities. `name` is "vader", "sentiwordnet", or the path of a SentiWordNet file."""

    def __init__(self, name: PathLike, progress: bool = False) -> None:
        self._scores = _load_vader()
        if name != "vader":
            path = _fetch_sentiwordnet(progress) if name == "sentiwordnet" else expand_path(name)
            emoticons = {word: score for word, score in self._scores.items() if not word.isalpha()}
            self._scores = emoticons | _read_sentiwordnet(path)

    def __contains__(self, word: str) -> bool:
        return word in self._scores

    def __getitem__(self, word: str) -> float:
        if word in self._scores:
            return self._scores[word]
        if len(word) > 4 and word[-1] in "sdgr":
            for suffix, replacement in _SUFFIX_RULES:
                if (stem := suffix.sub(replacement, word)) in self._scores:
                    return self._scores[stem]
        return 0.0


@cache
def _load_vader() -> dict[str, float]:
    """Load VADER's words and emoticons. An emoji gets the score of the strongest word in its name."""
    word_rows, emoji_rows = (
        [line.split("\t") for line in (files("vaderSentiment") / name).read_text("utf-8").splitlines()]
        for name in ("vader_lexicon.txt", "emoji_utf8_lexicon.txt")
    )
    words = {word.lower(): float(score) / _VADER_SCALE for word, score, *_ in word_rows}
    names = {emoji.rstrip("\ufe0f"): name for emoji, name in emoji_rows}
    emoji_scores = {
        emoji: max((words.get(word, 0.0) for word in name.split()), key=abs)
        for emoji, name in names.items()
        if len(emoji) == 1
    }
    return words | emoji_scores | _EMOJI_SCORES


def _fetch_sentiwordnet(progress: bool) -> Path:
    path = get_data_directory() / SENTIWORDNET_URL.rpartition("/")[2]
    if (compressed_path := path.with_name(path.name + ".gz")).exists():
        return compressed_path
    if not path.exists():  # the publisher revises the file and gives no checksum, so validate it by parsing
        download_file(SENTIWORDNET_URL, path, lambda download: bool(_read_sentiwordnet(download)), progress)
    return path


def _read_sentiwordnet(path: Path) -> dict[str, float]:
    """Return each word's positive minus negative score, averaged over its senses with weight 1 / rank."""
    sums: defaultdict[str, float] = defaultdict(float)
    weights: defaultdict[str, float] = defaultdict(float)
    with prefix_errors(f"lexicon={path}"):
        text = b"".join(transcode_to_utf8(read_blocks(path), None)).decode()
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip()[:1] in ("", "#"):
                continue
            try:
                _, _, positive, negative, terms = line.split("\t")[:5]
                score = float(positive) - float(negative)
                if not -1 <= score <= 1:
                    raise ValueError
                for term in terms.split():
                    word, _, rank = term.rpartition("#")
                    sums[word] += score / abs(int(rank))
                    weights[word] += 1 / abs(int(rank))
            except (ValueError, ZeroDivisionError):
                raise SglError(f"line {number}: {quote_value(line)} is not a SentiWordNet record") from None
        if not sums:
            raise SglError("contains no words")
    return {word: total / weights[word] for word, total in sums.items()}
