"""Markdown tables."""

import re
from collections.abc import Sequence


def format_header(fields: Sequence[str]) -> list[str]:
    return [format_row(fields), "|---" * len(fields) + "|"]


def format_row(fields: Sequence[str]) -> str:
    # Fields can contain user-supplied paths, so markup characters are escaped.
    return "| " + " | ".join(re.sub(r"[\\|<>\[\]`*&]", r"\\\g<0>", field) for field in fields) + " |"
