"""`POST /v1/logs` and `/v1/traces`: OTLP over HTTP, as JSON or protobuf."""

import zlib
from typing import Any

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import APIRouter, Request, Response
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from starlette.exceptions import HTTPException

from tailspend.ingest.options import Refusal
from tailspend.service.backend import Service
from tailspend.service.failures import MEANINGS
from tailspend.service.otlp_body import decode
from tailspend.service.telemetry import append, usage_lines

JSON, PROTOBUF = "application/json", "application/x-protobuf"
CONTENT = {
    JSON: {"schema": {"type": "object"}},
    PROTOBUF: {"schema": {"type": "string", "format": "binary"}},
}
DOCUMENTED: dict[str, Any] = {
    "openapi_extra": {"requestBody": {"required": True, "content": CONTENT}},
    "responses": {200: {"description": "The usage is on disk.", "content": CONTENT}}
    | {status: {"description": MEANINGS[status], "content": CONTENT} for status in (400, 413, 415)},
}

router = APIRouter(prefix="/v1", tags=["Sending"])
_turns = CapacityLimiter(4)  # bounds the memory of decoding


@router.post("/logs", **DOCUMENTED)
async def post_logs(request: Request) -> Response:
    """Take Claude Code's `api_request` and `api_error` events. Other records are dropped."""
    reply = logs.ExportLogsServiceResponse()
    return await _export(request, logs.ExportLogsServiceRequest, reply, "rejected_log_records")


@router.post("/traces", **DOCUMENTED)
async def post_traces(request: Request) -> Response:
    """Take the `gen_ai.*` spans of model calls. Other spans are dropped."""
    reply = traces.ExportTraceServiceResponse()
    return await _export(request, traces.ExportTraceServiceRequest, reply, "rejected_spans")


async def _export(request: Request, kind: type[Message], reply: Any, counter: str) -> Response:
    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    try:
        if media not in CONTENT or encoding not in ("identity", "gzip"):
            raise HTTPException(415, f"Send {JSON} or {PROTOBUF}, plain or with gzip.")
        body = await request.body()
        job = (request.app.state.service, body, encoding, kind if media == PROTOBUF else None)
        reasons = await run_sync(_store, *job, limiter=_turns)
    except HTTPException as error:
        return _encoded(Status(message=error.detail), media, error.status_code)
    if reasons:
        setattr(reply.partial_success, counter, len(reasons))
        reply.partial_success.error_message = reasons[0]
    return _encoded(reply, media, 200)


def _store(service: Service, body: bytes, encoding: str, kind: type[Message] | None) -> list[str]:
    """Returns why each rejected record was."""
    try:
        lines, reasons = usage_lines(decode(body, encoding == "gzip", kind))
    except Refusal as error:
        raise HTTPException(413, str(error)) from error
    except (ValueError, DecodeError, RecursionError, OSError, EOFError, zlib.error) as error:
        raise HTTPException(400, "The body is not OTLP of the stated type and encoding.") from error
    if lines:
        append(service.workspace.home, lines)
    return reasons


def _encoded(message: Message, media: str, status: int) -> Response:
    if media == PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=PROTOBUF)
    return Response(json_format.MessageToJson(message, indent=None), status, media_type=JSON)
