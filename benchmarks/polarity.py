"""Polarity scoring compared with vaderSentiment, on one thread and with the same lexicon."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import sgl
from benchmarks.common import Table, format_data_label, format_number, resolve_data_path, run_benchmark

_MIN_CORRELATION = 0.7  # the rules differ, so the scores cannot be equal


def run(options: SimpleNamespace, table: Table) -> None:
    scorer, analyzer = sgl.PolarityScorer(), SentimentIntensityAnalyzer()

    def score_with_vader(texts: list[str]) -> list[float]:
        return [analyzer.polarity_scores(text)["compound"] for text in texts]

    for name in options.data:
        if isinstance(name, int):
            texts = sgl.generate_forum(name).interactions["text"].tolist()
        else:
            texts = sgl.read_interactions(resolve_data_path(name))["text"].tolist()
        implementations = {"sgl": partial(scorer, texts), "vader": partial(score_with_vader, texts)}
        measured, baseline = run_benchmark(implementations, options.repeats).values()
        correlation = np.corrcoef(measured.result, baseline.result)[0, 1]
        assert correlation > _MIN_CORRELATION, f"the scores have a correlation of only {correlation:.2f}"
        table.add(
            {
                "texts": format_data_label(name),
                "sgl, texts per second": format_number(len(texts) / measured.seconds),
                "vaderSentiment": format_number(len(texts) / baseline.seconds),
                "ratio": f"{baseline.seconds / measured.seconds:.1f}",
                "MB": f"{1000 * measured.gigabytes:.0f} / {1000 * baseline.gigabytes:.0f}",
                "correlation of the scores": f"{correlation:.2f}",
            }
        )
