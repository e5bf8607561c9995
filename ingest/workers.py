"""Spreading the reading of many files over the processor's cores."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tailspend.ingest.commit import Batch
from tailspend.ingest.discover import Found
from tailspend.ingest.options import MIB, ReadOptions
from tailspend.ingest.reading import FileReader
from tailspend.ingest.staging import Staging
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.files import FileState

TASK_BYTES = 8 * MIB  # the least that is worth handing to another process
MAX_TASK_BYTES = 96 * MIB
FILE_OVERHEAD_BYTES = 32 * 1024  # opening a file takes about as long as reading this much
POOL_BYTES, POOL_TASKS = 24 * MIB, 4  # less is read sooner than workers start
WORKERS = min(os.cpu_count() or 1, 8)


class Task(NamedTuple):
    files: list[tuple[Found, dict[str, FileState]]]
    options: ReadOptions
    stem: Path

    @property
    def new_bytes(self) -> int:
        """Roughly: a file that has grown is taken to have been appended to."""
        sizes = ((file.size, known[""].size if "" in known else 0) for file, known in self.files)
        return sum(now - before if now > before else now for now, before in sizes)


def plan(
    files: list[Found], known: dict[str, dict[str, FileState]], options: ReadOptions, scratch: Path
) -> list[Task]:
    """Large files and large tasks come first, so that no core finishes late."""
    tasks: list[Task] = []
    left, room = sum(found.size + FILE_OVERHEAD_BYTES for found in files), 0
    for found in sorted(files, key=lambda found: (found.size < TASK_BYTES, found.path)):
        if room <= 0:
            tasks.append(Task([], options, scratch / str(len(tasks))))
            room = min(max(left // (2 * WORKERS), TASK_BYTES), MAX_TASK_BYTES)
        tasks[-1].files.append((found, known.get(found.path, {})))
        room -= found.size + FILE_OVERHEAD_BYTES
        left -= found.size + FILE_OVERHEAD_BYTES
    return tasks


def work(task: Task) -> Batch:
    staging = Staging(task.stem)
    reader = FileReader(task.options, staging)
    readings = [reading for file in task.files for reading in reader.read(*file)]
    return Batch(readings, staging.close())


def work_all(tasks: list[Task], meanwhile: Callable[[], object]) -> Iterator[Batch]:
    """Each task's batch, in order. `meanwhile` runs while the workers get going."""
    count = min(len(tasks), WORKERS)
    # Even one long task gets a process of its own, which gives all its memory back.
    if sum(task.new_bytes for task in tasks) < POOL_BYTES and len(tasks) < POOL_TASKS:
        yield from map(work, tasks)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # Forking is quickest, but safe only on Linux and in a process without threads.
    is_alone = sys.platform == "linux" and threading.active_count() == 1
    method = "fork" if is_alone and "polars" not in sys.modules else "spawn"
    pool = ProcessPoolExecutor(count, multiprocessing.get_context(method), _follow_parent)
    try:
        batches = pool.map(work, tasks)
        meanwhile()
        yield from batches
    except BrokenProcessPool as error:
        raise TailspendError(
            "A reader was killed, perhaps for lack of memory. Run again."
        ) from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _follow_parent() -> None:
    """Leave interrupts to the parent, and end with it even if it is killed."""
    import multiprocessing

    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.disable()  # a worker is short-lived, and its records hold no cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_and_exit, daemon=True).start()
