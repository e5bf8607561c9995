"""A report's last answer, so that asking again when nothing has changed needs no database."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import GenericAlias
from typing import Any, Generic, TypeVar

import msgspec
from xxhash import xxh3_128_hexdigest

from tailspend.home import Home, Stamp, stamp
from tailspend.ingest.discover import Found
from tailspend.ledger.store import Db

Report = TypeVar("Report")


class LastAnswer(Generic[Report]):
    """`question` must hold all that the answer depends on, but the ledger, files and code."""

    def __init__(
        self, home: Home, report: Callable[..., Report], question: object, found: dict[str, Found]
    ) -> None:
        self._home, self._path, self._found = home, home.answers / report.__name__, found
        self._kind: Any = GenericAlias(tuple, (report.__annotations__["return"], str | None))
        parts = [question, list(found.values()), _code_stamps()]
        self._question = msgspec.msgpack.encode(parts, enc_hook=repr)

    def recall(self) -> tuple[Report, str | None] | None:
        """The report and its warning, if they still hold."""
        with suppress(OSError, msgspec.DecodeError):
            key, _, saved = self._path.read_bytes().partition(b"\n")
            if key == self._key():
                answer: tuple[Report, str | None] = msgspec.json.decode(saved, type=self._kind)
                return answer
        return None

    def remember(self, db: Db, report: Report, warning: str | None) -> None:
        for row in db.rows("select path, stamp from files where refusal is not null"):
            if not (file := self._found.get(row["path"])) or file.stamp != row["stamp"]:
                return  # this refusal can end without any change to the files found
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            draft = self._path.with_suffix(".tmp")
            draft.write_bytes(self._key() + b"\n" + msgspec.json.encode([report, warning]))
            draft.replace(self._path)

    def _key(self) -> bytes:
        ledger = self._home.ledger_stamp()
        return xxh3_128_hexdigest(self._question + repr(ledger).encode()).encode()


def _code_stamps() -> list[Stamp]:
    """Changes with any upgrade of the metrics or the price list."""
    specs = [
        find_spec(name) for name in ("tailspend.analytics", "tailspend.ledger", "genai_prices")
    ]
    folders = [Path(spec.origin).parent for spec in specs if spec and spec.origin]
    patterns = ("*.py", "sql/*")
    return [stamp(file) for one in folders for glob in patterns for file in sorted(one.glob(glob))]
