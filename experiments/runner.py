"""The one runner for every job that needs many runs: in this process, or on Dask."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack
from functools import partial
from itertools import batched, islice
from typing import Any, Self

from ..model.errors import InputError, check_range
from ..model.progress import progress_bar

MAX_WORKERS = 512
LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
_QUEUED_PER_THREAD = 3
_LOCAL_WORKERS = {
    "distributed.worker.multiprocessing-method": "spawn",  # forking after JAX starts can deadlock
    "distributed.worker.profile.enabled": False,
    # Dask's default hands each freed array back to the system, which makes a run 3 times slower.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


class Runner:
    """Apply a function to many tasks.

    `workers` local processes (default: one a core) start on first use and last until the `with`
    block ends, so whatever a function compiles is compiled once a worker. One worker means this
    process, without Dask. `scheduler` joins a running cluster instead. A task must carry its own
    seed: then results do not depend on who runs it.

        with Runner(workers=2) as runner:
            squares = runner.map(square, range(100), label="Squaring")
    """

    def __init__(
        self, *, workers: int | None = None, scheduler: str | None = None, progress: bool = False
    ) -> None:
        if workers is not None and scheduler is not None:
            raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
        if workers is None:
            from dask.system import CPU_COUNT

            workers = min(CPU_COUNT, MAX_WORKERS)
        check_range("workers", workers, 1, MAX_WORKERS)
        self.workers, self.scheduler, self.progress = workers, scheduler, progress
        self._client: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client = None
        self._cleanup.close()

    def map[T, R](
        self, function: Callable[[T], R], tasks: Iterable[T], *, label: str = "", batch: int = 1
    ) -> list[R]:
        """Every result, in the order of the tasks."""
        results = dict(self.stream(function, tasks, label=label, batch=batch))
        return [results[index] for index in range(len(results))]

    def stream[T, R](
        self,
        function: Callable[[T], R],
        tasks: Iterable[T],
        *,
        label: str = "",
        batch: int = 1,
        total: int | None = None,
    ) -> Iterator[tuple[int, R]]:
        """Yield (task's position, result) as each finishes, holding only a few at a time.

        `batch` tasks travel together: aim for a tenth of a second of work or more. The first
        error in a task is raised here. The tasks of a lost worker are run again.
        """
        total = len(tasks) if isinstance(tasks, Sized) else total
        batches = batched(enumerate(tasks), batch, strict=False)
        alone = self.workers == 1 or (total is not None and total <= batch and not self._client)
        if alone and self.scheduler is None:
            finished = (_apply(function, numbered) for numbered in batches)
        else:
            finished = self._on_cluster(function, batches)
        with progress_bar(label or "Running", total, self.progress) as advance:
            for results in finished:
                advance(len(results))
                yield from results

    def _on_cluster(self, function: Callable[..., Any], batches: Iterator[Any]) -> Iterator[Any]:
        from distributed import as_completed

        client = self._client = self._client or self._connect()
        pending = as_completed(loop=client.loop)
        while True:
            # Asked each time, since a cluster can grow while the job runs.
            room = _QUEUED_PER_THREAD * max(sum(client.nthreads().values()), 1) - pending.count()
            for numbered in islice(batches, max(room, 0)):
                # Bound first, since Dask would search plain arguments for tasks of its own.
                pending.add(client.submit(partial(_apply, function, numbered), pure=False))
            if pending.is_empty():
                return
            for future in pending.next_batch():
                yield future.result()
                future.release()

    def _connect(self) -> Any:
        import dask.config
        from distributed import Client, LocalCluster

        keep = self._cleanup.enter_context
        if self.scheduler is not None:
            try:
                return keep(Client(self.scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler answers at '{self.scheduler}': start one with "
                    "`dask scheduler`, and give its address as tcp://HOST:PORT"
                ) from error

        # A spawned process would run the user's script again, unless it guards its main block.
        # Dask sends what the script defines by value, so workers need not know of it.
        main = vars(sys.modules["__main__"])
        hidden = {name: main[name] for name in ("__file__", "__spec__") if name in main}
        main.update(dict.fromkeys(hidden))
        self._cleanup.callback(main.update, hidden)

        keep(dask.config.set(_LOCAL_WORKERS))
        cluster = LocalCluster(
            n_workers=self.workers,
            threads_per_worker=1,
            memory_limit=None,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,  # a task's error is raised to the caller, once
        )
        return keep(Client(keep(cluster), set_as_default=False))


def _apply(function: Callable[..., Any], numbered: Iterable[tuple[int, Any]]) -> list[Any]:
    return [(index, function(task)) for index, task in numbered]
