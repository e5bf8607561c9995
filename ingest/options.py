"""The settings that change how files are read, and the limits past which they are refused."""

from typing import Literal

import msgspec
from msgspec import Struct

from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import stable_id

READERS_VERSION = 4  # raise it when a reader improves: surviving files are then read again

MIB = 2**20
MAX_RECORD_BYTES = 256 * MIB
MAX_TABLE_BYTES = 1024 * MIB
MAX_ROW_BYTES = 64 * MIB  # of CSV
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 10_000_000, 1000, 250_000_000
MAX_SHEET_CELLS = 30_000_000
# A compressed file may unpack to the larger of these: a size, and a multiple of its own.
MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO = 256 * MIB, 200
MAX_UNRECOGNISED_BYTES = 16 * MIB
MAX_EXPORT_ROWS = 1_000_000  # or one for each byte of the export, if that is more
MAX_KEPT_PROBLEMS = 1000

PlainColumn = Literal[
    "timestamp",
    "session_id",
    "model",
    "input_tokens",
    "prompt_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
    "cache_read_tokens",
    "output_tokens",
    "request_id",
    "thread_id",
    "cost_usd",
    "project",
    "user",
]


class Refusal(TailspendError):
    """A whole file cannot be read. The message says why and what to do."""


class ReadOptions(Struct, frozen=True, kw_only=True):
    timezone: str | None = None  # of times without an offset; UTC if unset
    date_order: Literal["day-first", "month-first"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    columns: dict[PlainColumn, str] = {}  # a plain table's own names for our columns

    def version(self) -> int:
        """Changes whenever the same file might be read differently."""
        return stable_id(msgspec.json.encode([READERS_VERSION, self], order="sorted").decode())
