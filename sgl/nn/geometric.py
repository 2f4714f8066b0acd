"""The PyTorch Geometric classes that sgl uses, and whether this Python version can build PyG's layers."""

import platform
import warnings

from sgl.utils import UnsupportedEnvironmentError

with warnings.catch_warnings():
    # PyG 2.8 calls the deprecated torch.jit.script on import, for pooling classes that sgl does not use.
    warnings.filterwarnings("ignore", r"`torch\.jit\.script` is")
    import torch_geometric
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.nn import MessagePassing, SignedGCN
    from torch_geometric.transforms import BaseTransform

__all__ = ["BaseTransform", "Data", "HeteroData", "SignedGCN", "validate_message_passing"]


def validate_message_passing() -> None:
    """Build an empty PyG layer, so that a PyG release that supports this Python passes without a change here.

    Raises:
        UnsupportedEnvironmentError: PyG cannot build message-passing layers, as with PyG 2.8 on Python 3.15.
    """
    try:
        MessagePassing()
    except TypeError as error:
        raise UnsupportedEnvironmentError(
            f"PyTorch Geometric {torch_geometric.__version__} cannot build message-passing layers on Python "
            f"{platform.python_version()}: use Python 3.14"
        ) from error
