"""The ledger outlives its sources, and does not care how they arrived."""

import json
import os
import random
import sys

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspend.ingest import options, workers
from tests.conftest import encoded
from tests.logs import PLAIN_HEADER, SONNET, START, assistant, at, plain_row, result, usage


def inputs(app):
    return app.totals()["input_tokens"]


def test_a_line_cut_within_a_character_loads_once_it_is_whole(app):
    line = json.dumps(assistant(2, usage(20), cwd="/srv/請求"), ensure_ascii=False).encode() + b"\n"
    cut = line.index("請".encode()) + 1
    app.drop("a.jsonl", assistant(1, usage(1)), line[:cut])
    assert "a.jsonl:2: the last record is cut short" in app.run("sessions").stderr
    assert inputs(app) == 1
    app.drop("a.jsonl", line[cut:], append=True)
    assert inputs(app) == 21
    assert app.json("files")["files"][0]["problems"] == []


def test_a_file_that_shrinks_changes_or_vanishes_takes_nothing_away(app):
    path = app.drop("a.jsonl", assistant(1, usage(1)), assistant(2, usage(2)))
    assert inputs(app) == 3
    app.drop("a.jsonl", assistant(3, usage(4)))
    assert inputs(app) == 7
    app.drop("a.jsonl", assistant(4, usage(8)))  # of the same size
    assert inputs(app) == 15
    app.drop("a.jsonl")
    assert inputs(app) == 15
    path.unlink()
    assert inputs(app) == 15


def test_what_is_forgotten_stays_out_until_it_is_ingested_by_name(app):
    parent = app.drop("a.jsonl", assistant(1, usage(1), session="parent"))
    app.drop("b.jsonl", assistant(1, usage(1)), assistant(2, usage(2), seconds=9))
    assert app.sessions()["s1"]["input_tokens"] == 2
    app.run("forget", parent)
    app.drop("a.jsonl", assistant(3, usage(4), session="parent"), append=True)
    app.run("ingest", app.inbox)
    assert {name: row["input_tokens"] for name, row in app.sessions().items()} == {"s1": 3}
    app.run("ingest", parent)
    assert app.sessions()["parent"]["input_tokens"] == 5


def test_forgetting_a_folder_is_undone_for_the_part_that_is_named(app):
    for name, count in (("logs/a/1.jsonl", 1), ("logs/b/2.jsonl", 2), ("請求.jsonl", 4)):
        app.drop(name, assistant(name, usage(count)))
    assert inputs(app) == 7
    app.run("forget", app.inbox / "logs")
    app.run("forget", app.inbox / "請求.jsonl")
    app.run("ingest", app.inbox)
    assert inputs(app) == 0
    app.run("ingest", app.inbox / "logs" / "a")
    assert inputs(app) == 1


def test_reading_a_log_again_keeps_the_times_at_which_its_runs_were_first_seen(app):
    for day in range(3):
        streamed = {"type": "assistant", "session_id": f"s{day}"}
        streamed["message"] = assistant(day, usage(1))["message"]
        log = app.drop("job/runs.jsonl", result(day, 1, usage(1), session=f"r{day}"), append=True)
        app.drop("job/runs.jsonl", streamed, append=True)
        os.utime(log, (START.timestamp() + day * 86_400,) * 2)
        days = app.json("spend")["rows"]
    app.configure('timezone = "Europe/Paris"')
    assert app.json("spend")["rows"] == days
    assert [row["input_tokens"] for row in days] == [2, 2, 2]


def test_a_new_time_zone_does_not_part_a_table_from_its_vanished_copy(app):
    rows = [plain_row(3600 * hour).replace("Z", "") for hour in range(12)]
    table = app.drop("usage.csv", PLAIN_HEADER, *rows)
    assert inputs(app) == 120
    table.rename(app.inbox / "october.csv")
    assert inputs(app) == 120
    app.configure('timezone = "Asia/Tokyo"')
    assert inputs(app) == 120
    assert app.sessions()["s1"]["started_at"] == at(-9 * 3600)


def test_a_load_that_another_overtakes_still_ends_with_all_that_it_found(app):
    def overtaken(*args):
        monkeypatch.undo()
        batches = list(work_all(*args))
        log.write_bytes(lines[0])  # as a slower process saw it
        with workspace.caught_up():
            log.write_bytes(b"".join(lines))
        return batches

    lines = [encoded(assistant(n, usage(n))) for n in (1, 2)]
    log, work_all = app.drop("a.jsonl", *lines), workers.work_all
    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setattr(workers, "work_all", overtaken)
    with (workspace := app.workspace()).caught_up() as db:
        assert db.value("select sum(input_tokens) from totals") == 3


def test_a_refusal_goes_with_its_file_and_what_the_file_showed_stays(app, tmp_path):
    emptied = app.drop("a.jsonl", assistant(1, usage(1)))
    assert inputs(app) == 1
    app.drop("a.jsonl")
    unknown = app.drop("b.txt", "Dear diary")
    (named := tmp_path / "c.txt").write_text("Dear diary")
    app.run("ingest", named, exit_code=1)
    assert "3 files refused" in app.run("sessions").stderr
    named.unlink()
    assert "2 files refused" in app.run("sessions").stderr
    emptied.unlink()
    unknown.unlink()
    app.configure('timezone = "Asia/Tokyo"')
    assert app.run("sessions").stderr == ""
    assert inputs(app) == 1


def test_a_named_folder_that_is_missing_is_pointed_out_until_it_is_there(app):
    app.configure('folders = ["logs"]')
    folder = app.home.path / "logs"
    assert "No such file or directory" in app.run("sessions").stderr
    assert "1 file refused" in app.run("sessions").stderr
    folder.mkdir()
    assert app.run("sessions").stderr == ""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_not_utf8_loads_and_can_be_forgotten(app):
    path = app.drop(os.fsdecode(b"caf\xe9/caf\xe9.json"), result(1, 1, usage(5)))
    assert inputs(app) == 5
    app.run("forget", app.json("files")["files"][0]["path"])
    assert inputs(app) == 0
    app.run("ingest", path)
    assert inputs(app) == 5


def test_a_better_reader_rereads_surviving_files_and_keeps_the_others(app, monkeypatch):
    app.drop("kept.jsonl", assistant(1, usage(1)))
    gone = app.drop("gone.jsonl", assistant(2, usage(2)))
    assert inputs(app) == 3
    gone.unlink()
    with app.workspace().open() as db:  # as if the old reader had misread both
        db.run("update seen_calls set input_tokens = 10 * input_tokens")
        db.set_meta("derived_with", "an older release")
    monkeypatch.setattr(options, "READERS_VERSION", options.READERS_VERSION + 1)
    assert inputs(app) == 1 + 20


def test_a_newer_ledger_is_refused_and_left_untouched(app):
    app.run("sessions")
    with duckdb.connect(app.home.ledger) as connection:
        connection.execute("update meta set value = '999' where name = 'schema_version'")
    before = app.home.ledger.read_bytes()
    assert "newer tailspend (ledger format 999" in app.run("sessions", exit_code=1).stderr
    assert app.home.ledger.read_bytes() == before


def history(seed):
    """Files that overlap in every way: copies, subagents, running totals, a table and a bill."""
    rng, files, lines, total = random.Random(seed), {}, [], usage()
    for n in range(rng.randint(3, 9)):
        used = usage(*(rng.randrange(1, 30_000) for _ in range(4)))
        total = {name: total[name] + used[name] for name in used}
        early = assistant(n, used | {"output_tokens": 1}, seconds=n * 200, tool=("Read", {"n": n}))
        lines += [early, assistant(n, used, seconds=n * 200, tool=("Bash", {"n": n}))]
        if rng.random() < 0.2:
            lines.append({"type": "system", "subtype": "compact_boundary", "sessionId": "s1"})
        if rng.random() < 0.5:
            files[f"job/2026-10-05/{n}.json"] = [result(n, (n + 1) / 4, used, total)]
    files["s1.jsonl"] = lines
    copies = [line | {"sessionId": "s2"} for line in lines[: rng.randrange(len(lines))]]
    files["s2.jsonl"] = [
        *copies,
        assistant("own", usage(5), session="s2", seconds=rng.randrange(4000)),
    ]
    files["agent.jsonl"] = [assistant("sub", usage(7), agentId="a", model="mystery")]
    rows = [plain_row(rng.randrange(3) * 90_000, f"p{rng.randrange(2)}") for _ in range(8)]
    files["early.csv"], files["late.csv"] = [PLAIN_HEADER, *rows[:6]], [PLAIN_HEADER, *rows[3:]]
    header = (
        "usage_date_utc,model_version,api_key,usage_input_tokens_no_cache,usage_output_tokens\n"
    )
    for name in ("bill.csv", "revised.csv"):
        files[name] = [
            header,
            *(f"2026-10-0{day},{SONNET},k,{rng.randrange(999)},5\n" for day in (5, 6)),
        ]
    return {name: encoded(*content) for name, content in files.items()}


def everything(app):
    with app.workspace().caught_up() as db:
        return [
            db.rows(f"select * exclude (file_id) from {table} order by all")
            for table in ("usage", "runs")
        ], db.rows("from totals order by all")


@given(seed=st.integers(0, 10**6))
def test_order_appends_and_repeated_drops_change_nothing(new_app, seed):
    files, rng = history(seed), random.Random(seed)
    cold, piecemeal = new_app(), new_app()
    for name, content in files.items():
        cold.drop(name, content)
    left = dict(files)
    while left:
        name = rng.choice(sorted(left))
        cut = rng.choice([rng.randrange(len(left[name])), len(left[name])])
        piecemeal.drop(name, left[name][:cut], append=True)
        left[name] = left[name][cut:]
        if not left[name]:
            del left[name]
        if rng.random() < 0.3:
            everything(piecemeal)
    for name in rng.sample(sorted(files), 3):
        piecemeal.drop(f"again/{name}", files[name])
    assert everything(piecemeal) == everything(cold)


@given(seed=st.integers(0, 10**6))
def test_every_view_sums_to_the_same_total(new_app, seed):
    app = new_app()
    for name, content in history(seed).items():
        app.drop(name, content)
    basis = ("--basis", random.Random(seed).choice(["logged", "billed"]))
    report = app.json("sessions", *basis)
    views = [report["sessions"], app.json("tail", "--top", 99, "--by", "model", *basis)["rows"]]
    views += [app.json("spend", "--by", by, *basis)["rows"] for by in ("day", "week", "job", "key")]
    for name in ("calls", "total_tokens", "reread_tokens", "unpriced_tokens", "cost_usd"):
        sums = [sum(row[name] or 0 for row in rows) for rows in views]
        assert sums == pytest.approx([report["totals"][name]] * len(views))
    for shares in ("token_shares", "cost_shares"):
        assert sum(report["totals"][shares].values()) == pytest.approx(1)
