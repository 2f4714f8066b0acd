from .backends import FEATURE_NAMES as FEATURE_NAMES
from .datasets import (
    generate_forum as generate_forum,
    generate_graph as generate_graph,
    load_dataset as load_dataset,
)
from .distributed import write_with_dask as write_with_dask
from .evaluation import evaluate as evaluate
from .features import edge_features as edge_features, training_table as training_table
from .graph import SignedGraph as SignedGraph
from .integrations import (
    AddSignedFeatures as AddSignedFeatures,
    OutOfFoldLoader as OutOfFoldLoader,
    from_pyg as from_pyg,
    pyg_batch as pyg_batch,
    pyg_folds as pyg_folds,
    to_pyg as to_pyg,
)
from .io import (
    from_networkx as from_networkx,
    from_pandas as from_pandas,
    from_scipy as from_scipy,
    read_graph as read_graph,
    read_interactions as read_interactions,
    to_networkx as to_networkx,
    to_pandas as to_pandas,
    to_scipy as to_scipy,
)
from .models import (
    DBNFeaturesPredictor as DBNFeaturesPredictor,
    DBNPredictor as DBNPredictor,
    DBNUnsupervisedPredictor as DBNUnsupervisedPredictor,
    FriendTNSPredictor as FriendTNSPredictor,
    LogisticPredictor as LogisticPredictor,
    SignedGCNPredictor as SignedGCNPredictor,
    SignPredictor as SignPredictor,
    load_model as load_model,
)
from .negative import (
    NegativeLinkFinder as NegativeLinkFinder,
    PolarityScorer as PolarityScorer,
    SABTFinder as SABTFinder,
)
from .transfer import TransferPredictor as TransferPredictor
from .utils import SglError as SglError

__version__: str
