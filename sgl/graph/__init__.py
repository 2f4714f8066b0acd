"""The signed graph, its node ids, its adjacency index and its splits."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
