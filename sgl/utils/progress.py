"""Progress reporting for long loops. Nothing is shown unless a caller installs a reporter."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Reporter = Callable[[Iterable[Any], str, int], Iterable[Any]]

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


def track_progress[Item](items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    """Pass `items`, of which there are `total`, through the installed reporter."""
    reporter = _reporter.get()
    return items if reporter is None or total < 2 else reporter(items, label, total)


def iterate_chunks(row_count: int, chunk_size: int, label: str) -> Iterable[slice]:
    """Tracked slices that cover `row_count` rows: at least one, so that an empty result still has a shape."""
    slices = [slice(start, start + chunk_size) for start in range(0, max(row_count, 1), chunk_size)]
    return track_progress(slices, label, len(slices))


@contextmanager
def report_progress(reporter: Reporter) -> Iterator[None]:
    """Within the block, pass each long loop through `reporter(items, label, total)`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)
