"""Whatever goes wrong, the next run gives exactly the clean totals."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest

from benchmarks.simulate import World, simulate
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.store import Ledger
from tests.logs import PLAIN_HEADER, plain_row
from tests.serving import Server

KILLS = int(os.environ.get("KILLS", 6))
# Small tasks and batches, so that a few megabytes take workers and many commits.
IN_SMALL_STEPS = """
import sys, threading

from tailspend.cli import main
from tailspend.ingest import load, workers

if __name__ == "__main__":
    workers.TASK_BYTES, load.COMMIT_FILES = 300_000, 20
    if sys.argv.pop(1) == "spawn":  # as on macOS and Windows; a thread rules forking out
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    main()
"""


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    simulate(World(folder, seed=7, bulk=0.05), mib=4)
    return folder / "projects"


@pytest.fixture
def clean(logs, new_app):
    return new_app().json("sessions", logs)


def start(app, *args, method="fork", **options):
    command = [sys.executable, "-c", IN_SMALL_STEPS, method, *map(str, args)]
    env = os.environ | {"TAILSPEND_HOME": str(app.home.path), "TMPDIR": str(app.home.path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=env, **pipes, **options)


def watching(app, logs):
    app.configure(f"folders = [{json.dumps(str(logs))}]")
    return app


def test_kills_at_random_moments_lose_and_double_nothing(new_app, logs, clean):
    began = time.monotonic()
    start(watching(new_app(), logs), "sessions").communicate()
    whole_load, chance = time.monotonic() - began, random.Random(1)
    for _ in range(KILLS // 2):
        app = watching(new_app(), logs)
        for _ in range(2):
            with start(app, "sessions") as process:
                time.sleep(chance.uniform(0.1, 1) * whole_load)
                process.kill()
        assert app.json("sessions") == clean


def test_workers_can_be_spawned(app, logs, clean):
    answer, _ = start(watching(app, logs), "sessions", "--json", method="spawn").communicate()
    assert json.loads(answer) == clean


@pytest.mark.parametrize("room", [4_000, 30_000, 300_000])
def test_a_full_disk_gets_a_plain_message(app, logs, clean, room):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = start(watching(app, logs), "sessions", preexec_fn=fill_up)
    _, said = process.communicate()
    assert process.returncode == 1
    assert "File too large" in said
    assert "Traceback" not in said
    assert app.json("sessions") == clean


def test_an_unreadable_file_is_named_and_loads_once_mended(app):
    app.drop("open.csv", PLAIN_HEADER, plain_row(0, "open"))
    locked = app.drop("locked.csv", PLAIN_HEADER, plain_row(0, "locked"))
    locked.chmod(0)
    # The superuser reads anything, unless it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [*as_user, sys.executable, "-m", "tailspend", "sessions", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "locked.csv: it cannot be opened: Permission denied" in done.stderr
    assert json.loads(done.stdout)["count"] == 1
    locked.chmod(0o600)
    assert set(app.sessions()) == {"open", "locked"}


def test_links_that_loop_or_lead_nowhere_change_nothing(app):
    app.drop("deep/a.csv", PLAIN_HEADER, plain_row(0))
    (app.inbox / "deep/up").symlink_to(app.inbox)
    (app.inbox / "self").symlink_to(app.inbox / "self")
    (app.inbox / "gone").symlink_to(app.inbox / "nothing")
    os.mkfifo(app.inbox / "pipe.jsonl")
    assert app.totals()["calls"] == 1
    assert app.json("files")["count"] == 1


def test_a_damaged_ledger_gets_a_plain_message_and_is_left_alone(app):
    app.home.ledger.write_bytes(b"not a database" * 1000)
    assert "cannot use the ledger" in app.run("tail", exit_code=1).stderr
    assert app.home.ledger.read_bytes() == b"not a database" * 1000


def test_a_home_that_duckdb_cannot_use_gets_a_plain_message(tmp_path):
    with (
        pytest.raises(TailspendError, match='a path with a "\\?"'),
        Ledger(tmp_path / "why?").open(),
    ):
        pass


def test_ctrl_c_within_a_query_is_an_ordinary_interrupt(tmp_path):
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with Ledger(tmp_path / "ledger.duckdb").open() as db:
            db.set_meta("kept", "yes")
        with pytest.raises(KeyboardInterrupt), Ledger(tmp_path / "ledger.duckdb").open() as db:
            db.run("set threads = 1")  # another thread would finish its part first
            with db.transaction():
                db.run("delete from meta")
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                db.run("select sum(hash(range)) from range(4_000_000_000)").fetchall()
    finally:
        signal.signal(signal.SIGALRM, earlier)
    with Ledger(tmp_path / "ledger.duckdb").open() as db:
        assert db.meta("kept") == "yes"


def test_eight_commands_at_once_beside_the_service(app, logs, clean, tmp_path):
    others = [["ingest", logs], ["tail"], ["files"], ["export", tmp_path], ["savings"]]
    with Server(app.home.path):
        watching(app, logs)
        processes = [start(app, *args) for args in [["sessions", "--json"]] * 3 + others]
        outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, outputs
    assert [json.loads(answer) for answer, _ in outputs[:3]] == [clean] * 3
    assert app.json("sessions") == clean
