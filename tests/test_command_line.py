"""What a person at a terminal, or a script, sees."""

import csv
import io
import stat
from pathlib import Path

import pytest

from tailspend.home import Home
from tests.conftest import encoded
from tests.logs import PLAIN_HEADER, assistant, plain_row, usage


@pytest.mark.parametrize("command", ["sessions", "tail", "spend", "files"])
def test_without_data_it_says_where_to_put_some(app, command):
    assert str(app.inbox) in app.run(command).stdout


def test_personal_logs_are_read_unless_folders_are_named(app, tmp_path):
    (projects := Path.home() / ".claude/projects/-srv").mkdir(parents=True)
    (projects / "s1.jsonl").write_bytes(encoded(assistant(1, usage(7))))
    (projects / "MEMORY.md").write_text("notes")
    app.configure(f"folders = ['{tmp_path}']")
    assert app.totals()["input_tokens"] == 0
    app.configure("")
    assert app.totals()["input_tokens"] == 7
    assert app.json("files")["count"] == 1


def test_a_report_on_paths_leaves_the_ledger_alone(app, tmp_path):
    app.drop("a.jsonl", assistant(1, usage(1)))
    (tmp_path / "b.jsonl").write_bytes(encoded(assistant(2, usage(20))))
    assert app.totals(tmp_path)["input_tokens"] == 20
    assert not app.home.ledger.exists()


def test_ingest_names_a_refused_file_and_loads_the_others(app, tmp_path):
    (tmp_path / "good.jsonl").write_bytes(encoded(assistant(1, usage(1))))
    (tmp_path / "empty.json").touch()
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    for _ in range(2):
        stderr = app.run("ingest", tmp_path, exit_code=1).stderr
        assert "empty.json: it is empty." in stderr
        assert "photo.png: it is in no format" in stderr
    report = app.run("tail")
    assert "2 files refused" in report.stderr
    assert "it is empty." in app.run("files").stdout
    (tmp_path / "empty.json").unlink()
    assert app.json("files")["refused_files"] == 1


def test_standard_input_loads_once_and_can_be_forgotten(app):
    for _ in range(2):
        app.run("ingest", "-", input=PLAIN_HEADER + plain_row(0))
    assert app.totals()["calls"] == 1
    app.run("forget", app.json("files")["files"][0]["path"])
    assert app.totals()["calls"] == 0


@pytest.mark.parametrize("command", ["sessions", "tail", "spend", "files"])
def test_tables_fit_80_columns_and_keep_names_harmless(app, command):
    name = "[red]\x1b[2J請求" + "x" * 90
    app.drop("a.jsonl", assistant(1, usage(10**9, 10**9, 10**9), session=name, cwd=f"/srv/{name}"))
    stdout = app.run(command).stdout
    assert "\x1b" not in stdout
    assert max(len(line) + 2 * line.count("請") for line in stdout.splitlines()) <= 80


def test_no_csv_cell_can_become_a_formula(app):
    app.drop("a.jsonl", assistant(1, usage(10), session="=1+1"))
    (row,) = csv.DictReader(io.StringIO(app.run("sessions", "--csv").stdout))
    assert (row["session_id"], row["token_shares_input"]) == ("'=1+1", "1.0")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('timzone = "UTC"', "no setting `timzone`"),
        ('timezone = "Mars/Base"', '"Mars/Base" is not a time zone'),
        ("[prices.m]\ninptu = 1", "no setting `inptu`"),
        ("[prices.m]\ninput = -1", "a rate must lie between"),
        ("timezone = ", "tailspend.toml"),
    ],
)
def test_a_wrong_setting_is_named(app, toml, message):
    app.configure(toml)
    assert message in app.run("tail", exit_code=1).stderr


@pytest.mark.parametrize(
    "args",
    [("--tz", "Mars"), ("--since", "2026-10-06", "--until", "2026-10-05"), ("--json", "--csv")],
)
def test_wrong_usage_exits_with_2(app, args):
    assert "Error" in app.run("tail", *args, exit_code=2).stderr


def test_a_repeated_question_notices_every_kind_of_change(app, tmp_path):
    app.drop("a.jsonl", assistant(1, usage(10**6)))
    assert app.json("tail") == app.json("tail")
    app.drop("a.jsonl", assistant(2, usage(10**6)), append=True)
    assert app.json("tail")["totals"]["cost_usd"] == 6
    (tmp_path / "b.jsonl").write_bytes(encoded(assistant(3, usage(10**6))))
    app.run("ingest", tmp_path)
    assert app.json("tail")["totals"]["cost_usd"] == 9
    assert app.json("tail", "--model", "opus")["totals"]["cost_usd"] == 0


def test_the_default_home_is_private(monkeypatch):
    monkeypatch.delenv("TAILSPEND_HOME")
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    home = Home.from_environment()
    home.create()
    assert home.path.is_relative_to(Path.home().resolve())
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700
