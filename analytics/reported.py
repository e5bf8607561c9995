"""The account of what reports have said, and of how the ledger now differs from it."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from tailspend.analytics.engine import sql
from tailspend.analytics.scope import Basis, Scope
from tailspend.analytics.usage import BUCKETS, TOKENS
from tailspend.ledger.records import from_ms, to_ms
from tailspend.ledger.store import Db

SLOT_MS = 900_000
# The columns that `reported` keeps of `totals`.
FIGURES = (
    "calls",
    *(f"{name}_tokens" for name in (*BUCKETS, "reread", "expired", "unpriced")),
    *(f"{name}_usd" for name in ("cost", *BUCKETS, "expired", "estimated", "notional")),
)
HELD = f"""
    select *, {TOKENS} as tokens
    from (
        select
            basis, session_id, slot_ms,
            {", ".join(f"coalesce(sum({name}), 0) as {name}" for name in FIGURES)},
            bool_or(has_uncounted_calls) as has_uncounted_calls,
            bool_or(has_unthreaded_tokens) as has_unthreaded_tokens
        from totals
        where {{chosen}}
        group by basis, session_id, slot_ms
    )
"""


@dataclass(frozen=True, kw_only=True)
class ChangeRow:
    """Over all delivered reports, these add up to the ledger."""

    basis: Basis
    day: date
    session_id: str
    kind: Literal["new", "late", "correction"]
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    unpriced_tokens: int
    cost_usd: float


@dataclass(frozen=True, kw_only=True)
class _ScopeFrom(Scope):
    start_ms: int

    def chosen(self, basis: Basis, at: str = "slot_ms") -> str:
        days = super().chosen(basis, at)
        return f"{days} and {at} >= {self.start_ms}" if self.since else days


def scope_from(scope: Scope, start: datetime) -> Scope:
    """The logged spend from a quarter of an hour on, where a Scope alone takes whole days."""
    day = start.astimezone(scope.zone("logged")).date()
    start_ms = to_ms(start) // SLOT_MS * SLOT_MS
    return _ScopeFrom(since=day, tz=scope.tz, basis="logged", start_ms=start_ms)


def is_running(scope: Scope) -> bool:
    """Whether a report goes on from the last one. One of a chosen scope stands alone."""
    return scope == Scope(tz=scope.tz)


def last_reported(db: Db, now: datetime) -> datetime | None:
    """When the latest delivered report was made. One from a clock that ran ahead does not count."""
    made_ms = db.value("select max(made_ms) from reports where made_ms <= $now", now=to_ms(now))
    return from_ms(made_ms) if made_ms else None


def stage_changes(db: Db, scope: Scope, since: datetime | None) -> None:
    """Stage `changed_slots`, `changed_sessions` and `changed_days`. Late is before `since`."""
    bases: list[Basis] = [scope.basis] if scope.basis else ["logged", "billed"]
    held = HELD.format(chosen=" or ".join(map(scope.totals, bases)))
    db.stage("held_slots", held, **scope.params)
    differences = (f"coalesce(held.{x}, 0) - coalesce(told.{x}, 0) as {x}" for x in FIGURES)
    changed = sql(
        "changed_slots",
        is_running=is_running(scope),
        differences=", ".join(differences),
        differs=" or ".join(f"{name} <> 0" for name in FIGURES),
        tokens=TOKENS,
    )
    db.stage("changed_slots", changed, since_ms=to_ms(since) if since else 0)
    db.stage("changed_sessions", sql("changed_sessions"))
    slots = db.run("select distinct basis, slot_ms from changed_slots").fetchall()
    db.run("create or replace temp table slot_days (basis varchar, slot_ms bigint, day date)")
    days = [(basis, at, from_ms(at).astimezone(scope.zone(basis)).date()) for basis, at in slots]
    db.add_rows("slot_days", days)
    db.stage("changed_days", sql("changed_days"))


def change_rows(db: Db, most: int | None = None) -> list[ChangeRow]:
    """The staged changes, for each session and day. Beyond `most`, the smallest are summed."""
    query = """
        with ranked as (
            select
                *,
                row_number() over (order by abs(cost_usd) desc, basis, day, session_id, kind)
                    > $most as is_folded
            from changed_days
        )
        select
            basis, day, if(is_folded, '(others)', ranked.session_id) as session_id, kind,
            sum(columns('.*_tokens')), sum(cost_usd)::double as cost_usd
        from ranked
        group by all
        order by basis desc, day, session_id, kind
    """
    return [ChangeRow(**row) for row in db.rows(query, most=most)]


def draft_report(db: Db, now: datetime) -> int:
    """Keep the staged changes under a new id. They count as told only once it is delivered."""
    last_id = db.value("select coalesce(max(report_id), 0) from reported")
    report_id: int = max(to_ms(now), last_id + 1)
    figures = ", ".join(f"coalesce(held.{name}, 0) as {name}" for name in FIGURES)
    with db.transaction():
        db.run("delete from reported where report_id not in (select report_id from reports)")
        db.add(
            "reported",
            f"""
            select {report_id} as report_id, basis, session_id, slot_ms, {figures}
            from changed_slots left join held_slots as held using (basis, session_id, slot_ms)
            """,
        )
    return report_id


def mark_delivered(db: Db, report_id: int, made_ms: int, now: datetime) -> None:
    """Doing this twice changes nothing."""
    if not db.value("select count(*) from reports where report_id = $id", id=report_id):
        db.add_rows("reports", [(report_id, made_ms, to_ms(now))])
