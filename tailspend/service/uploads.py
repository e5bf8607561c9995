"""`POST /api/files`: any supported file, answered once its rows are committed."""

from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Query, Request
from starlette.datastructures import UploadFile

from tailspend.analytics.files import FileProblem
from tailspend.ingest.commit import known_files
from tailspend.ingest.options import MIB
from tailspend.ledger.files import UNFINISHED, FileState, full_name
from tailspend.ledger.store import Db
from tailspend.service.backend import Service
from tailspend.service.failures import documented

BINARY = {"type": "string", "format": "binary"}
FORM = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
BODY = {"application/octet-stream": {"schema": BINARY}, "multipart/form-data": {"schema": FORM}}

router = APIRouter(tags=["Sending"])
# Uploads queue here, not among the threads that answer reports. Two, so a long one blocks nobody.
_turns = CapacityLimiter(2)


@dataclass(frozen=True, kw_only=True)
class StoredFile:
    """A file, or one member of an archive."""

    path: str  # as `files` lists it and `forget` takes it
    format: str | None
    records: int  # including any that the ledger already had
    rejected: int
    problems: list[FileProblem]


@dataclass(frozen=True)
class Receipt:
    files: list[StoredFile]  # none for a push, whose files keep their own names


@router.post(
    "/api/files",
    responses=documented(413, 422),
    openapi_extra={"requestBody": {"required": True, "content": BODY}},
)
async def post_file(
    request: Request,
    name: Annotated[str, Query(description="A label, such as nightly/2026-10-05.json.")] = "",
) -> Receipt:
    """Load any supported file. Sending it again changes nothing, and the file is not kept.

    If a member of an archive is refused, the answer is 422 and the other members are loaded.
    """
    service: Service = request.app.state.service
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            file = next((one for _, one in form.multi_items() if isinstance(one, UploadFile)), None)
            if not file:
                raise HTTPException(422, "The form holds no file.")
            name = name or file.filename or ""
            return await run_sync(_store, service, name, file.file, limiter=_turns)
    with SpooledTemporaryFile(MIB) as body:
        async for chunk in request.stream():
            body.write(chunk)
        body.seek(0)
        return await run_sync(_store, service, name, body, limiter=_turns)


def _store(service: Service, name: str, content: IO[bytes]) -> Receipt:
    with service.uploaded(name, content) as (db, path):
        members = list(known_files(db, [path]).get(path, {}).values())
        receipt = Receipt([_stored(db, file) for file in members])
    reasons = [
        f"{full_name(path, file.member)}: {file.refusal}" for file in members if file.refusal
    ]
    if reasons:
        raise HTTPException(422, " ".join(reasons))
    return receipt


def _stored(db: Db, file: FileState) -> StoredFile:
    query = "select distinct line, reason from problems where file_id = $id order by line"
    problems = [FileProblem(**row) for row in db.rows(query, id=file.file_id)]
    if file.unfinished_line:
        problems.append(FileProblem(file.unfinished_line, UNFINISHED))
    return StoredFile(
        path=full_name(file.path, file.member),
        format=file.format,
        records=file.records,
        rejected=file.rejected,
        problems=problems,
    )
