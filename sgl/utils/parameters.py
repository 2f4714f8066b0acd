"""Classes whose annotated attributes are their constructor's parameters."""

from dataclasses import dataclass
from typing import Any, dataclass_transform


@dataclass_transform(kw_only_default=True, eq_default=False)
class KeywordDataclass:
    """Each subclass is a keyword-only dataclass, unless it has or inherits a hand-written constructor."""

    _is_generated = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._is_generated = "__init__" not in vars(cls) and cls._is_generated
        dataclass(init=cls._is_generated, kw_only=True, eq=False, repr=False)(cls)
