"""What has changed on each basis since the last delivered report."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from tailspend.analytics import words
from tailspend.analytics.calendar import Period
from tailspend.analytics.engine import sql
from tailspend.analytics.groups import noun
from tailspend.analytics.reported import stage_changes
from tailspend.analytics.scope import Basis, Scope
from tailspend.analytics.trend import Amount, Trend, trend
from tailspend.analytics.usage import BUCKETS, TOKENS, Usage, share, usage_fields
from tailspend.ledger.store import Db, Row

MOST_BARS = 14
NEW_SLOTS = """
    select * replace (if(cost_usd = 0 and unpriced_tokens = tokens, null, cost_usd) as cost_usd)
    from changed_slots
    semi join (from changed_sessions where is_new) using (basis, session_id)
    where not is_repriced
"""


@dataclass(frozen=True, kw_only=True)
class ChangedSession(Usage):
    session_id: str
    place: str  # its job, else its project's short name
    share: float | None
    late: Amount


@dataclass(frozen=True)
class ChangedPeriod:
    start: date
    on_time: Amount
    late: Amount
    whole: Amount


@dataclass(frozen=True, kw_only=True)
class Change:
    basis: Basis
    headline: str
    totals: Usage  # of the usage that no report has told, late or not
    late: Amount  # the part of it that belongs before the last report
    corrections: Amount  # to usage that was told; not a part of the totals
    corrected_sessions: int
    net: Amount  # totals and corrections: what the ledger has grown by
    trend: Trend | None
    count: int  # of the sessions with new usage
    top_share: float | None
    top: list[ChangedSession]
    first_day: date | None
    last_day: date | None
    period: Period  # the shortest that makes a chart of few bars
    periods: list[ChangedPeriod]
    unpriced_models: list[str]

    @property
    def by_cost(self) -> bool:
        """Spend without any cost is measured in tokens."""
        return bool(self.totals.cost_usd)


def changes(db: Db, scope: Scope, since: datetime | None, now: datetime, top: int) -> list[Change]:
    """Logged spend first. A basis on which nothing has changed is left out."""
    stage_changes(db, scope, since)
    db.view("new_slots", NEW_SLOTS)
    rows = db.rows(sql("changed_bases"))
    return [_change(db, scope, row, since, now, top) for row in rows]


def _change(
    db: Db, scope: Scope, row: Row, since: datetime | None, now: datetime, top: int
) -> Change:
    basis: Basis = row["basis"]
    summed = db.rows(f"select {sql('sums')} from new_slots where basis = $basis", basis=basis)
    totals = Usage(**_usage(summed[0]))
    measure = "cost_usd" if totals.cost_usd else "tokens"
    query = sql("changed_top", sums=sql("sums"), measure=measure, top=top)
    largest = db.rows(query, basis=basis)
    top_share = share(sum(one["amount"] for one in largest), row[measure])
    corrections = _amount(row, "corrected")
    return Change(
        basis=basis,
        headline=_headline(basis, totals, row["count"], top, top_share, corrections),
        totals=totals,
        late=_amount(row, "late"),
        corrections=corrections,
        corrected_sessions=row["corrected_sessions"],
        net=_amount(row, "net"),
        trend=trend(db, replace(scope, basis=basis), since, now) if row["count"] else None,
        count=row["count"],
        top_share=top_share,
        top=[_session(one, share(one["amount"], row[measure])) for one in largest],
        **_calendar(db, basis),
        unpriced_models=_unpriced_models(db, basis) if totals.unpriced_tokens else [],
    )


def _usage(row: Row) -> dict[str, Any]:
    """A transcript that follows its result raises old rereads too, which are no part of new use."""
    tokens = sum(row[f"{bucket}_tokens"] for bucket in BUCKETS)
    return usage_fields(row | {"reread_tokens": min(max(row["reread_tokens"], 0), tokens)})


def _amount(row: Row, name: str) -> Amount:
    return Amount(row[f"{name}_tokens"], float(row[f"{name}_usd"]))


def _session(row: Row, part: float | None) -> ChangedSession:
    return ChangedSession(
        session_id=row["session_id"],
        place=row["job"] or words.short_project(row["project"] or ""),
        share=part,
        late=_amount(row, "late"),
        **_usage(row),
    )


def _calendar(db: Db, basis: Basis) -> dict[str, Any]:
    """The fields of a Change that say when its usage took place."""
    chosen = "from changed_days where basis = $basis and kind <> 'correction'"
    counts = "count(distinct day) as day, count(distinct date_trunc('week', day)) as week"
    span = db.rows(f"select min(day) as first, max(day) as last, {counts} {chosen}", basis=basis)[0]
    period = next((one for one in ("day", "week") if span[one] <= MOST_BARS), "month")
    query = sql("changed_periods", period=period, chosen=chosen, tokens=TOKENS)
    periods = [
        ChangedPeriod(row["start"], *(_amount(row, name) for name in ("new", "late", "whole")))
        for row in db.rows(query, basis=basis)
    ]
    return {
        "first_day": span["first"],
        "last_day": span["last"],
        "period": period,
        "periods": periods,
    }


def _unpriced_models(db: Db, basis: Basis) -> list[str]:
    query = """
        select distinct model
        from totals
        semi join (from new_slots where unpriced_tokens > 0) using (basis, session_id, slot_ms)
        where basis = $basis and unpriced_tokens > 0
        order by model
        limit 8
    """
    return [row["model"] for row in db.rows(query, basis=basis)]


def _headline(
    basis: Basis, totals: Usage, count: int, top: int, part: float | None, corrections: Amount
) -> str:
    kind = noun("session", basis)
    if not count:
        return f"No new usage; earlier {basis} spend changed by {corrections.signed}"
    whole = Amount(totals.total_tokens, totals.cost_usd or 0).written
    whole += " billed" if basis == "billed" else ""
    if totals.cost_usd and totals.unpriced_tokens > 0:
        whole += f", plus {words.tokens(totals.unpriced_tokens)} unpriced tokens"
    if count <= top:
        return f"{words.count(count, kind)} {'cost' if totals.cost_usd else 'used'} {whole}"
    return f"{top} of {count:,} {kind}s made {words.percent(part)} of {whole}"
