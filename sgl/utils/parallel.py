"""Parallelism on Python threads. The Numba kernels, NumPy, Arrow and torch all release the GIL.

Numba's own thread pool would reset torch's thread count and make a later fork, such as a DataLoader's, abort.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any

import numba

_MIN_ITEMS_PER_THREAD = 8192

_thread_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
"""The thread limit within a worker of `map_in_order`, so that nested work does not oversubscribe the CPU."""


def get_thread_count() -> int:
    """The number of threads that the caller may use, capped by NUMBA_NUM_THREADS and OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    thread_count: int = _thread_budget.get() or numba.config.NUMBA_NUM_THREADS
    return max(1, min(thread_count, int(limit))) if limit.isdigit() else thread_count


def run_parallel(function: Callable[..., Any], item_count: int, *arguments: Any) -> list[Any]:
    """Call `function(worker, worker_count, *arguments)` on a number of threads that suits `item_count`."""
    worker_count = min(get_thread_count(), 1 + item_count // _MIN_ITEMS_PER_THREAD)
    with ThreadPoolExecutor(worker_count) as pool:
        futures = [pool.submit(function, index, worker_count, *arguments) for index in range(1, worker_count)]
        return [function(0, worker_count, *arguments), *(future.result() for future in futures)]


def map_in_order[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    max_workers: int = 64,
    oversubscription: int = 1,
) -> Iterator[Result]:
    """`map` on at most `max_workers` threads. It prefetches one item per thread, so memory stays bounded.

    With several cores, it starts `oversubscription` threads for each, which balances a few long items.
    """
    items, thread_count = iter(items), get_thread_count()
    max_workers = min(max_workers, thread_count * oversubscription) if thread_count > 1 else 1
    prefetched = deque(islice(items, max(1, max_workers)))
    worker_count = len(prefetched)
    items = chain((prefetched.popleft() for _ in range(worker_count)), items)  # retains no finished item
    if worker_count < 2:
        yield from map(function, items)
        return
    budget = max(1, thread_count // worker_count)
    pool = ThreadPoolExecutor(worker_count, initializer=_thread_budget.set, initargs=(budget,))
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)  # an interrupt should not wait for the queue
