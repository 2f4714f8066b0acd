import pytest

from sgl.utils import parallel


@pytest.fixture(autouse=True)
def set_four_threads(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def test_map_in_order_preserves_order_and_bounds_prefetching():
    consumed = []
    items = (consumed.append(item) or item for item in range(50))
    for index, square in enumerate(parallel.map_in_order(lambda item: item**2, items)):
        assert square == index**2
        assert len(consumed) <= index + 5
    assert index == 49


@pytest.mark.parametrize(("item_count", "expected"), [(0, set()), (1, {4}), (2, {2}), (9, {1})])
def test_workers_divide_the_thread_budget(item_count, expected):
    assert set(parallel.map_in_order(lambda _: parallel.get_thread_count(), range(item_count))) == expected
