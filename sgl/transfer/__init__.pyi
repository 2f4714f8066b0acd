from .base import (
    HIGH_SIMILARITY as HIGH_SIMILARITY,
    LOW_SIMILARITY as LOW_SIMILARITY,
    MIN_SIGNED_FRACTION as MIN_SIGNED_FRACTION,
    TransferModel as TransferModel,
)
from .features import BLIND as BLIND, CONTEXT as CONTEXT, SETTINGS as SETTINGS
from .paper import (
    NMTFPredictor as NMTFPredictor,
    SourceOnlyPredictor as SourceOnlyPredictor,
    SPBBTLPredictor as SPBBTLPredictor,
)
from .predictor import TransferPredictor as TransferPredictor
from .solver import ALPHA as ALPHA, STATUSES as STATUSES, Codes as Codes, solve as solve
