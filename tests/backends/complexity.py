"""A timeout for tests of asymptotic complexity."""

import os
from concurrent.futures import Future, wait
from threading import Thread
from unittest.mock import patch

import pytest

_TIMEOUT_SECONDS = 120  # linear work takes a few seconds, and 10^12 steps take several minutes
_WARM_UP_SIZE = 100


def run_with_timeout(check, size):
    """Call `check(size)`, and fail the test on timeout. An untimed, small call compiles the kernels first.

    A signal cannot interrupt a Numba kernel, so `check` runs in a daemon thread that a timeout abandons.
    """
    future = Future()

    def run_check():
        try:
            future.set_result(check(size))
        except BaseException as error:  # pytest's outcomes do not derive from Exception
            future.set_exception(error)

    check(_WARM_UP_SIZE)
    # With one worker, `run_parallel` starts no pool thread, which the interpreter would join at exit.
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        Thread(target=run_check, daemon=True).start()
        if wait([future], _TIMEOUT_SECONDS).not_done:
            pytest.fail(f"size={size:,} exceeded the timeout of {_TIMEOUT_SECONDS} s")
    future.result()
