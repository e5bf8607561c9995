import socket

import pytest

from tailspend.ledger.seen import readmit
from tests.logs import PLAIN_HEADER, assistant, plain_row, usage
from tests.serving import SEND_TOKEN, TOKEN, Server
from tests.test_export import exported, own_rows


@pytest.fixture(scope="module")
def team(new_app):
    app = new_app()
    with Server(app.home.path, token=TOKEN, env={"TAILSPEND_SEND_TOKEN": SEND_TOKEN}) as server:
        server.app = app
        yield server


@pytest.fixture(autouse=True)
def _send_token(_throwaway_user, monkeypatch):
    monkeypatch.setenv("TAILSPEND_SEND_TOKEN", SEND_TOKEN)


def push(app, team, machine, *more, **expected):
    return app.run("push", team.url, "--machine", machine, "--user", "ci", *more, **expected)


def tokens_by_machine(team):
    rows = team.json("/api/spend", by="machine")["rows"]
    return {row["key"]: row["total_tokens"] for row in rows}


def test_only_what_is_new_is_sent_and_twice_is_once(app, team):
    app.drop("old.jsonl", assistant("p1", usage(10), session="p"))
    app.drop("live.jsonl", assistant("p2", usage(20), session="q"))
    assert "2 files" in push(app, team, "laptop").stdout
    assert "Nothing is new" in push(app, team, "laptop").stdout
    app.drop("live.jsonl", assistant("p3", usage(40), session="q"), append=True)
    assert "1 file " in push(app, team, "laptop").stdout
    assert "2 files" in push(app, team, "laptop", "--all").stdout
    assert tokens_by_machine(team)["laptop"] == 70
    assert team.app.sessions()["q"]["user"] == "ci"
    assert not any(b"SECRET" in path.read_bytes() for path in team.app.home.path.glob("ledger*"))


def test_an_edited_table_is_corrected_on_the_service(app, team):
    for count in (100, 70):
        app.drop("a.csv", PLAIN_HEADER, plain_row(0, "edited", (count, 0, 0, 0)))
        push(app, team, "desk")
    assert tokens_by_machine(team)["desk"] == 70


def test_a_call_that_two_machines_hold_counts_once(new_app, team):
    for machine in ("one", "two"):
        app = new_app()
        app.drop("t.jsonl", assistant("shared", usage(5), session="shared"))
        push(app, team, machine)
    assert team.app.sessions()["shared"]["total_tokens"] == 5


def test_a_failed_push_goes_on_where_it_stopped(app, team, monkeypatch):
    from tailspend import push as pushing

    def send_once(*args):
        send(*args)
        monkeypatch.setattr(pushing, "_send", send)
        args[0].headers["authorization"] = "Bearer it-has-just-been-changed"

    send = pushing._send
    monkeypatch.setattr(pushing, "BATCH_RECORDS", 1)
    monkeypatch.setattr(pushing, "_send", send_once)
    for name in "abc":
        app.drop(f"{name}.csv", PLAIN_HEADER, plain_row(0, f"batch-{name}", (1, 0, 0, 0)))
    assert "refused the token" in push(app, team, "flaky", exit_code=1).stderr
    assert "2 files" in push(app, team, "flaky").stdout
    assert tokens_by_machine(team)["flaky"] == 3


def test_a_machine_can_be_forgotten_as_a_folder(app, team):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0, "retired"))
    push(app, team, "retired")
    paths = [file["path"] for file in team.json("/api/files")["files"]]
    folder = next(path for path in paths if "retired#" in path).split("/")[0]
    team.app.run("forget", f"{folder}/")
    app.drop("b.csv", PLAIN_HEADER, plain_row(9, "retired"))
    assert "was forgotten" in push(app, team, "retired", exit_code=1).stderr
    assert "retired" not in tokens_by_machine(team)
    with team.app.workspace().open() as db:
        readmit(db, [folder])
    push(app, team, "retired", "--all")
    assert tokens_by_machine(team)["retired"] == 30


def test_a_missing_token_and_a_wrong_path_are_told_apart(app, team, monkeypatch):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    assert "Leave the path out" in app.run("push", f"{team.url}/api", exit_code=1).stderr
    monkeypatch.delenv("TAILSPEND_SEND_TOKEN")
    assert "needs a token" in app.run("push", team.url, exit_code=1).stderr


def test_an_uploaded_export_cannot_silence_the_service(app, team, tmp_path):
    with app.workspace().open() as db:
        db.add_rows("alerts", [("rereads s1", 99, 1_790_000_000_000, "Never again.")])
    team.client.post("/api/files", content=exported(app, tmp_path).read_bytes()).raise_for_status()
    assert own_rows(team.app)["alerts"] == []


def test_a_service_that_is_down_is_named_without_its_password(app):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{silent.getsockname()[1]}"
        said = app.run("push", f"http://me:hunter2@{place}", exit_code=1).stderr
    assert f"Cannot reach http://{place}" in said
    assert "hunter2" not in said
    assert "service's address" in app.run("push", "nowhere", exit_code=2).stderr
