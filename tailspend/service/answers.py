"""Reports as JSON, each worked out once for a state of the ledger."""

import threading
from collections.abc import Callable

from starlette.responses import Response

from tailspend.analytics.scope import Scope
from tailspend.analytics.serialise import to_json
from tailspend.ingest.options import MIB
from tailspend.service.backend import Service
from tailspend.service.failures import blaming_the_request
from tailspend.service.queries import Scoped

KEPT_ANSWERS, KEPT_BYTES = 32, 64 * MIB


class Answers:
    def __init__(self, service: Service) -> None:
        self.service = service
        self._turn = threading.Lock()  # many who ask the same at once cause one query
        self._kept: dict[object, tuple[int, bytes]] = {}  # with their revisions, oldest first

    def __call__(self, report: Callable[..., object], *args: object) -> Response:
        """`report(db, *args)`, as the command prints it with `--json`."""
        revision, answer = self._kept.get(question := (report, repr(args)), (None, b""))
        if revision != self.service.revision():
            with self._turn:
                answer = self._work_out(question, report, args)
        return Response(answer, media_type="application/json")

    def scope(self, query: Scoped) -> Scope:
        given = query.model_dump(include=set(Scoped.model_fields))
        given["tz"] = query.tz or self.service.timezone
        with blaming_the_request():
            return Scope(**given)

    def _work_out(
        self, question: object, report: Callable[..., object], args: tuple[object, ...]
    ) -> bytes:
        # Read first: an answer may then be newer than its revision, but never older.
        now = self.service.revision()
        revision, answer = self._kept.pop(question, (None, b""))
        if revision != now:
            with self.service.open() as db, blaming_the_request():
                answer = to_json(report(db, *args))
        self._kept[question] = now, answer
        while len(self._kept) > KEPT_ANSWERS or self._kept_bytes() > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        return answer

    def _kept_bytes(self) -> int:
        return sum(len(answer) for _, answer in self._kept.values())
