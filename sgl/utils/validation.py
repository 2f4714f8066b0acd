"""Validation of options."""

from numbers import Integral, Real
from typing import Any

from sgl.utils.errors import SglError, format_option


def validate_choice(option: str, value: object, choices: tuple[object, ...]) -> None:
    """Raise SglError unless `value` is in `choices`. The message does not list the choice None."""
    # 0 equals False, but header=0 means the opposite to a user of pandas.
    if value not in choices or (True in choices and type(value) is int):
        listing = ", ".join(str(choice) for choice in choices if choice is not None)
        raise SglError(f"{format_option(option)}={value} is not one of: {listing}")


def validate_integer(option: str, value: object, minimum: int = 1, maximum: int = 2**32 - 1) -> None:
    """Raise SglError unless `value` is an integer from `minimum` to `maximum`, inclusive."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        raise SglError(f"{option}={value} must be an integer from {minimum} to {maximum:,}")


def validate_number(option: str, value: object, low: float, high: float) -> None:
    """Raise SglError unless `value` is a number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        raise SglError(f"{option}={value} must be a number above {low:g} and below {high:g}")


def validate_widths(option: str, widths: Any) -> list[int]:
    """Return the layer widths of a network as a list, or raise SglError if they are invalid."""
    if not hasattr(widths, "__len__") or not 0 < len(widths) <= 16:
        raise SglError(f"{option}={widths} must list from 1 to 16 layer widths, as in {option}=[64,32]")
    for width in widths:
        validate_integer(option, width, maximum=4096)
    return [int(width) for width in widths]
