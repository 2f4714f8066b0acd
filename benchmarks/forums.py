"""The default negative-link finder on generated forums, where most interaction pairs are neutral."""

from types import SimpleNamespace

import numpy as np

import sgl
from benchmarks.common import Table


def run(options: SimpleNamespace, table: Table) -> None:
    for negative_fraction in (0.07, 0.02, 0):
        predictions, labels = [], []
        for seed in options.seeds:
            links, interactions, truth = sgl.generate_forum(options.comments, seed, negative_fraction)
            finder = sgl.NegativeLinkFinder(seed=seed).fit(links, interactions)
            predictions.append(finder.predict() < 0)
            labels.append(truth.get_signs(*truth.locate_pairs(finder.candidates_)) < 0)
        flagged, is_negative = np.concatenate(predictions), np.concatenate(labels)
        table.add(
            {
                "negative links among the pairs": f"{negative_fraction:.0%}",
                "unlinked pairs flagged": f"{flagged.mean():.2%}",
                "precision": f"{is_negative[flagged].mean():.2f}" if negative_fraction else "",
                "recall": f"{flagged[is_negative].mean():.2f}" if negative_fraction else "",
            }
        )
