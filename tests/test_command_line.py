"""What a person at a terminal, or a script, sees."""

import csv
import io
import re
import shlex
import stat
from pathlib import Path

import pytest
from rich.cells import cell_len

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
    # A folder or a command to paste is never cut.
    lines = [line for line in stdout.splitlines() if not line.startswith((str(app.inbox), "`"))]
    assert max(map(cell_len, lines)) <= 80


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
        ('timzone = "UTC"', "Did you mean `timezone`?"),
        ("timezone = Berlin", "Text needs quotes"),
        ('folders = "~/logs"', "folders: Give a list in [brackets]."),
        ("[limits]\nmax_usd = 20", "Write [[limits]]"),
        ("[[limits]]\nmax_usd = 20", "limits #1: `scope` is missing."),
        ('[[limits]]\nscope = "day"', 'limits #1, scope: \'day\' is not one of "all", "job"'),
        ('[[limits]]\nscope = "session"\nmax_usd = "$20"', "max_usd: Give a plain number"),
        ('[[limits]]\ntimezone = "UTC"', "go above the first [table]"),
        ('[columns]\nwhen = "timestamp"', "columns: 'when' is not one of \"cache_read_tokens"),
        ("[prices.gpt-5.4]\ninput = 1", '[prices."gpt-5.4"]'),
        ('[mail]\npassword = "x"', "TAILSPEND_SMTP_PASSWORD"),
        ("[thresholds]\nspike_factor = 0", "spike_factor: Give a number > 1.0."),
    ],
)
def test_a_wrong_setting_is_named(app, toml, message):
    app.configure(toml)
    assert message in app.run("tail", exit_code=1).stderr


@pytest.mark.parametrize(
    "args",
    [
        ("--tz", "Mars"),
        ("--since", "2026-10-06", "--until", "2026-10-05"),
        ("--json", "--csv"),
        ("--top", "0"),
        ("--project", "\udcff"),
        ("--limit", "10000000000"),
    ],
)
def test_wrong_usage_exits_with_2(app, args):
    assert "Error" in app.run("tail", *args, exit_code=2).stderr


def test_a_wrong_day_gets_an_example(app):
    assert "such as 2026-10-05" in app.run("tail", "--since", "7d", exit_code=2).stderr


def test_a_misspelt_command_gets_a_guess(app):
    assert "Did you mean 'tail'?" in app.run("tial", exit_code=2).stderr
    assert "Did you mean" not in app.run("xyzzy", exit_code=2).stderr


def test_help_cuts_no_summary_and_says_where_the_settings_go(app):
    stdout = app.run("--help").stdout
    assert not re.search(r"[a-z,]\.\.\.$", stdout, re.MULTILINE)
    assert str(app.home.settings) in stdout
    assert app.run("help").stdout == stdout
    assert app.run("help", "tail").stdout == app.run("tail", "--help").stdout


def test_without_data_it_says_where_it_looked(app):
    assert str(Path.home() / ".claude/projects") in app.run("tail").stdout
    app.configure("folders = ['~/lgos']")
    stdout = app.run("tail").stdout
    assert str(Path.home() / "lgos") in stdout
    assert ".claude" not in stdout


def suggested(text):
    """The arguments of the first command that a message suggests."""
    return shlex.split(re.search(r"`tailspend (.*?)`", text)[1])


def test_commands_suggested_for_paths_cover_those_paths(app, tmp_path):
    (path := tmp_path / "my usage.csv").write_text(
        PLAIN_HEADER + plain_row(0) + "soon,a,m,1,0,0,1\n"
    )
    result = app.run("tail", path)
    assert "line 3" in app.run(*suggested(result.stderr)).stdout
    assert app.run(*suggested(result.stdout)).stdout.startswith("Session")


def test_ingest_counts_rejected_lines_and_says_when_nothing_is_new(app):
    path = app.drop("a.csv", PLAIN_HEADER, plain_row(0), "soon,a,m,1,0,0,1\n")
    assert app.run("ingest", path).stdout == "Read 1 new record from 1 file. 1 line rejected.\n"
    assert app.run("ingest", path).stdout == "Nothing is new in 1 file.\n"


@pytest.mark.parametrize("missing", ["nowhere", ""])
def test_ingest_loads_nothing_if_a_path_is_missing(app, tmp_path, missing):
    (tmp_path / "a.csv").write_text(PLAIN_HEADER + plain_row(0))
    assert "does not exist" in app.run("ingest", tmp_path, missing, exit_code=2).stderr
    assert app.totals()["calls"] == 0


def test_ingest_says_how_to_let_forgotten_files_back_in(app):
    path = app.drop("a/1.csv", PLAIN_HEADER, plain_row(0))
    app.run("ingest", path)
    app.run("forget", path)
    app.run(*suggested(app.run("ingest", app.inbox).stdout))
    assert app.totals()["calls"] == 1


def test_forget_takes_several_paths_and_promises_no_undo_for_a_deleted_one(app):
    kept, gone = (app.drop(f"{name}.csv", PLAIN_HEADER, plain_row(0, name)) for name in "ab")
    assert app.totals()["calls"] == 2
    gone.unlink()
    result = app.run("forget", kept, "nowhere", gone, exit_code=1)
    assert "nothing from nowhere" in result.stderr
    assert result.stdout.count("ingest") == 1
    assert app.totals()["calls"] == 0
    app.run(*suggested(result.stdout))
    assert app.totals()["calls"] == 1


def test_a_forgotten_name_without_a_file_can_be_let_back_in(app):
    app.run("ingest", "-", input=PLAIN_HEADER + plain_row(0))
    app.run(*suggested(app.run("forget", app.json("files")["files"][0]["path"]).stdout))
    assert app.json("files")["forgotten"] == []


def test_files_of_one_name_are_listed_under_their_folders(app):
    paths = [app.drop(f"{job}/runs.csv", PLAIN_HEADER, plain_row(0, job)) for job in "ab"]
    lines = app.run("files").stdout.splitlines()
    for path in paths:
        assert lines[lines.index(str(path.parent)) + 1].startswith("  runs.csv")


def test_tables_name_months_and_years_plainly(app):
    rows = [
        f"{day},{name},gpt-4o,1,0,0,1\n" for day, name in (("2025-08-21", "a"), ("2026-02-01", "b"))
    ]
    app.drop("a.csv", PLAIN_HEADER, *rows)
    assert "2025-08-21" in app.run("sessions").stdout
    assert "\n2026-02 " in app.run("spend", "--by", "Month").stdout


def test_spend_cuts_a_long_table_but_never_its_periods(app):
    rows = [f"2026-10-{day:02},s{day},gpt-4o,1,0,0,1\n" for day in range(1, 26)]
    app.drop("a.csv", PLAIN_HEADER, *rows)
    assert "Showing 20 of 25" in app.run("spend", "--by", "session").stdout
    assert "\n2026-10-25 " in app.run("spend").stdout
    assert len(app.json("spend", "--by", "session")["rows"]) == 25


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
