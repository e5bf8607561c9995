"""Loading whatever has changed among some files."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tailspend.ingest.discover import Found
from tailspend.ingest.options import MIB, ReadOptions
from tailspend.ledger.seen import forgotten
from tailspend.ledger.store import Db, Ledger

if TYPE_CHECKING:
    from tailspend.ingest.reading import Reading

COMMIT_BYTES = 64 * MIB  # of staged records; a kill loses no more work than this
COMMIT_FILES = 25_000
QUICK_BYTES = MIB  # so little is read sooner than the ledger is closed and opened again


class Observer:
    """Hears how a load goes. This one keeps quiet."""

    def progress(self, done_files: int, all_files: int) -> None: ...

    def loaded(self, readings: "list[Reading]") -> None: ...


@contextmanager
def load(
    ledger: Ledger,
    found: dict[str, Found],
    options: ReadOptions,
    observer: Observer,
    meanwhile: Callable[[], object],
) -> Iterator[Db]:
    """Read the files that have changed, then keep the ledger open for the caller.

    It is closed during any long reading, while `meanwhile` can prepare for what follows.
    """
    with ExitStack() as held:
        changed = list(found.values())
        if ledger.path.exists():
            changed = _changed(held.enter_context(ledger.open()), found, options)
        while changed and (
            overtaken := _read_and_commit(ledger, held, changed, options, observer, meanwhile)
        ):
            changed = _changed(held.enter_context(ledger.open()), found, options)
            changed = [file for file in changed if file.path in overtaken]
        yield held.enter_context(ledger.open())


def _changed(db: Db, found: dict[str, Found], options: ReadOptions) -> list[Found]:
    current = db.run(
        """
        select path, size, if(reader_version = $version, stamp, null), refusal is not null
        from files
        where stamp >= 0 and (reader_version = $version or refusal is not null)
        """,
        version=options.version(),
    ).fetchall()
    changed = dict(found)
    for path, size, stamp, is_refused in current:
        if (file := found.get(path)) and (file.size, file.stamp) == (size, stamp):
            changed.pop(path, None)
        elif is_refused and not file and not os.path.isfile(path):  # noqa: PTH113 - never raises
            # A refused file that has since been removed needs no more attention.
            db.run("delete from files where path = $path and position = 0", path=path)
            db.run("update files set refusal = null where path = $path", path=path)
    for path in forgotten(db) if changed else ():
        changed.pop(path, None)
    return list(changed.values())


def _read_and_commit(
    ledger: Ledger,
    held: ExitStack,
    changed: list[Found],
    options: ReadOptions,
    observer: Observer,
    meanwhile: Callable[[], object],
) -> set[str]:
    """Returns the paths that another load changed meanwhile, and leaves the ledger `held`."""
    # Imported only now, so that a report with nothing to load starts sooner.
    from tempfile import TemporaryDirectory

    from tailspend.ingest.commit import Batch, commit, known_files
    from tailspend.ingest.workers import plan, work_all

    def save(db: Db, batch: Batch) -> None:
        readings, paths = commit(db, batch)
        observer.loaded(readings)
        overtaken.update(paths)

    known, overtaken = {}, set[str]()
    if ledger.path.exists():
        known = known_files(held.enter_context(ledger.open()), (file.path for file in changed))
    with TemporaryDirectory(prefix="tailspend-", ignore_cleanup_errors=True) as scratch:
        tasks = plan(changed, known, options, Path(scratch))
        if len(tasks) > 1 or tasks[0].new_bytes > QUICK_BYTES:
            held.close()
        pending, done, staged_bytes = Batch(), 0, 0
        for task, batch in zip(tasks, work_all(tasks, meanwhile), strict=True):
            if staged_bytes > COMMIT_BYTES or len(pending.readings) > COMMIT_FILES:
                with ledger.open() as db:
                    save(db, pending)
                pending, staged_bytes = Batch(), 0
            pending.readings += batch.readings
            pending.staged += batch.staged
            staged_bytes += sum(staged.path.stat().st_size for staged in batch.staged)
            done += len(task.files)
            observer.progress(done, len(changed))
        save(held.enter_context(ledger.open()), pending)
    return overtaken
