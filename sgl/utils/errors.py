"""The errors that sgl raises for input or an environment that it cannot use."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_MAX_QUOTED_LENGTH = 120
_option_prefix: ContextVar[tuple[str, Collection[str]]] = ContextVar("option_prefix", default=("", ()))


class SglError(ValueError):
    """Invalid input or options. The one-line message names the cause and, if there is one, the fix."""


class InsufficientDataError(SglError):
    """The graph has too few signs or distinct times to fit a model."""


class UnsupportedEnvironmentError(SglError):
    """The input is valid, but a library that it needs does not work on this Python version."""


def quote_value(value: object) -> str:
    """Format `value` for an error message: truncated, quoted and on one line."""
    text = str(value)
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else text[: _MAX_QUOTED_LENGTH - 3] + "...")


def format_option(name: str) -> str:
    """Return the user's name for the read option `name` of the current file, for an error message."""
    prefix, names = _option_prefix.get()
    return prefix + name if name in names else name


@contextmanager
def prefix_options(prefix: str, names: Collection[str]) -> Iterator[None]:
    """Within the block, `format_option` prepends `prefix` to each of `names`, as in pairs_header."""
    token = _option_prefix.set((prefix, names))
    try:
        yield
    finally:
        _option_prefix.reset(token)
