"""engine=dask, for task=features and task=predict."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from sgl import distributed
from sgl.cli.output import format_dropped_rows, print_status
from sgl.cli.tasks.options import PAIRS_OPTIONS, PairsTask
from sgl.graph import RowCounts
from sgl.io import READ_OPTIONS
from sgl.utils import SglError, get_thread_count, validate_choice, validate_integer

_TEXT_OPTIONS = ("matrix", "header", "encoding", "sheet", "pairs_header", "pairs_encoding", "pairs_sheet")
_LOOPBACK = "127.0.0.1"


class ClusterTask(PairsTask):
    engine: str = "local"
    scheduler: str | None = None
    workers: int | None = None
    parts: int | None = None

    def uses_dask(self) -> bool:
        validate_choice("engine", self.engine, ("local", "dask"))
        if self.engine != "dask":
            self.reject_options(["scheduler", "workers", "parts"], "without engine=dask")
        return self.engine == "dask"

    def run_on_dask(self, required: str, unused: list[str]) -> None:
        """`required` is the option without which the task needs the whole graph. `unused` are rejected."""
        out = self.get_output_path(is_table=False)
        for name in ("data", required):
            if not self.is_set(name):
                raise SglError(f"task={self.task.name} engine=dask needs {name}=")
        self.reject_options(_TEXT_OPTIONS, "to the Parquet edge lists that engine=dask reads")
        self.reject_options([*unused, "seed"], "with engine=dask")
        options = self.get_options(*READ_OPTIONS, *PAIRS_OPTIONS, "checkpoint", "parts", "device")
        options.setdefault("pairs", "blank")
        with self._open_client() as client:
            counts = distributed.write_with_dask(client, self.data_name, out, **options)
        edges = ", ".join(f"{counts[sign]:,} {sign}" for sign in ("positive", "negative", "unknown"))
        rows = RowCounts(counts["rows"], counts["self_loops"], counts["neutral"], counts["repeated"])
        print_status("data", f"{self.data}: {counts['nodes']:,} nodes; edges: {edges}")
        print_status("", f"read {rows.rows:,} rows; dropped {format_dropped_rows(rows)}")
        unseen = f"{counts['unseen']:,} touch an unseen node (no signed edge)"
        print_status("pairs", f"{counts['pairs']:,}, of which {unseen}")
        print_status("wrote", f"{counts['pairs']:,} rows to the directory {out}")

    @contextmanager
    def _open_client(self) -> Iterator[Any]:
        if find_spec("distributed") is None:
            raise SglError("engine=dask needs Dask: install sgl's dask extra")
        from distributed import Client, KilledWorker, LocalCluster

        with ExitStack() as stack:
            if self.scheduler is not None:
                self.reject_options(["workers"], "with scheduler=")
                try:
                    client = stack.enter_context(Client(self.scheduler, set_as_default=False))
                except (OSError, ValueError):
                    raise SglError(f"cannot reach scheduler={self.scheduler}: use tcp://HOST:PORT") from None
            else:
                worker_count = get_thread_count() if self.workers is None else self.workers
                validate_integer("workers", worker_count, maximum=1024)
                cluster = LocalCluster(
                    n_workers=worker_count,
                    threads_per_worker=1,
                    memory_limit=None,  # the steps keep nothing that Dask could spill
                    silence_logs=logging.CRITICAL,
                    # Anyone who can connect to one of Dask's ports can run code.
                    host=_LOOPBACK,
                    dashboard_address=f"{_LOOPBACK}:0",
                    scheduler_kwargs={"dashboard": False},
                )
                client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
            try:
                yield client
            except KilledWorker:
                raise SglError("Dask workers failed repeatedly (out of memory?): increase parts=") from None
