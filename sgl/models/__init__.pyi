from .base import SignModel as SignModel
from .checkpoint import Checkpoint as Checkpoint, validate_destination as validate_destination
from .counting import CountModel as CountModel
from .dbn import (
    DBNFeaturesPredictor as DBNFeaturesPredictor,
    DBNPredictor as DBNPredictor,
    DBNUnsupervisedPredictor as DBNUnsupervisedPredictor,
)
from .estimator import (
    Estimator as Estimator,
    SignClassifier as SignClassifier,
    build_prediction_frame as build_prediction_frame,
    compute_prior_logit as compute_prior_logit,
    threshold_signs as threshold_signs,
    validate_both_signs as validate_both_signs,
    validate_direction as validate_direction,
)
from .friend_tns import FriendTNSPredictor as FriendTNSPredictor
from .holdouts import assign_holdouts as assign_holdouts
from .loading import load_model as load_model, read_count_checkpoint as read_count_checkpoint
from .logistic import LogisticPredictor as LogisticPredictor
from .registry import (
    get_base_class as get_base_class,
    get_model_class as get_model_class,
    list_model_names as list_model_names,
)
from .regression import fit_standardized_logistic as fit_standardized_logistic
from .serialization import restore_model as restore_model
from .signed_gcn import SignedGCNPredictor as SignedGCNPredictor
from .structural import SignPredictor as SignPredictor
