"""Reports as JSON, each worked out once for a state of the ledger."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache

from starlette.responses import Response

from tailspend.analytics.scope import Scope
from tailspend.analytics.serialise import to_json
from tailspend.service.backend import Service
from tailspend.service.failures import blaming_the_request
from tailspend.service.queries import Scoped

KEPT_ANSWERS = 32


class Answers:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._turn = threading.Lock()  # many who ask the same at once cause one query
        self._revision: int | None = None
        self._recall = lru_cache(KEPT_ANSWERS)(self._work_out)

    def __call__(self, report: Callable[..., object], *args: Hashable) -> Response:
        """`report(db, *args)`, as the command prints it with `--json`."""
        with self._turn:
            # Read first: an answer may then be newer than its revision, but never older.
            if self._revision != (revision := self.service.revision()):
                self._revision = revision
                self._recall.cache_clear()
            return Response(self._recall(report, *args), media_type="application/json")

    def scope(self, query: Scoped) -> Scope:
        given = query.model_dump(include=set(Scoped.model_fields))
        with blaming_the_request():
            return Scope(**given | {"tz": query.tz or self.service.timezone})

    def _work_out(self, report: Callable[..., object], *args: Hashable) -> bytes:
        with self.service.open() as db, blaming_the_request():
            answer = report(db, *args)
        return to_json(answer)
