"""Running several jobs as one, so that they can share intermediate results through `job_memo`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from bench.execution.jobs import Failure, Job, JobExecutor, run_work
from bench.execution.resources import count_cores
from benchcore.context import progress_callback
from benchcore.memoization import job_memo

RUNS_PER_WORKER = 2  # so that a worker that finishes early finds more work


def split_batch[T](members: Sequence[T], executor: JobExecutor) -> list[Sequence[T]]:
    """Return runs of consecutive `members`: enough to keep each worker of `executor` busy, and otherwise few."""
    worker_count = len(members) if executor.cluster else executor.max_worker_count or count_cores()
    run_count = min(len(members), RUNS_PER_WORKER * worker_count)
    edges = [index * len(members) // run_count for index in range(run_count + 1)]
    return [members[start:stop] for start, stop in pairwise(edges)]


def merge_jobs(jobs: Sequence[Job]) -> Job:
    """Return a job that runs `jobs`, which have the same mode, in turn. Its result is the list of theirs."""
    return jobs[0]._replace(
        work=partial(_run_in_turn, [job.work for job in jobs]),
        cost=sum(job.cost for job in jobs),
        memory=max(job.memory for job in jobs),
        is_cancelled=lambda: all(job.is_cancelled() for job in jobs),
    )


def _run_in_turn(works: Sequence[Callable[[], Any]]) -> list[Any]:
    """After a Failure, the remaining `works` are skipped, and get that result too."""
    set_progress, results = progress_callback.get(), list[Any]()
    with job_memo.set({} if len(works) > 1 else None):
        for work in works:
            results.append(run_work(work, lambda fraction: set_progress((len(results) + fraction) / len(works))))
            if isinstance(results[-1], Failure):
                return results + results[-1:] * (len(works) - len(results))
            set_progress(len(results) / len(works))
    return results
