"""What the providers' usage and cost APIs share: pages, and replies appended to one file."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from tailspend.ingest.json_reader import JsonReader, take_each, usd
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import DAY_MS, Charge

Object = dict[str, Any]

DIMENSIONS = ("start_time", "end_time", "group", "actor")  # besides those that are plain text
MORE_PAGES = (
    "the reply has more pages, so these totals may be too low. "
    "Ask again with page set to its next_page, and append that reply to this file."
)


class Page(msgspec.Struct):
    data: list[Object] | None = None
    has_more: bool | None = None
    next_page: Any = None


class Row(NamedTuple):
    charge: Charge
    report: str  # rows of different reports never restate each other
    width_ms: int


class ApiReport(JsonReader):
    """A file holds whole replies, or only the entries of their `data`."""

    resumes = False

    has_more: bool = False
    request: int = 0  # counts the requests, each of which may have several pages
    subjects: set[bytes] = set()  # what the entries of the present request were about
    rows: list[tuple[Row, int]] = []

    def entry_rows(self, entry: Object) -> Iterator[Row]:
        raise NotImplementedError

    def read(self, data: Data, sink: Sink) -> None:
        record = msgspec.json.decode(data)
        page = msgspec.convert(record, Page, strict=False)
        if page.data is None and "error" in record:
            raise BadRecord("the API answered with an error, so a page may be missing")
        entries = entries_of(record)
        subjects = set(map(_subject, entries))
        if subjects & self.subjects or (page.data is not None and not self.has_more):
            self.request, self.subjects = self.request + 1, set()
        self.subjects |= subjects
        self.has_more = bool(page.next_page) if page.has_more is None else page.has_more
        take_each(entries, self._take)

    def _take(self, entry: Object) -> None:
        self.rows += [(row, self.request) for row in self.entry_rows(entry)]

    def finish(self, sink: Sink) -> None:
        """Where several requests cover one period, the one with the largest total stands."""
        if self.has_more:
            sink.warn(MORE_PAGES)
        rows = _largest(self.rows, lambda row: (row.width_ms, row.charge.at_ms))
        rows = _largest([(row, row.width_ms) for row in rows], lambda row: _day(row.charge))
        for row in rows:
            sink.add(row.charge)
        sink.file.records = len(self.rows)
        if len(rows) < len(self.rows):
            sink.warn(
                "it holds several replies for one period, and only the largest counts. "
                "If they were filtered to different keys or workspaces, save each to its own file."
            )


def entries_of(record: Object) -> list[Any]:
    """The entries of a page, or the record itself if it is no page."""
    return data if isinstance(data := record.get("data"), list) else [record]


def dollars(amount: Decimal | None, currency: str | None, per_dollar: int = 1) -> Decimal:
    if (currency or "usd").lower() != "usd":
        raise BadRecord("its cost is not in US dollars")
    if (stated := usd(amount)) is None:
        raise BadRecord("it has no amount")
    return round(stated / per_dollar, 12)


def _subject(entry: Object) -> bytes:
    """An entry without its figures. No request answers twice about one period and grouping."""
    return msgspec.json.encode(
        {
            name: value
            if name in DIMENSIONS or (isinstance(value, str | bool) and "amount" not in name)
            else None
            for name, value in entry.items()
        }
    )


def _day(charge: Charge) -> int:
    return charge.at_ms // DAY_MS


def _largest(rows: list[tuple[Row, int]], period: Callable[[Row], Hashable]) -> list[Row]:
    """Each row comes with the number of its rival. Keeps each period's largest rival."""
    rivals: dict[Hashable, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row, rival in rows:
        rivals[row.report, period(row)][rival].append(row)
    return [row for found in rivals.values() for row in max(found.values(), key=_size)]


def _size(rows: list[Row]) -> tuple[Decimal | int, int]:
    return sum(_amount(row.charge) for row in rows), len(rows)


def _amount(charge: Charge) -> Decimal | int:
    if not charge.has_tokens:
        return charge.stated_usd or 0
    inputs = charge.input_tokens + charge.cache_write_tokens + charge.cache_read_tokens
    return inputs + charge.output_tokens
