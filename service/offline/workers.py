"""Running batch jobs: in this process while that is quick, else on all cores or on a Dask cluster."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ...configs.errors import UserError
from ..terminal import progress
from .lifeline import follow, lifeline

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger(__name__)

PAYING_S = 3.0
"""Work that is shorter than this is over before new processes have imported their libraries."""
CONNECT_TIMEOUT_S = 10

ResultT = TypeVar("ResultT")


class Workers:
    """Maps a function over jobs. The results are the same, and in the same order, wherever they ran.

    `jobs` is the number of processes; None takes all cores once the work has proved long enough.
    """

    def __init__(self, jobs: int | None = None, bars: "Progress | None" = None) -> None:
        self._jobs = jobs
        self._bars = bars

    def expect(self, seconds: float) -> None:
        """Take all cores from now on, if that pays for work of this length."""
        if self._jobs is None and seconds > PAYING_S:
            self._jobs = -1

    def map(
        self, function: Callable[..., ResultT], jobs: Sequence[tuple[Any, ...]], title: str
    ) -> list[ResultT]:
        """`function(*job)` for each job, under a progress bar with this title."""
        return list(self.track(self._run(function, jobs), len(jobs), title))

    def track(self, steps: Iterable[ResultT], count: int, title: str) -> Iterator[ResultT]:
        """`steps`, under a progress bar."""
        if self._bars is None:
            yield from steps
            return
        task = self._bars.add_task(title, total=count)
        yield from self._bars.track(steps, count, task_id=task)
        self._bars.remove_task(task)

    def _run(self, function: Callable[..., ResultT], jobs: Sequence[tuple[Any, ...]]) -> Iterator[ResultT]:
        done, spent_s = 0, 0.0
        while done < len(jobs) and self._jobs in (None, 1):
            started = time.process_time()
            yield function(*jobs[done])
            last_s = time.process_time() - started
            done += 1
            # The first job also pays for imports, so it counts only if it is long in itself.
            if done > 1 or last_s > PAYING_S:
                spent_s += last_s
            if (left := len(jobs) - done) > 1:
                self.expect(spent_s / done * left)
        if done < len(jobs):
            from joblib import Parallel, delayed

            # Shared memory maps would reach the stages read-only.
            parallel = Parallel(
                self._jobs,
                return_as="generator",
                max_nbytes=None,
                initializer=follow,
                initargs=lifeline(),
            )
            yield from parallel(delayed(function)(*job) for job in jobs[done:])


@contextlib.contextmanager
def open_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Workers with progress bars, on this machine or on the Dask cluster of that `scheduler`."""
    with _cluster(scheduler) if scheduler else contextlib.nullcontext(), progress() as bars:
        yield Workers(-1 if scheduler else jobs, bars)


@contextlib.contextmanager
def _cluster(scheduler: str) -> Iterator[None]:
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise UserError('--scheduler needs Dask: pip install "rotorwatch[dask]"') from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot reach a Dask scheduler at {scheduler} ({error}): start `dask scheduler`, "
            "and give the address that it prints"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError:
            raise UserError(f"The Dask cluster has no workers: start `dask worker {scheduler}`") from None
        if sum(client.nthreads().values()) == 1:
            log.warning("The Dask cluster has only one thread, so joblib keeps the work here: add a worker.")
        with parallel_config(backend="dask"):
            yield
