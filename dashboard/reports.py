"""Reports, each worked out once for each revision of the ledger."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, lru_cache
from typing import Any, Concatenate, ParamSpec, TypeVar

from tailspend.dashboard.backend import Backend
from tailspend.ledger.store import Db

P = ParamSpec("P")
T = TypeVar("T")

KEPT = 128


class Reports(ExitStack):
    """For one drawing of a page. It takes the ledger only if a report is new, and only once."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend

    def get(self, report: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        question = (report, args, tuple(kwargs.items()))
        kept: list[T] = _shelf(self._backend.revision(), question)
        if not kept:
            kept.append(report(self._db, *args, **kwargs))
        return kept[0]

    def fresh(
        self, report: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For downloads, which come after the drawing and are too large to keep."""
        with self._backend.open() as db:
            return report(db, *args, **kwargs)

    @cached_property
    def _db(self) -> Db:
        return self.enter_context(self._backend.open())


@lru_cache(KEPT)
def _shelf(revision: int, question: object) -> list[Any]:
    """The place of one answer, which every open page shares."""
    return []
