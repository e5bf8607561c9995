"""Turning expected failures into HTTP answers, each a JSON object with a `detail` sentence."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response

from tailspend.analytics.explain import UnknownSession
from tailspend.ledger.errors import TailspendError

MEANINGS = {
    400: "The request cannot be read.",
    401: "The token is missing or wrong.",
    403: "The token may only send, or the Host or Origin is foreign.",
    404: "No session, or more than one, has an id that starts so.",
    413: "The body is larger than the limit.",
    415: "The body's type or encoding is not supported.",
    422: "A parameter is wrong, or a file was refused.",
    503: "The ledger or the disk cannot be used now. Try again.",
}

log = logging.getLogger("tailspend")


@dataclass(frozen=True)
class Failure:
    detail: str


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Failure, "description": MEANINGS[status]} for status in statuses}


def failure(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)


@contextmanager
def blaming_the_request() -> Iterator[None]:
    """Within this, an expected failure means that the client asked for something wrong."""
    try:
        yield
    except TailspendError as error:
        raise HTTPException(
            404 if isinstance(error, UnknownSession) else 422, str(error)
        ) from error


def handle_failures(api: FastAPI) -> None:
    api.exception_handler(RequestValidationError)(_invalid)
    api.exception_handler(ClientDisconnect)(lambda *_: failure(400, "The body was cut short."))
    for kind in (TailspendError, OSError):
        api.exception_handler(kind)(_unavailable)


def _invalid(_: Request, error: RequestValidationError) -> Response:
    reasons = (
        f"{'.'.join(map(str, one['loc'][1:2]))}: "
        + ("There is no such parameter." if one["type"] == "extra_forbidden" else f"{one['msg']}.")
        for one in error.errors()
    )
    return failure(422, " ".join(reasons))


def _unavailable(request: Request, error: Exception) -> Response:
    """The reason names paths of this machine, so only the operator gets it."""
    log.error("%s %s failed: %s", request.method, request.url.path, error)
    return failure(503, f"{MEANINGS[503]} The service's log has the reason.")
