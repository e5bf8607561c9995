"""Copying the ledger's totals and rates to the state file, where the hook can reach them."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from tailspend.home import Home
from tailspend.ledger.rates import FOREVER, Rate
from tailspend.ledger.records import DAY_MS, MAX_USD, TimeSource, to_ms
from tailspend.ledger.store import Db
from tailspend.limits.pricing import NANO
from tailspend.limits.store import meta, set_meta, writing
from tailspend.limits.tally import ADD_SPEND, Tally, open_tally
from tailspend.settings import Settings

BATCH_SESSIONS = 100  # so that a hook never waits long for its turn to write
KEEP_CALLS_MS = 35 * DAY_MS

FINGERPRINT = "$zone || coalesce(sum(hash(totals)), 0)"
LOGGED = "from totals where basis = 'logged'"
# One row is one session's use of one model on one day, as a row of `spend`, and its last time.
CELLS = f"""
    select
        session_id, false, project, job, user_name, model,
        timezone($zone, to_timestamp(slot_ms // 1000))::date - date '0001-01-01' + 1 as day,
        cast(least(coalesce(sum(cost_usd), 0), {MAX_USD})::decimal(24, 12) * {NANO} as bigint),
        sum(calls),
        sum(input_tokens + cache_write_tokens + cache_read_tokens + output_tokens),
        sum(subagents),
        sum(unpriced_tokens),
        -- A result that is dated from outside may be for later calls.
        case when session_id in (
            select session_id from runs where time_source > {TimeSource.TRANSCRIPT:d}
        ) then {FOREVER} else max(ended_ms) end
    {LOGGED} and session_id in (select unnest(from_json($sessions, '["varchar"]')))
    group by session_id, project, job, user_name, model, day
    order by session_id
"""
TRANSCRIBED = """
    select distinct session_id from seen_calls
    where source = 'claude' and session_id in (select unnest(from_json($sessions, '["varchar"]')))
"""
OWNERS = """
    select call_id, session_id from usage
    where source = 'claude' and call_id in (select unnest(from_json($calls, '["bigint"]')))
"""


def publish(db: Db, home: Home, settings: Settings, now: datetime) -> None:
    """Bring the state file up to date with the ledger. Without limits, this does nothing.

    Totals are kept by day, so they hold for every period and need no renewal as `now` moves on.
    """
    if settings.limits:
        with open_tally(home, settings) as tally:
            copy_ledger(db, tally)
            _return_copies(db, tally)
            set_meta(tally.store, "caught_up_ms", str(to_ms(now)))
            _prune(tally, now)


def copy_ledger(db: Db, tally: Tally) -> None:
    """Copy the sessions that have changed since the last time."""
    store, zone = tally.store, tally.zone.key
    whole = db.value(f"select {FINGERPRINT} {LOGGED}", zone=zone)
    if meta(store, "published") == whole:
        return
    set_meta(store, "published", "in part")
    rates = db.run("select * from rates order by model_id, mode").fetchall()
    for _, spans in groupby(rates, itemgetter(0, 1)):
        tally.prices.keep([Rate(*span) for span in spans])
    sql = f"select session_id, {FINGERPRINT} {LOGGED} group by session_id"
    wanted = dict(db.run(sql, zone=zone).fetchall())
    held = dict(store.execute("select session_id, fingerprint from published"))
    changed = [one for one in wanted.keys() | held.keys() if wanted.get(one) != held.get(one)]
    sessions = _with_cells(db, changed, zone)
    while batch := list(islice(sessions, BATCH_SESSIONS)):
        with writing(store):
            for session_id, cells in batch:
                _replace(tally, session_id, wanted.get(session_id), cells)
    set_meta(store, "published", whole)


def _return_copies(db: Db, tally: Tally) -> None:
    """Older clients copy a session's calls into another unmarked. The ledger knows their owner."""
    run = tally.store.execute
    ahead = [one for (one,) in run("select distinct session_id from spend where is_live")]
    loaded = db.run(TRANSCRIBED, sessions=json.dumps(ahead)).fetchall() if ahead else []
    sql = "select call_id, session_id from calls where session_id = ?"
    if not (seen_in := dict(row for session in loaded for row in run(sql, session))):
        return
    owners = db.run(OWNERS, calls=json.dumps(list(seen_in))).fetchall()
    if copies := {call_id: owner for call_id, owner in owners if owner != seen_in[call_id]}:
        with writing(tally.store):
            move = "update calls set session_id = ? where call_id = ?"
            tally.store.executemany(move, [(owner, call_id) for call_id, owner in copies.items()])
            for owner in set(copies.values()):
                tally.adopt(owner, None, None, None)
            for session_id in {*copies.values(), *(seen_in[call_id] for call_id in copies)}:
                tally.settle(session_id)


def _prune(tally: Tally, now: datetime) -> None:
    """Once a day, drop the single calls of old sessions that the ledger holds in full."""
    store, today = tally.store, str(now.date())
    if meta(store, "pruned_on") == today:
        return
    old = """
        select session_id from calls group by session_id having max(at_ms) < ?
        except select session_id from spend where is_live
    """
    with writing(store):
        sessions = store.execute(old, [to_ms(now) - KEEP_CALLS_MS]).fetchall()
        for table in ("calls", "errors", "files"):
            store.executemany(f"delete from {table} where session_id = ?", sessions)
        set_meta(store, "pruned_on", today)


def _with_cells(db: Db, sessions: list[str], zone: str) -> Iterator[tuple[str, list[Any]]]:
    """Each session with its rows. One that the ledger has forgotten has none."""
    left = set(sessions)
    rows = db.run(CELLS, sessions=json.dumps(sessions), zone=zone).fetchall()
    for session_id, cells in groupby(rows, itemgetter(0)):
        left.remove(session_id)
        yield session_id, list(cells)
    yield from ((session_id, []) for session_id in left)


def _replace(tally: Tally, session_id: str, fingerprint: str | None, cells: list[Any]) -> None:
    run = tally.store.execute
    run("delete from spend where session_id = ?", [session_id])
    run("delete from published where session_id = ?", [session_id])
    if cells:
        tally.store.executemany(ADD_SPEND, (cell[:-1] for cell in cells))
        until_ms = max(cell[-1] for cell in cells)
        run("insert into published values (?, ?, ?)", (session_id, fingerprint, until_ms))
    if run("select 1 from sessions where session_id = ?", [session_id]).fetchone():
        tally.settle(session_id)
