"""Decoding an OTLP request's body, in bounded memory however it is made up."""

import gzip
import json
from collections.abc import Iterator
from io import BytesIO
from itertools import islice

import msgspec
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message

from tailspend.ingest.formats.otel import Export
from tailspend.ingest.options import MIB, Refusal

MAX_EXPORT_BYTES = 32 * MIB  # as sent, and once unpacked
# A field can take two bytes to send and hundreds to hold. 32 MiB of events have about 3.7M.
MAX_FIELDS = 5_000_000
TOO_LARGE = (
    f"An export may unpack to {MAX_EXPORT_BYTES // MIB} MiB and {MAX_FIELDS:,} fields. "
    "Send smaller batches."
)
VARINT, SIZED, FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types, but for obsolete groups


def decode(body: bytes, is_gzip: bool, kind: type[Message] | None) -> Export:
    """`kind` is the protobuf message that the body holds, or None for JSON."""
    if is_gzip:
        body = gzip.GzipFile(fileobj=BytesIO(body)).read(MAX_EXPORT_BYTES + 1)
    if len(body) > MAX_EXPORT_BYTES or _has_too_many_fields(body, kind):
        raise Refusal(TOO_LARGE)
    # Unlike msgspec, `json` accepts the half of an emoji that ends a shortened prompt.
    plain = json_format.MessageToDict(kind.FromString(body)) if kind else json.loads(body)
    return msgspec.convert(plain, Export, strict=False)


def _has_too_many_fields(body: bytes, kind: type[Message] | None) -> bool:
    if len(body) <= 2 * MAX_FIELDS:
        return False
    if not kind:
        return sum(map(body.count, (b"{", b"[", b":"))) > MAX_FIELDS
    return any(islice(_steps(body, kind), MAX_FIELDS, None))


def _steps(body: bytes, kind: type[Message]) -> Iterator[int]:
    """A step for each field, at any depth. The protobuf library can only build them all at once."""
    at, inside = 0, [(len(body), kind.DESCRIPTOR)]
    while at < len(body):
        while at >= inside[-1][0]:
            inside.pop()
        tag, at = _varint(body, at)
        if (wire_type := tag & 7) == SIZED:
            size, at = _varint(body, at)
            field = inside[-1][1].fields_by_number.get(tag >> 3)
            if field and field.message_type:
                inside.append((at + size, field.message_type))
            else:
                at += size
        elif wire_type == VARINT:
            _, at = _varint(body, at)
        elif wire_type in FIXED_BYTES:
            at += FIXED_BYTES[wire_type]
        else:
            raise DecodeError
        yield at


def _varint(body: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits a byte, and where it ends."""
    number = shift = 0
    for byte in body[at : at + 10]:
        number |= (byte & 127) << shift
        at, shift = at + 1, shift + 7
        if byte < 128:
            return number, at
    raise DecodeError
