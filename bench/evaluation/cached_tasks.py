"""Running one stage's tasks: cached results are reused, and tasks with the same key share one job."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from bench.execution.batches import merge_jobs, split_batch
from bench.execution.jobs import Failure, Job, JobExecutor
from bench.storage.cache import Cache, CacheError
from benchcore.errors import format_error


class Task(NamedTuple):
    cell_index: int
    key: str
    build_job: Callable[[], Job]  # called only on a cache miss, since it loads features
    location: str = ""  # is appended to the cause if the job fails
    batch: Hashable = None  # a cell's tasks with the same one, other than None, run in one job and share `job_memo`
    is_divisible: bool = False  # the batch may be split among the workers, in order


class StageResult[K](NamedTuple):
    values: dict[K, Any]  # by task id; a failed cell may lack some
    failures: dict[int, str]  # the first cause, by cell index


def run_tasks[K: Hashable](title: str, tasks: Mapping[K, Task], cache: Cache, executor: JobExecutor) -> StageResult[K]:
    """Return the value of each of `tasks`. A failure cancels the cell's other jobs, unless another cell shares them."""
    ids_by_key: dict[str, list[K]] = {}
    for task_id, task in tasks.items():
        ids_by_key.setdefault(task.key, []).append(task_id)
    result = StageResult[K]({}, {})
    jobs: dict[str, Job] = {}
    keys_by_batch: dict[Hashable, list[str]] = {}
    for key, task_ids in ids_by_key.items():
        if (value := cache.load_entry(key)) is not None:
            result.values.update(dict.fromkeys(task_ids, value))
        elif job := _build_shared_job([tasks[task_id] for task_id in task_ids], result.failures):
            jobs[key], task = job._replace(work=partial(_run_and_cache, cache, key, job.work)), tasks[task_ids[0]]
            keys_by_batch.setdefault(key if task.batch is None else (task.cell_index, task.batch), []).append(key)
    keys_by_job: list[Sequence[str]] = []
    for batch_keys in keys_by_batch.values():
        is_divisible = tasks[ids_by_key[batch_keys[0]][0]].is_divisible
        keys_by_job += split_batch(batch_keys, executor) if is_divisible else [batch_keys]
    merged_jobs = [merge_jobs([jobs[key] for key in keys]) for keys in keys_by_job]
    for job_index, values in executor.run_jobs(title, merged_jobs):
        import scipy.special  # noqa: F401  (the intervals need it, and this process is idle until the last job ends)

        keys = keys_by_job[job_index]
        for key, value in zip(keys, [values] * len(keys) if isinstance(values, Failure) else values, strict=True):
            for task_id in ids_by_key[key]:
                if isinstance(value, Failure):
                    result.failures.setdefault(tasks[task_id].cell_index, value.cause + tasks[task_id].location)
                else:
                    result.values[task_id] = value
    return result


def run_task_groups[K: Hashable](
    title: str, groups: Sequence[Mapping[K, Task]], cache: Cache, executor: JobExecutor
) -> list[StageResult[K]]:
    """Return the result of `run_tasks` for each of `groups`, which have their own cells and share one pool of jobs."""
    stride = 1 + max((task.cell_index for tasks in groups for task in tasks.values()), default=0)
    merged_tasks = {
        (group_index, task_id): task._replace(cell_index=group_index * stride + task.cell_index)
        for group_index, tasks in enumerate(groups)
        for task_id, task in tasks.items()
    }
    merged, results = run_tasks(title, merged_tasks, cache, executor), [StageResult[K]({}, {}) for _ in groups]
    for (group_index, task_id), value in merged.values.items():
        results[group_index].values[task_id] = value
    for merged_index, cause in merged.failures.items():
        results[merged_index // stride].failures[merged_index % stride] = cause
    return results


def _build_shared_job(tasks: list[Task], failures: dict[int, str]) -> Job | None:
    """Build the job from any cell that has not failed. An exception, as in reading features, fails that cell."""
    for task in tasks:
        if task.cell_index in failures:
            continue
        try:
            job = task.build_job()
        except CacheError:
            raise
        except Exception as error:
            failures[task.cell_index] = format_error(error)
        else:
            return job._replace(is_cancelled=lambda: all(task.cell_index in failures for task in tasks))
    return None


def _run_and_cache(cache: Cache, key: str, work: Callable[[], object]) -> object:
    """The worker stores the value, so that an interruption loses only the jobs in progress."""
    value = work()
    cache.store_entry(key, value)
    return value
