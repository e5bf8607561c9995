"""Keeping the ledger's derived tables current, by redoing only what a load made stale."""

import msgspec

from tailspend.analytics.derive import derive_billed, derive_logged, wakes
from tailspend.analytics.engine import sql
from tailspend.analytics.rules import Rules
from tailspend.ledger.records import DAY_MS, stable_id
from tailspend.ledger.seen import PICKED, pick_sessions
from tailspend.ledger.store import Db

DERIVATION = 3  # raise it with any change to what the derived tables hold
BATCH_ROWS = 250_000  # bounds the memory of a large load

IN_NEXT_BATCH = f"qualify sum(changed_rows) over (order by rowid) - changed_rows < {BATCH_ROWS}"


def refresh(db: Db, rules: Rules) -> None:
    """Bring `usage`, `runs` and `totals` up to date. A kill at any point loses nothing."""
    from importlib.metadata import version  # slow to import, until DuckDB has

    inputs = [DERIVATION, version("genai-prices"), rules.prices, wakes(rules.thresholds)]
    basis = msgspec.json.encode(inputs, order="sorted")
    if db.meta("derived_with") != (stamp := str(stable_id(basis.decode()))):
        with db.transaction():
            _start_afresh(db)
            db.set_meta("derived_with", stamp)
    while db.value("select count(*) from stale_sessions"):
        with db.unordered(), db.transaction():
            _redo_sessions(db, rules)
    while db.value("select count(*) from stale_days"):
        with db.unordered(), db.transaction():
            _redo_days(db, rules)


def _start_afresh(db: Db) -> None:
    db.run(sql("tables"))
    db.run(f"create or replace table totals as {sql('totals', usage='usage')}")
    db.run(
        f"""
        delete from stale_sessions;
        insert into stale_sessions
        select session_id, count(*)
        from (select session_id from seen_calls union all select session_id from seen_results)
        group by session_id;
        insert into stale_days select at_ms // {DAY_MS}, count(*) from seen_charges group by all
        """
    )


def _redo_sessions(db: Db, rules: Rules) -> None:
    is_all = pick_sessions(db, f"select session_id from stale_sessions {IN_NEXT_BATCH}")
    db.run(f"delete from usage where kind <> 'charge' and {PICKED}")
    db.run(f"delete from runs where {PICKED}")
    db.run(f"delete from totals where basis = 'logged' and {PICKED}")
    if not is_all:
        db.stage("some_calls", f"select * from seen_calls where {PICKED}")
    db.view("picked_calls", "from seen_calls" if is_all else "from some_calls")
    db.stage("picked_results", f"select * from seen_results where {PICKED}")
    _view_new_usage(db)
    derive_logged(db, rules)
    db.add("totals", sql("totals", usage="picked_usage"))
    db.run(f"delete from stale_sessions where {PICKED}")


def _redo_days(db: Db, rules: Rules) -> None:
    db.stage("picked_days", f"select day from stale_days {IN_NEXT_BATCH}")
    on_stale_day = f"// {DAY_MS} in (select day from picked_days)"
    db.run(f"delete from usage where kind = 'charge' and at_ms {on_stale_day}")
    db.run(f"delete from totals where basis = 'billed' and slot_ms {on_stale_day}")
    db.stage("picked_charges", f"select * from seen_charges where at_ms {on_stale_day}")
    _view_new_usage(db)
    derive_billed(db, rules)
    db.add("totals", sql("totals", usage="picked_usage"))
    db.run("delete from stale_days where day in (select day from picked_days)")


def _view_new_usage(db: Db) -> None:
    last = db.value("select coalesce(max(rowid), -1) from usage")
    db.view("picked_usage", f"select * from usage where rowid > {last}")
