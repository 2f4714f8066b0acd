from .metrics import (
    EMBEDDEDNESS_BINS as EMBEDDEDNESS_BINS,
    FALSE_POSITIVE_RATES as FALSE_POSITIVE_RATES,
    RECALLS as RECALLS,
    compute_auc as compute_auc,
    compute_metrics as compute_metrics,
)
from .protocol import Evaluation as Evaluation, evaluate as evaluate
