"""`tailspend run`, around a script that plays back a stream as the client would print it."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from queue import Queue

import pytest

from tailspend.limits import child
from tailspend.limits.stops import stops
from tests.conftest import encoded
from tests.guarding import CALL, Session, limit
from tests.logs import SONNET, assistant, result
from tests.serving import eventually, stored_bytes

RECORDED = Path(__file__).with_name("recorded")
RUN = [sys.executable, "-m", "tailspend", "run", "--job", "nightly", "--"]
JOB = 'scope = "job"; per = "total";'
INIT = {"type": "system", "subtype": "init", "session_id": "s1", "cwd": "/srv/a", "model": SONNET}
TOOL_RESULT = {"type": "user", "session_id": "s1", "message": {"content": "SECRET OUTPUT"}}

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the client here is a shell script")


class Client:
    def __init__(self, folder):
        self.path = folder / "claude"

    def plays(self, *lines, then="exit 0"):
        Path(f"{self.path}.out").write_bytes(encoded(*lines))
        self.path.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "$0.args"\ncat "$0.out"\n{then}')
        self.path.chmod(0o700)

    def arguments(self):
        """Those of its last start, or None if it has not started since the last look."""
        if (path := Path(f"{self.path}.args")).exists():
            words = path.read_text().splitlines()
            path.unlink()
            return words
        return None


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path)


@pytest.fixture
def run(app, client):
    def run(*options, job="nightly", exit_code=0):
        words = ("run", "--job", job, "--", client.path, "-p", "go", *options)
        return app.run(*words, exit_code=exit_code)

    return run


def step(number, command=None, model=SONNET):
    """A call that uses a tool, and the tool's result."""
    tool = ("Bash", {"command": command or f"SECRET {number}"})
    message = assistant(number, CALL, tool=tool, model=model)["message"]
    return encoded({"type": "assistant", "session_id": "s1", "message": message}, TOOL_RESULT)


def outcomes(app):
    with app.workspace().caught_up() as db:
        return db.run("select distinct job, outcome, is_error from runs").fetchall()


def test_a_run_is_recorded_with_its_job_and_true_time_and_without_text(app, client, run):
    client.plays(INIT, step(1), result(1, 0.06, CALL))
    before = datetime.now(UTC).timestamp() * 1000 - 1
    assert run(job="../ナイトリー").stdout == "SECRET ANSWER\n"
    with app.workspace().caught_up() as db:
        [row] = db.rows("select job, project, at_ms, time_source from runs")
    assert before <= row.pop("at_ms") <= datetime.now(UTC).timestamp() * 1000
    assert row == {"job": "../ナイトリー", "project": "/srv/a", "time_source": 0}
    assert (app.totals()["cost_usd"], app.totals()["calls"]) == (0.06, 1)
    [log] = app.inbox.rglob("*.jsonl")
    assert "SECRET" not in log.read_text()


def test_a_recorded_stream_keeps_its_totals_alone_and_beside_its_transcripts(app, client, run):
    client.plays((RECORDED / "stream/results/run.jsonl").read_bytes())
    run()
    expected = app.totals(RECORDED / "stream")
    for calls in (4, 5):  # a stream leaves out a subagent's last answer
        totals = app.totals()
        assert (totals["cost_usd"], totals["calls"]) == (expected["cost_usd"], calls)
        assert totals["total_tokens"] == expected["total_tokens"]
        app.run("ingest", RECORDED / "stream/projects")


def test_output_comes_in_the_format_that_was_asked_for(client, run):
    lines = [INIT, first := result(1, 0.06, CALL), last := result(2, 0.06, CALL, result="é")]
    client.plays(*lines)
    assert run().stdout == "é\n"
    assert json.loads(run("--output-format=json").stdout) == last
    assert json.loads(run("--output-format", "json", "--verbose").stdout) == [INIT, first, last]
    assert run("--output-format", "stream-json").stdout_bytes == encoded(*lines)


def test_any_other_command_is_passed_through_untouched(app):
    script = 'cat; printf "\\377$TAILSPEND_JOB $1"; echo oops >&2; exit 7'
    done = subprocess.run([*RUN, "sh", "-c", script, "-", "-p"], input=b"in\n", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, b"in\n\xffnightly -p", b"oops\n")
    assert outcomes(app) == [("nightly", "error_no_result", True)]


def test_a_daemon_that_holds_the_output_open_does_not_hold_the_run(tmp_path):
    os.mkfifo(gate := tmp_path / "fifo")
    script = f"cat {gate} 2>/dev/null & printf started"
    done = subprocess.run([*RUN, "sh", "-c", script], capture_output=True, timeout=60)
    gate.write_text("")  # it is still there to read this, and then ends
    assert (done.returncode, done.stdout, done.stderr) == (0, b"started", b"")


def test_a_missing_command_is_a_failed_run(app):
    said = app.run("run", "--job", "nightly", "--", "no-such-command", exit_code=127).stderr
    assert said.startswith("tailspend: no-such-command: No such file or directory. Check PATH")
    assert outcomes(app) == [("nightly", "error_no_result", True)]


@pytest.mark.parametrize("words", [["--job", " ", "true"], ["--job", "a\nb", "true"], ["--job=a"]])
def test_a_run_needs_a_name_and_a_command(app, words):
    app.run("run", *words, exit_code=2)


def test_what_is_left_is_passed_on_until_the_budget_is_spent(app, client, run):
    limit(app, JOB + "max_usd = 0.1", 'scope = "all"; per = "run"; max_usd = 0.08')
    for number, left in enumerate(["0.08", "0.04"]):
        client.plays(result(number, 0.06, CALL, session=f"s{number}"))
        run("--max-budget-usd", "5", "--", "prompt")
        assert client.arguments()[-4:] == ["--max-budget-usd", left, "--", "prompt"]
    said = run(exit_code=3).stderr
    assert "Did not start job nightly. Job nightly, in total: $0.12 of $0.10" in said
    assert f"raise max_usd in {app.home.settings}" in said
    assert client.arguments() is None
    assert len(stops(app.home)) == 1
    run(job="another")


def test_the_commands_own_smaller_budget_stands_with_its_own_exit_status(app, client, run):
    limit(app, JOB + "max_usd = 5")
    client.plays(result(1, 0.06, CALL, subtype="error_max_budget_usd"), then="exit 1")
    run("--max-budget-usd=0.05", exit_code=1)
    assert "--max-budget-usd" not in client.arguments()
    assert stops(app.home) == []


def test_a_stop_by_the_client_at_our_budget_is_our_stop(app, client, run):
    limit(app, 'scope = "job"; per = "run"; max_usd = 0.05')
    client.plays(result(1, 0.06, CALL, subtype="error_max_budget_usd"), then="exit 1")
    assert "per run: the run spent the $0.05 that was left" in run(exit_code=3).stderr
    assert len(stops(app.home)) == 1


def test_a_resumed_session_gets_what_its_transcript_leaves(app, client, run, monkeypatch, tmp_path):
    limit(app, 'scope = "session"; max_usd = 0.18', first='folders = ["elsewhere"]')
    monkeypatch.chdir("/")
    (session := Session(app, Path.home() / ".claude/projects/-")).call(2)
    client.plays()
    for options, left in [("-r s1", "0.06"), ("-c", "0.06"), ("-c --fork-session", "0.18")]:
        run(*options.split())
        assert client.arguments()[-1] == left
    session.call()
    run("--resume=s1", exit_code=3)
    assert client.arguments() is None


@pytest.mark.parametrize(
    ("rule", "lines", "reason"),
    [
        ("max_calls = 2", [step(1), step(2)], "2 of 2 calls"),
        ("max_usd = 0.1", [step(n).splitlines(keepends=True)[0] for n in (1, 2)], "$0.12 of $0.10"),
        ("max_tokens = 20_000", [step(1), step(2)], "24k of 20k tokens"),
        ("max_repeats = 2", [step(1, "ls"), step(2, "ls")], "A loop"),
        ("max_usd = 9", [step(1, model="acme-1")], "acme-1 has no price"),
        ("max_errors = 3", [INIT | {"subtype": "api_retry", "attempt": 3}], "A retry storm"),
        (
            "max_subagents = 0",
            [INIT | {"subtype": "task_started", "task_type": "local_agent", "task_id": "a1"}],
            "1 of 0 subagents",
        ),
    ],
    ids=["calls", "no tool results", "tokens", "loop", "unpriced", "storm", "subagents"],
)
def test_a_run_that_reaches_a_limit_is_ended(app, client, run, rule, lines, reason):
    limit(app, JOB + rule)
    client.plays(INIT, *lines, then="exec sleep 60")
    assert reason in run(exit_code=3).stderr
    assert [reason in stop.text for stop in stops(app.home)] == [True]
    assert outcomes(app) == [("nightly", "error_limit_reached", True)]


def test_a_run_that_ends_just_at_its_limit_is_not_stopped(app, client, run):
    limit(app, JOB + "max_calls = 2")
    client.plays(INIT, step(1), step(2).splitlines(keepends=True)[0], result(1, 0.12, CALL))
    assert run().stdout == "SECRET ANSWER\n"
    run(exit_code=3)


def test_a_command_that_ignores_the_interrupt_is_killed(app, client, run, monkeypatch):
    monkeypatch.setattr(child, "GRACE_SECONDS", 0.1)
    limit(app, JOB + "max_calls = 1")
    client.plays(INIT, step(1))
    client.path.write_text("#!/bin/sh\ntrap '' INT TERM\ncat $0.out; sleep 20; touch $0.survived")
    run(exit_code=3)
    assert not Path(f"{client.path}.survived").exists()


def test_a_stop_by_the_hook_is_our_stop(app, client, run, tmp_path):
    limit(app, 'scope = "session"; max_calls = 1')
    (session := Session(app, tmp_path)).call()
    (event := tmp_path / "event").write_bytes(session.event("UserPromptSubmit"))
    client.plays(INIT, then=f"trap '' INT; {sys.executable} -m tailspend gate < {event} >&2")
    assert "Stopped job nightly. Session s1: 1 of 1 call" in run(exit_code=3).stderr


def test_unreadable_limits_refuse_the_run(app, client, run):
    limit(app, "max_usd = lots")
    client.plays()
    assert "The limits cannot be checked" in run(exit_code=3).stderr
    assert client.arguments() is None


@pytest.fixture
def running(client):
    """A wrapper whose client has made one call and is waiting."""
    trap = 'trap "touch $0.ended; exit 9" INT HUP TERM'
    client.plays(INIT, step(1), then=f"{trap}\necho ready\nwhile sleep 0.1; do :; done")
    with subprocess.Popen([*RUN, client.path, "-p"], stdout=subprocess.PIPE) as wrapper:
        assert wrapper.stdout.readline() == b"ready\n"
        yield wrapper
        wrapper.terminate()


@pytest.mark.parametrize(
    ("name", "status"), [("SIGINT", 9), ("SIGTERM", 9), ("SIGHUP", 9), ("SIGUSR1", None)]
)
def test_signals_reach_the_command_and_its_spend_is_kept(app, running, name, status):
    if signal.getsignal(number := signal.Signals[name]) == signal.SIG_IGN:
        pytest.skip(f"{name} is ignored here")
    running.send_signal(number)
    assert running.wait(30) == (status or 128 + number)
    assert outcomes(app) == [("nightly", "error_no_result", True)]
    assert [(row["key"], row["cost_usd"]) for row in app.json("spend", "--by", "job")["rows"]] == [
        ("nightly", 0.06)
    ]


def test_a_job_runs_once_at_a_time_and_ends_with_its_wrapper(app, client, running):
    refusal = app.run("run", "--job", "nightly", "--", "true", exit_code=3).stderr
    assert "Its last run is still going" in refusal
    app.run("run", "--job", "another", "--", "true")
    running.kill()
    running.wait()
    eventually(Path(f"{client.path}.ended").exists)
    app.run("run", "--job", "nightly", "--", "true")


@pytest.mark.parametrize(
    "line",
    [
        {"type": "result", "usage": "SECRET TEXT"},
        {"type": "assistant", "message": {"usage": "SECRET TEXT"}},
        {"type": "user", "session_id": 7, "cwd": ["SECRET"], "attempt": "two"},
    ],
)
def test_a_scripts_own_json_is_only_passed_through(app, line):
    limit(app, JOB + "max_usd = 5; max_errors = 3")
    words = ("sh", "-c", 'echo "$0"; exit 4', json.dumps(line))
    assert json.loads(app.run("run", "--job", "nightly", "--", *words, exit_code=4).stdout) == line
    assert outcomes(app) == [("nightly", "error_no_result", True)]
    assert b"SECRET" not in stored_bytes(app.home.path)


def test_short_options_may_be_joined(app, client):
    limit(app, JOB + "max_usd = 5")
    client.plays()
    app.run("run", "--job", "nightly", "--", client.path, "-cp", "go")
    assert client.arguments()[-2:] == ["--max-budget-usd", "5"]


def test_a_slow_reader_loses_no_output(monkeypatch):
    class LateQueue(Queue):
        """As on a busy machine, where the thread that reads is late with each chunk."""

        def put(self, chunk):
            time.sleep(0.001)
            super().put(chunk)

    monkeypatch.setattr(child, "Queue", lambda _: LateQueue(1))
    monkeypatch.setattr(child, "CHUNK_BYTES", 2)
    process, lines = child.Child(["seq", "20"], {}), []
    for line in filter(None, process.lines()):
        lines.append(int(line))
        time.sleep({1: 0.1, 3: child.LINGER_SECONDS + 0.2}.get(len(lines), 0))
    assert (process.finish(), lines) == (0, list(range(1, 21)))


def test_runs_after_their_log_is_forgotten_still_count(app, client, run):
    for number in (1, 2, 3):
        client.plays(result(number, 0.06, CALL, session=f"s{number}"))
        run()
        assert list(app.sessions()) == [f"s{number}"]
        app.run("forget", app.inbox / "runs")
