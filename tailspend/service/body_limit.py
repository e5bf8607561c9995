"""Refusing a request's body as soon as it is known to be too large."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from tailspend.ingest.options import MIB


def limited(scope: Scope, receive: Receive, most_bytes: int, remedy: str = "") -> Receive:
    """`receive`, which raises a 413 that states the limit."""
    stated, seen = int(Headers(scope=scope).get("content-length", 0)), 0
    size = f"{most_bytes // MIB:,} MiB" if most_bytes >= MIB else f"{most_bytes:,} bytes"
    refusal = HTTPException(413, f"The body is larger than the limit of {size}. {remedy}".strip())

    async def counted() -> Message:
        nonlocal seen
        if stated > most_bytes:
            raise refusal
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > most_bytes:
            raise refusal
        return message

    return counted
