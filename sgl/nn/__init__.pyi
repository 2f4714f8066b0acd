from .convolution import Messages as Messages, build_messages as build_messages, embed_nodes as embed_nodes
from .dbn import DBN as DBN, Pretrainer as Pretrainer
from .ensemble import Ensemble as Ensemble
from .rbm import RBM as RBM, Schedule as Schedule
from .state import (
    export_arrays as export_arrays,
    fork_seeded_rng as fork_seeded_rng,
    load_arrays as load_arrays,
)
from .threads import limit_threads as limit_threads
from .training import TrainingSet as TrainingSet, train_ensemble as train_ensemble
