"""Reports, each worked out once for each revision of the ledger."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from tailspend.dashboard.backend import Backend
from tailspend.ledger.store import Db

P = ParamSpec("P")
T = TypeVar("T")

KEPT = 128


class Reports:
    """For one drawing of a page. It takes the ledger only if a report is new, and only once."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._held = backend, ExitStack()
        self._db: Db | None = None

    def get(self, report: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        question = report, repr((args, kwargs))  # the rules cannot be hashed
        kept: list[T] = _shelf(self._backend.revision(), question)
        if not kept:
            self._db = self._db or self._held.enter_context(self._backend.open())
            kept.append(report(self._db, *args, **kwargs))
        return kept[0]

    def fresh(
        self, report: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For downloads, which come after the drawing and are too large to keep."""
        with self._backend.open() as db:
            return report(db, *args, **kwargs)

    def release(self) -> None:
        """Give the ledger up, before waiting for anything else."""
        self._db = None
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._held.__exit__(*error)  # the ledger puts its own failures into words


@lru_cache(KEPT)
def _shelf(revision: int, question: object) -> list[Any]:
    """The place of one answer, which every open page shares."""
    return []
