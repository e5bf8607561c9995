"""What a reader of a JSON format must provide, and the field types that they share."""

from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, ClassVar, TypeVar

from msgspec import Meta, Struct, ValidationError

from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import EARLIEST_MS, LATEST_MS, MAX_COUNT, MAX_USD

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)] | None
Name = Annotated[str, Meta(max_length=4096)] | None
Moment = datetime | float | None  # a number is epoch seconds or milliseconds
Part = TypeVar("Part")

PRICED_MODES = ("batch", "embeddings", "fast", "flex", "priority", "ultrafast", "us")
# In a chat's log, "user" can be what the user wrote. Its neighbours or its looks give that away.
CHAT_ROLES = frozenset(("system", "assistant"))
PROSE = (
    r"^.{100}|[\n?？。]|^[\[{]|(?:\S+\s+){4}\S"
    r"|\S\s+\S+\s+[a-z]\S*$|を|[ぁ-ゖ一-鿿]{9}"  # a name ends in a capitalised word, or is short
)
OTHER_FORMAT = "it holds usage in another format. Keep each format in a file of its own"


class BadParts(Exception):
    """Some parts of a record were passed over, for the reasons in `args`. The rest was taken."""


class JsonReader(Struct, omit_defaults=True):
    """Turns one format's objects into records.

    Its fields are all that it remembers. They are saved with the file's position, so that an
    append gives the same records as one long read.
    """

    name: ClassVar[str]
    # If there are any, only objects that hold one of these strings are passed to `read`.
    needles: ClassVar[tuple[bytes, ...]] = ()
    # Whether other programs' log lines are at home in such a file.
    allows_text: ClassVar[bool] = False
    # False where later objects can replace earlier ones. A file that grows is then read again.
    resumes: ClassVar[bool] = True

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        """Whether an object marks its file as this format."""
        raise NotImplementedError

    def read(self, data: Data, sink: Sink) -> None:
        """Take one object. To reject it, raise `BadRecord` or a msgspec error before any effect."""
        raise NotImplementedError

    def finish(self, sink: Sink) -> None:
        """Pass on whatever was held back, at the file's present end."""


def take_each(parts: Iterable[Part], take: Callable[[Part], None]) -> None:
    """Take the parts of a batch, so that a bad one does not cost us the others."""
    reasons = []
    for part in parts:
        try:
            take(part)
        except (BadRecord, ValidationError) as error:
            reasons.append(f"a part of it was left out: {error}")
    if reasons:
        raise BadParts(*reasons)


def believable(at_ms: float) -> int:
    if not EARLIEST_MS <= at_ms < LATEST_MS:
        raise BadRecord("its time is not in the years 2000 to 2099")
    return int(at_ms)


def ms_of(moment: Moment, sink: Sink) -> int:
    if isinstance(moment, float):
        return believable(moment if moment >= EARLIEST_MS else moment * 1000)
    return sink.ms(moment)


def uncached(prompt: int, cached: int) -> int:
    """The raw part of a prompt that includes the cache. More cache than prompt proves otherwise."""
    return prompt - cached if prompt >= cached else prompt


def usd(amount: Decimal | None) -> Decimal | None:
    """A stated cost, without the noise of the binary fractions that clients add up."""
    if amount is None:
        return None
    if not (amount.is_finite() and amount.copy_abs() <= MAX_USD):
        raise BadRecord("its cost is not a believable number")
    return round(amount, 12)


def mode_of(*settings: str | None) -> str:
    """The settings of a request that move its price, such as its speed, tier and region."""
    return " ".join([mode for mode in PRICED_MODES if mode in settings])
