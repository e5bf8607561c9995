"""The ledger's account of each file: how far it has been read, and what came of it."""

import os

from msgspec import Struct

from tailspend.ledger.records import stable_id

READ_ELSEWHERE = 0  # the reader_version of a file that an export brought
UNFINISHED = "the last record is cut short. It will load once it is complete."


class FileState(Struct, kw_only=True, gc=False):
    """A row of the `files` table."""

    file_id: int
    path: str
    member: str
    version: int
    size: int = 0
    stamp: int = 0
    reader_version: int = 0
    format: str | None = None
    position: int = 0
    content_hash: str = ""
    state: str | None = None
    lines: int = 0
    records: int = 0
    rejected: int = 0
    refusal: str | None = None
    unfinished_line: int | None = None


class Problem(Struct, gc=False):
    """A row of the `problems` table. A reason never quotes the file's text."""

    file_id: int
    line: int | None
    reason: str


def new_file(path: str, member: str, version: int) -> FileState:
    file_id = stable_id(f"{path}\0{member}\0{version}")
    return FileState(file_id=file_id, path=path, member=member, version=version)


def path_name(path: str) -> str:
    """A path as the ledger holds it, with any bytes that are not UTF-8 spelt out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def full_name(path: str, member: str) -> str:
    return f"{path}/{member}" if member else path
