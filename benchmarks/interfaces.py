"""Benchmarks of what users call: commands, the API, pages and the gate, by size of ledger."""

import os
import shutil
import socket
import statistics
import time
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from uuid import uuid4

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from benchmarks import pages
from benchmarks.timing import Took, User, clocked, heading, row, typical
from benchmarks.workloads import Workloads
from tailspend.commands.demo import SAMPLE_LOGS
from tests.serving import Server

REPORTS = ("sessions", "tail", "spend", "explain", "savings", "jobs", "reconcile", "files")
MAIL = """[mail]
host = "127.0.0.1"
port = {port}
security = "none"
sender = "tailspend@example.com"
to = "team@example.com"
"""
Figures = Iterator[tuple[str, object]]


def interfaces(made: Workloads, runs: int, real: Path | None) -> None:
    small = User(made.folder / "small").afresh()
    small.run("ingest", SAMPLE_LOGS)
    large = User(made.folder / "large", made.transcripts()).afresh()
    _table({"Sample logs": small, "1,200 MiB": large}, runs)


def ten_million(made: Workloads, runs: int, real: Path | None) -> None:
    user = User(made.folder / "huge").afresh()
    loading = user.run("ingest", *(made.table(part) for part in range(10)))
    print(f"\nLoading 10M calls from ten CSV files: {loading}")
    _table({"10M calls": user}, min(runs, 3))


def _table(users: dict[str, User], runs: int) -> None:
    for title, measure in {"Commands": _commands, "The service": _service}.items():
        columns = [dict(measure(user, runs)) for user in users.values()]
        heading(title, "", *users)
        for name in columns[0]:
            row(name, *(column[name] for column in columns))


def _commands(user: User, runs: int) -> Figures:
    dearest, out = user.json("tail")["rows"][0]["key"], user.folder / "out"

    def afresh(*args: object) -> Took:
        shutil.rmtree(user.home / "answers", ignore_errors=True)
        return user.run(*args)

    for name in REPORTS:
        args = [name, dearest] if name == "explain" else [name]
        yield f"`{name}`", typical(afresh(*args) for _ in range(runs))
    yield "`savings`, repeated", typical([user.run("savings") for _ in range(runs + 1)][1:])
    yield "`report`, as HTML", typical(afresh("report", "--format", "html") for _ in range(runs))
    yield "`report --send`", _mailed(user)
    added = [_small_table(user.folder) for _ in range(runs)]
    yield "`ingest`, one small file", typical(user.run("ingest", path) for path in added)
    yield "`forget`, one small file", typical(user.run("forget", path) for path in added)
    yield (
        "`run`, around `true`",
        typical(user.run("run", "--job", "x", "true") for _ in range(runs)),
    )
    yield "`export`", user.run("export", out)
    yield "`ingest`, that export", User(user.folder / "other").afresh().run("ingest", out)
    with Server(User(user.folder / "other").afresh().home) as team:
        yield "`push`, everything", user.run("push", team.url)
        yield "`push`, nothing new", user.run("push", team.url)


def _service(user: User, runs: int) -> Figures:
    tail = user.json("tail")
    dearest, first_day = tail["rows"][0]["key"], date.fromisoformat(tail["first_day"])
    with Server(user.home, env=user.env) as server:
        time.sleep(5)
        yield "Idle, share of a core", _idle_share(server.process.pid)
        if pages.chromium():
            for name, seconds in pages.time_pages(server.url).items():
                yield f"Page: {name}", Took(seconds)
            yield "Dropped file shows", Took(pages.time_drop(server.url, user.home / "inbox"))
        for name in (*REPORTS, "budget"):
            path = f"/api/explain/{dearest}" if name == "explain" else f"/api/{name}"
            questions = (_new_question(name, first_day, number) for number in range(20))
            yield f"`GET /api/{name}`", _slow_answer(server, path, questions)
        server.json("/api/savings")
        yield "`GET /api/savings`, repeated", _slow_answer(server, "/api/savings", [{}] * 20)
        project = user.json("tail", "--by", "project")["rows"][0]["key"]
        after_calls = (_savings_after_a_call(server, project) for _ in range(runs))
        yield "`GET /api/savings`, after a new call", typical(after_calls)
        uploads = [_small_table(user.folder).read_bytes() for _ in range(runs)]
        yield "`POST /api/files`", typical(_upload(server, content) for content in uploads)


def _slow_answer(server: Server, path: str, questions: Iterable[dict[str, object]]) -> Took:
    seconds = [clocked(partial(server.json, path, **one)).seconds for one in questions]
    return Took(statistics.quantiles(seconds, n=20, method="inclusive")[-1])


def _new_question(report: str, first_day: date, number: int) -> dict[str, object]:
    """One that has not been asked: for most reports, a period that starts a day later each time."""
    own = {"explain": {"note": 5000 + number}, "budget": {"job": number}}
    if report == "files":
        return {"limit": 100 + number}
    return own.get(report) or {"since": first_day + timedelta(number + 1), "limit": 100}


def _savings_after_a_call(server: Server, project: str) -> Took:
    usage = pages.USAGE.format(now="2026-10-05T12:00:00Z", session=uuid4()).splitlines()
    _upload(server, f"{usage[0]},project\n{usage[1]},{project}\n".encode())
    return clocked(partial(server.json, "/api/savings"))


def _mailed(user: User) -> Took:
    """A first report, which covers the whole ledger, to a server that takes anything."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (settings := user.home / "tailspend.toml").write_text(MAIL.format(port=port))
    (server := Controller(Sink(), "127.0.0.1", port)).start()
    try:
        return user.run("report", "--send")
    finally:
        server.stop()
        settings.unlink()


def _upload(server: Server, content: bytes) -> Took:
    post = server.client.post
    return clocked(lambda: post("/api/files?name=usage.csv", content=content).raise_for_status())


def _idle_share(pid: int, seconds: int = 60) -> str:
    def used() -> float:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    if not Path("/proc/self/stat").exists():
        return "not measured"
    before = used()
    time.sleep(seconds)
    return f"{(used() - before) / seconds:.2%}"


def _small_table(folder: Path) -> Path:
    path = folder / f"{uuid4()}.csv"
    path.write_text(pages.USAGE.format(now="2026-10-05T12:00:00Z", session=path.stem))
    return path
