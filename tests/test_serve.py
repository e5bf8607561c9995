"""The running service: watching, settings, starting and stopping, and the demo."""

import socket
import threading
from datetime import UTC, datetime
from io import BytesIO

import pytest

from tailspend.commands.demo import SAMPLE_LOGS
from tailspend.notify.outbox import outbox_path
from tailspend.service import watcher
from tailspend.service.backend import Service
from tailspend.service.clock import Clock
from tests.conftest import encoded
from tests.logs import PLAIN_HEADER, SONNET, assistant, plain_row, usage
from tests.serving import TOKEN, Server, eventually, stored_bytes


def calls(server):
    return server.json("/api/sessions")["totals"]["calls"]


def test_dropped_and_growing_files_load_and_a_bad_one_is_named(app):
    with Server(app.home.path) as server:
        app.drop("notes.txt", "Nothing here.\n")
        for count in (1, 2):
            app.drop("deep/down/s.jsonl", assistant(count, usage(10)), append=True)
            eventually(lambda count=count: calls(server) == count)
        assert server.json("/api/files")["refused_files"] == 1
        assert server.stderr.count("notes.txt: it is in no format") == 1


def test_commands_and_the_service_see_each_others_work(app, tmp_path):
    (path := tmp_path / "usage.csv").write_text(PLAIN_HEADER + plain_row(0))
    with Server(app.home.path) as server:
        assert calls(server) == 0
        app.run("ingest", path)
        assert calls(server) == 1
        app.run("forget", path)
        assert calls(server) == 0


def test_new_settings_apply_and_broken_ones_change_nothing(app, tmp_path):
    def cost():
        return server.json("/api/sessions")["totals"]["cost_usd"]

    (tmp_path / "usage.csv").write_text(PLAIN_HEADER + plain_row(0, counts=(10**6, 0, 0, 0)))
    with Server(app.home.path) as server:
        app.configure(f"folders = ['{tmp_path}']")
        eventually(lambda: cost() == 3)
        app.configure(f"folders = ['{tmp_path}']\n[prices.{SONNET}]\ninput = 2\noutput = 1")
        assert cost() == 2
        app.configure("foldres = []")
        assert cost() == 2
        assert "foldres" in server.stderr


def test_a_failing_load_shows_in_the_health_check_and_is_tried_again(app):
    with Server(app.home.path) as server:
        app.home.ledger.write_text("Not a ledger.")
        app.drop("usage.csv", PLAIN_HEADER, plain_row(0))
        eventually(lambda: server.client.get("/healthz").status_code == 503)
        assert server.client.get("/api/tail").status_code == 503
        app.home.ledger.unlink()
        eventually(lambda: server.client.get("/healthz").is_success)
        assert calls(server) == 1
        assert "Traceback" not in server.stderr


@pytest.fixture
def polled(app, monkeypatch):
    """Counts the calls in the ledger of a watcher that gets no events."""
    monkeypatch.setattr(watcher, "GLANCE_SECONDS", 0.05)
    monkeypatch.setattr(watcher, "REST_SECONDS", 0.01)
    service, stop = Service(app.home, [], is_demo=False), threading.Event()
    thread = threading.Thread(target=watcher.Watcher(service).run, args=[stop])

    def count():
        if not thread.ident:
            thread.start()
        with service.open() as db:
            return db.value("select count(*) from usage")

    yield count
    stop.set()
    thread.join()


def test_without_events_a_drop_and_an_append_need_no_walk(app, polled, monkeypatch):
    monkeypatch.setattr(watcher, "WALK_CORE_SHARE", 1e-9)
    for count, name in enumerate(["a/s.jsonl", "a/s.jsonl", "a/t.jsonl", "b/c/u.jsonl"], 1):
        app.drop(name, assistant(count, usage(10)), append=True)
        eventually(lambda count=count: polled() == count)


def test_without_events_a_walk_finds_a_change_in_an_old_folder(app, polled, monkeypatch):
    monkeypatch.setattr(watcher, "GLANCED_FILES", 0)
    for count in (1, 2):
        app.drop("a/b/s.jsonl", assistant(count, usage(10)), append=True)
        eventually(lambda count=count: polled() == count)


def test_an_upload_that_a_kill_interrupts_leaves_no_text_after_the_next_start(app):
    with Server(app.home.path) as server, app.workspace().ledger.open():
        line = b'{"text": "SECRET"}'
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(
                b"POST /api/files HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b"
                % (len(line), line)
            )
            eventually(lambda: b"SECRET" in stored_bytes(app.home.path / ".scratch"))
            server.kill()
    with Server(app.home.path):
        assert b"SECRET" not in stored_bytes(app.home.path)


def test_a_port_in_use_is_a_plain_error_and_leaves_the_home_unshared(app):
    with Server(app.home.path) as server, pytest.raises(AssertionError) as failed:
        second = Server(app.home.path, token=TOKEN)
        second.port = server.port
        second.__enter__()
    assert "Choose another --port" in str(failed.value)
    assert "Traceback" not in str(failed.value)
    assert not app.home.shared.exists()


def test_the_pages_get_limits_alerts_and_the_report_but_a_demo_schedules_none(app):
    app.configure(
        '[[limits]]\nscope = "all"\nper = "total"\nmax_usd = 3.2\n'
        '[mail]\nhost = "127.0.0.1"\nsender = "a@example.com"\nto = "b@example.com"'
    )
    demo, real = (Service(app.home, [], is_demo) for is_demo in (True, False))
    row = f"{datetime.now(UTC).isoformat()},s1,{SONNET},1000000,0,0,0\n"
    assert demo.upload("usage.csv", BytesIO(encoded(PLAIN_HEADER, row))) == {}
    (stop := threading.Event()).set()
    Clock(demo).run(stop)
    assert [limit.used for limit in demo.limits()] == ["$3.00 of $3.20"]
    assert "$3.00 of $3.20" in demo.alerts()[0].text
    assert "$3.00" in demo.report_preview()
    assert (demo.next_report(), f"{real.next_report():%a %H:%M}") == (None, "Mon 09:00")
    assert not outbox_path(app.home).exists()


def test_the_demo_shows_the_samples_alone_and_leaves_nothing(app, tmp_path):
    app.drop("mine.csv", PLAIN_HEADER, plain_row(0, "mine"))
    with Server(app.home.path, command="demo", env={"TMPDIR": str(tmp_path)}) as server:
        assert server.json("/api/sessions")["totals"] == app.totals(SAMPLE_LOGS)
        assert server.client.get("/").status_code == 200
        assert server.stop() == 0
        assert "Traceback" not in server.stderr
    assert not app.home.ledger.exists()
    assert list(tmp_path.iterdir()) == []
