"""What a file can show: the record types that every reader yields.

Each type is a row of the `seen_*` table named in TABLES. Times are UTC epoch milliseconds.
"""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import IntEnum
from math import floor

from msgspec import Struct
from xxhash import xxh3_64_intdigest

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
DAY_MS = 86_400_000
EARLIEST_MS, LATEST_MS = 946_684_800_000, 4_102_444_800_000  # the years 2000 to 2099
MAX_COUNT = 10**13
MAX_USD = 10**9

MAIN_THREAD = ""
NO_SESSION = "(no session)"
# Providers' ids are long and random. A shorter one may be a constant that a gateway reuses.
GLOBAL_ID_LENGTH = 16


class Priority(IntEnum):
    """Which view of a call is believed when several files show it: the lowest."""

    DIRECT = 0
    SIDECHAIN = 1
    ECHO = 2
    STREAM = 3
    TELEMETRY = 4
    NO_SESSION = 5


class TimeSource(IntEnum):
    """Where a result's time came from, best first. Only FILE counts as estimated."""

    WRAPPER = 0
    STREAM = 1
    TRANSCRIPT = 2
    FIELD = 3
    PATH = 4
    FILE = 5


class Record(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Where a record was seen. The loader fills this in."""

    file_id: int = 0
    position: int = 0


class Spend(Record, kw_only=True):
    """Tokens in buckets that never overlap, and what is needed to price them."""

    at_ms: int
    source: str
    model_id: str = ""
    # Whatever moves the price, as sorted words: batch, embeddings, fast, flex, priority, us.
    mode: str = ""
    # Who bills it, where the model's name would mislead.
    provider: str | None = None
    input_tokens: int = 0
    cache_write_tokens: int = 0
    # A part of the writes. None where the source does not split them.
    cache_write_1h_tokens: int | None = None
    cache_read_tokens: int = 0
    output_tokens: int = 0
    web_searches: int = 0
    stated_usd: Decimal | None = None
    project: str | None = None
    user_name: str | None = None
    machine: str | None = None
    api_key: str | None = None


class Call(Spend, kw_only=True):
    """One API request. Calls of one `source` can be told apart by `call_id`."""

    call_id: int
    session_id: str
    # A second id, by which another source may know this call.
    request_key: int | None = None
    priority: Priority = Priority.DIRECT
    # The fork whose file holds this copy of `session_id`'s call.
    copied_into: str | None = None
    # None where threads cannot be told apart.
    thread_id: str | None = None
    # Set where the prompt's size is not the sum of the input buckets.
    context_tokens: int | None = None
    is_time_estimated: bool = False
    # The output count may not be final.
    is_partial: bool = False
    # The thread was compacted just before this call.
    is_reset: bool = False
    # Tool names and hashes of their inputs, joined by spaces. None where the source hides tools.
    tools: str | None = None
    tool_inputs: str | None = None


class Result(Spend, kw_only=True):
    """One model's line of a headless run's result. It may be a running total."""

    run_id: int
    session_id: str
    time_source: TimeSource
    job: str | None = None
    # The line covers this run alone.
    is_delta: bool = False
    # What the run's own main loop used: a running total must have grown by at least this.
    own_input_tokens: int = 0
    own_cache_write_tokens: int = 0
    own_cache_read_tokens: int = 0
    own_output_tokens: int = 0
    # Hashes of this line's counts, and of them less the run's own. They link a run to its base.
    total_key: int | None = None
    before_key: int | None = None
    is_error: bool = False
    outcome: str | None = None
    turns: int | None = None
    duration_ms: int | None = None


class Charge(Spend, kw_only=True):
    """One row of a provider's export. `source` names a family of exports that share key names."""

    # Set in per-call exports, which merge by it. Exports of time buckets compete instead.
    charge_id: int | None = None
    # False for a row that gives only money.
    has_tokens: bool = True
    # What such a row paid for: input, cache_write, cache_read, output or other.
    bucket: str | None = None
    # The export covers only a part of the bill, so any whole export of the day replaces it.
    is_subset: bool = False
    workspace: str | None = None
    # Above zero only where the row proves a long-context tier.
    context_tokens: int = 0
    calls: int = 0
    # The worth of usage that a plan includes.
    notional_usd: Decimal | None = None


class ApiError(Record, kw_only=True):
    """A request that failed."""

    error_id: int
    session_id: str
    thread_id: str | None
    at_ms: int


TABLES: dict[type[Record], str] = {
    Call: "seen_calls",
    Result: "seen_results",
    Charge: "seen_charges",
    ApiError: "seen_errors",
}


def stable_id(text: str) -> int:
    """A 63-bit id that is the same in every run and on every machine."""
    return xxh3_64_intdigest(text.encode("utf-8", "replace")) >> 1


def call_id(given: str, session_id: str, inputs: tuple[int, int, int]) -> int:
    """A provider's id stands alone; any other needs its session and input counts beside it."""
    if len(given) >= GLOBAL_ID_LENGTH:
        return stable_id(given)
    return stable_id("|".join(map(str, (session_id, given, *inputs))))


def undated(model_id: str) -> str:
    """A model's id without the date of its snapshot."""
    return re.sub(r"(-latest|[-@]\d{8}|-\d{4}-\d\d-\d\d)$", "", model_id)


def to_ms(moment: datetime, zone: tzinfo = UTC) -> int:
    """Epoch milliseconds. A time without an offset is in `zone`."""
    aware = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return floor(aware.timestamp() * 1000 + 0.0005)  # half a microsecond outweighs any rounding


def from_ms(at_ms: int) -> datetime:
    return EPOCH + at_ms * MILLISECOND
