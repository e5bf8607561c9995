"""Sending what is new in this ledger to a team's service."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import msgspec

from tailspend.ledger.errors import TailspendError
from tailspend.ledger.export import next_header, write
from tailspend.ledger.records import stable_id
from tailspend.ledger.store import Db, Ledger, ledger_sql

BATCH_RECORDS = 250_000  # a failure costs no more than this
TIMEOUT_SECONDS = 600


class _Answer(msgspec.Struct):
    files: list[object] | None = None  # a receipt has them
    detail: str = "Is that a tailspend service?"


def push(
    ledger: Ledger, url: httpx.URL, token: str | None, machine: str, user: str, everything: bool
) -> Iterator[int]:
    """Send every file that has changed, yielding how many each acknowledged batch held."""
    service_id = stable_id(f"{url} {machine} {user}")
    headers = {"authorization": f"Bearer {token}"} if token else {}
    if everything:
        with ledger.open() as db:
            db.run("delete from pushed where service_id = $id", id=service_id)
    with (
        TemporaryDirectory(prefix="tailspend-") as scratch,
        httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT_SECONDS) as client,
    ):
        batch = Path(scratch, "push.parquet")
        while True:
            with ledger.open() as db:
                unpushed = ledger_sql("unpushed")
                db.stage("unpushed", unpushed, service_id=service_id, records=BATCH_RECORDS)
                if not (files := db.run("from unpushed").fetchall()):
                    return
                write(db, batch, next_header(db, machine, user), "select path from unpushed")
            _send(client, batch)
            with ledger.open() as db:
                _note(db, service_id, files)
            yield len(files)


def _send(client: httpx.Client, batch: Path) -> None:
    where = client.base_url.copy_with(userinfo=b"")
    try:
        with batch.open("rb") as content:
            reply = client.post("api/files", params={"name": batch.name}, content=content)
    except httpx.HTTPError as error:
        advice = "Check the address, and push again."
        raise TailspendError(f"Cannot reach {where}: {error}. {advice}") from error
    if reply.status_code == 401:
        fault = "refused the token" if "authorization" in client.headers else "needs a token"
        raise TailspendError(f"{where} {fault}. Set TAILSPEND_SEND_TOKEN to its send token.")
    answer = _Answer()
    with suppress(msgspec.DecodeError):
        answer = msgspec.json.decode(reply.content, type=_Answer)
    if not reply.is_success or answer.files is None:
        is_astray = where.path != "/" and reply.status_code in (403, 404, 405)
        said = "Leave the path out of its address." if is_astray else answer.detail[:400]
        raise TailspendError(f"{where} did not take the usage (HTTP {reply.status_code}). {said}")


def _note(db: Db, service_id: int, files: list[tuple[str, int]]) -> None:
    with db.transaction():
        db.run("create or replace temp table sent as from pushed limit 0")
        db.add_rows("sent", [(service_id, *file) for file in files])
        db.run(
            """
            delete from pushed using sent
            where pushed.service_id = sent.service_id and pushed.path = sent.path;
            insert into pushed from sent
            """
        )
