"""The ledger outlives its sources, and does not care how they arrived."""

import json
import random

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspend.ingest import options
from tests.conftest import encoded
from tests.logs import PLAIN_HEADER, SONNET, assistant, plain_row, result, usage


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
