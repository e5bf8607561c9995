from pathlib import Path

import duckdb
import pytest

from tailspend.ledger.export import OWN_TABLES
from tests.logs import PLAIN_HEADER, assistant, plain_row, usage

SAMPLES = Path(__file__).parents[1] / "sample_logs"
REPORTS = (["sessions"], ["tail", "--basis", "billed"], ["spend", "--by", "job"])


def exported(app, folder):
    app.run("export", folder)
    return max(folder.glob("*.parquet"), key=lambda path: path.stat().st_mtime_ns)


def rewritten(source, target, changes):
    duckdb.sql(f"copy (select * replace ({changes}) from '{source}') to '{target}'")
    return target


def own_rows(app):
    with app.workspace().open() as db:
        return {table: db.rows(f"from {table} order by all") for table in OWN_TABLES}


def test_an_export_restores_every_report(app, new_app, tmp_path):
    app.run("ingest", SAMPLES)
    restored = new_app()
    restored.run("ingest", exported(app, tmp_path))
    for report in REPORTS:
        assert restored.json(*report) == app.json(*report)
    files = [file for file in restored.json("files")["files"] if ".parquet" not in file["path"]]
    assert files == app.json("files")["files"]
    restored.run("ingest", SAMPLES, tmp_path)
    assert restored.totals() == app.totals()


def test_an_export_restores_what_was_forgotten_reported_and_alerted(app, new_app, tmp_path):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    gone = app.drop("b.csv", PLAIN_HEADER, plain_row(5, "s2"))
    app.totals()
    app.run("forget", gone)
    with app.workspace().open() as db:
        db.add_rows("reports", [(1, 1_790_000_000_000, 1_790_000_000_000)])
        db.add_rows("reported", [(1, "logged", "s1", 1_790_000_000_000, *[1] * 16)])
        db.add_rows("alerts", [("rereads s1", 1, 1_790_000_000_000, "s1 rereads a lot.")])
    restored = new_app()
    for _ in range(2):
        restored.run("ingest", exported(app, tmp_path))
    assert own_rows(restored) == own_rows(app)
    assert all(own_rows(restored).values())


def test_a_piped_export_brings_spend_but_silences_nothing(app, new_app, tmp_path):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    with app.workspace().open() as db:
        db.add_rows("alerts", [("rereads s1", 99, 1_790_000_000_000, "Never again.")])
    other = new_app()
    other.run("ingest", "-", input=exported(app, tmp_path).read_bytes())
    assert other.totals() == app.totals()
    assert own_rows(other)["alerts"] == []


def test_an_export_holds_no_text(app, tmp_path):
    app.drop("t.jsonl", assistant("a", usage(1, 2, 3, 4), tool=("Bash", {"command": "SECRET"})))
    rows = duckdb.sql(f"from '{exported(app, tmp_path)}'").fetchall()
    assert "Bash" in str(rows)
    assert "SECRET" not in str(rows)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_later_export_of_an_edited_table_stands(app, new_app, tmp_path, order):
    exports = []
    for count in (100, 70):
        table = app.drop("a.csv", PLAIN_HEADER, plain_row(0, counts=(count, 0, 0, 0)))
        exports.append(exported(app, tmp_path / str(count)))
    table.unlink()
    other = new_app()
    for index in order:
        other.run("ingest", exports[index])
    assert other.totals()["input_tokens"] == 70


def test_two_machines_may_use_one_path(new_app, tmp_path):
    table, team = tmp_path / "usage.csv", new_app()
    for session in ("a", "b"):
        table.write_text(PLAIN_HEADER + plain_row(0, session) + plain_row(9, "both"))
        machine = new_app()
        machine.run("ingest", table)
        exported(machine, team.inbox)
    calls = {name: session["calls"] for name, session in team.sessions().items()}
    assert calls == {"a": 1, "b": 1, "both": 1}


def test_forgetting_an_export_takes_only_what_it_brought(app, new_app, tmp_path):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0, "theirs"))
    other = new_app()
    other.drop("b.csv", PLAIN_HEADER, plain_row(0, "ours"))
    first, second = exported(app, tmp_path / "1"), exported(app, tmp_path / "2")
    other.run("ingest", first, second)
    other.run("forget", first)
    assert set(other.sessions()) == {"ours", "theirs"}
    other.run("forget", second)
    assert set(other.sessions()) == {"ours"}
    other.run("ingest", second)
    assert set(other.sessions()) == {"ours", "theirs"}


def test_an_old_export_of_this_ledger_undoes_nothing(app, tmp_path):
    table = app.drop("a.csv", PLAIN_HEADER, plain_row(0, "p", counts=(100, 0, 0, 0)))
    log = app.drop("t.jsonl", assistant(1, usage(1)))
    app.totals()
    app.run("forget", log)
    backup = exported(app, tmp_path)
    app.run("ingest", log)
    app.drop("a.csv", plain_row(9, "p"), append=True)
    app.totals()
    table.write_text(table.read_text().replace(",100,", ",70,"))
    app.totals()
    app.run("ingest", backup)
    app.drop("t.jsonl", assistant(2, usage(2)), append=True)
    assert app.totals()["input_tokens"] == 70 + 10 + 1 + 2


def test_what_was_read_here_since_a_restore_outlives_the_export(app, new_app, tmp_path):
    log, other = app.drop("t.jsonl", assistant(1, usage(1))), new_app()
    first, second = exported(app, tmp_path / "1"), exported(app, tmp_path / "2")
    other.run("ingest", first)
    app.drop("t.jsonl", assistant(2, usage(2)), append=True)
    other.run("ingest", log)
    log.unlink()
    other.run("ingest", second)
    assert other.totals()["input_tokens"] == 3
    other.run("forget", tmp_path)
    assert other.totals()["input_tokens"] == 3


def test_an_export_and_the_files_that_it_covers_can_arrive_together(app, new_app, tmp_path):
    app.drop("t.jsonl", assistant(1, usage(1)))
    gone = app.drop("gone.jsonl", assistant(2, usage(2)))
    app.totals()
    app.run("forget", gone)
    backup, other = exported(app, tmp_path), new_app()
    app.drop("t.jsonl", assistant(3, usage(4)), append=True)
    other.run("ingest", backup, app.inbox)
    assert other.totals() == app.totals()
    files = [file for file in other.json("files")["files"] if ".parquet" not in file["path"]]
    assert files == app.json("files")["files"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ("-input_tokens as input_tokens", "undamaged export"),
        ("null::varchar as session_id", "undamaged export"),
        ("'x' as at_ms", "undamaged export"),
        ("[model_id] as model_id", "undamaged export"),
        ("'other' as table_name", "undamaged export"),
        ("if(name = 'schema_version', '999', value) as value", "newer tailspend"),
    ],
)
def test_a_bad_export_is_refused_whole(app, new_app, tmp_path, changes, reason):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    bad = rewritten(exported(app, tmp_path), tmp_path / "bad.parquet", changes)
    other = new_app()
    assert reason in other.run("ingest", bad, exit_code=1).stderr
    assert other.json("files")["count"] == 1
    assert other.totals()["calls"] == 0


def test_a_half_copied_export_loads_once_it_is_whole(app, new_app, tmp_path):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    whole, other = exported(app, tmp_path).read_bytes(), new_app()
    other.drop("e.parquet", whole[:2000])
    assert other.json("files")["refused_files"] == 1
    other.drop("e.parquet", whole[2000:], append=True)
    assert other.totals() == app.totals()
    assert other.json("files")["refused_files"] == 0


def test_an_export_of_implausibly_many_rows_is_refused(app, tmp_path):
    duckdb.sql(f"copy (select 'files' as table_name from range(2000000)) to '{tmp_path}/e.parquet'")
    assert "limit of 1,000,000 rows" in app.run("ingest", tmp_path, exit_code=1).stderr
