"""Works as Prefect tasks: in this process, on every core, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import partial
from itertools import chain
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ProcessPoolTaskRunner, TaskRunner

from ..errors import UsageError
from ..pipeline.summary import Summary
from ..pipeline.work import Work, attempt
from .lifeline import start_worker

# Worker processes take some seconds to import their libraries; less work than this is done sooner without them.
WORTH_WORKERS_S = 20
on_progress: ContextVar[Callable[[Work, bool], None]] = ContextVar("on_progress", default=lambda work, done: None)


# The pipeline keeps its own cache, keyed by files, settings and weights, which Prefect's could not see.
@task(task_run_name="{title}", cache_policy=NO_CACHE, persist_result=False)
def batch(title: str, do: Callable[[], Summary]) -> Summary:
    """Grid one batch of files, or classify one grid."""
    return do()


def worker_count() -> int:
    """`AURORA_WORKERS`, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("AURORA_WORKERS", str(cores or 1))
    if not wanted.isdecimal() or not int(wanted):
        raise UsageError(f"AURORA_WORKERS must be a positive whole number, not {wanted!r}")
    return int(wanted)


def _dask_runner(address: str) -> tuple[TaskRunner[Any], int]:
    try:
        from distributed import Client
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise UsageError("AURORA_CLUSTER needs the package's `dask` extra") from None
    with Client(address) as client:
        threads = sum(client.nthreads().values())
    return DaskTaskRunner(address=address), max(threads, worker_count())


def as_tasks(works: Iterable[Work]) -> Iterator[tuple[Work, Summary]]:
    """Each work's summary, in order. Only a few are submitted ahead, so memory follows the batch."""
    works = iter(works)
    ahead: list[Work] = []
    for work in works:
        ahead.append(work)
        if worth_workers := len(ahead) > 1 and sum(each.cost_s for each in ahead) > WORTH_WORKERS_S:
            break
    if not ahead:
        return
    works = chain(ahead, works)
    if address := os.environ.get("AURORA_CLUSTER"):
        finished = _submitted(works, *_dask_runner(address))
    elif (worth_workers or "AURORA_WORKERS" in os.environ) and (count := worker_count()) > 1:
        finished = _submitted(works, ProcessPoolTaskRunner(count, initializer=start_worker), count)
    else:
        finished = ((work, attempt(work.title, partial(batch, work.title, work.do))) for work in works)
    on_progress.get()(ahead[0], False)
    for work, summary in finished:
        on_progress.get()(work, True)
        yield work, summary


def _submitted(works: Iterator[Work], runner: TaskRunner[Any], workers: int) -> Iterator[tuple[Work, Summary]]:
    waiting: deque[tuple[Work, Any]] = deque()

    def oldest() -> tuple[Work, Summary]:
        work, future = waiting.popleft()
        return work, attempt(work.title, future.result)

    with runner:
        for work in works:
            waiting.append((work, runner.submit(batch, {"title": work.title, "do": work.do})))
            if len(waiting) > 3 * workers:
                yield oldest()
        while waiting:
            yield oldest()
