from .loader import OutOfFoldLoader as OutOfFoldLoader
from .pyg import (
    AddSignedFeatures as AddSignedFeatures,
    from_pyg as from_pyg,
    pyg_batch as pyg_batch,
    pyg_folds as pyg_folds,
    to_pyg as to_pyg,
)
