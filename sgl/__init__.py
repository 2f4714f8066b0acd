"""sgl: is a link trust or distrust?

This package and each subpackage import the names of their `__init__.pyi` on first use, so that a command
loads only the libraries that it needs.
"""

import lazy_loader

__version__ = "0.6.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
