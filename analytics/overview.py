"""What every report begins with: its basis, its totals, and what to know before trusting them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from tailspend.analytics import words
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.scope import Basis, Scope
from tailspend.analytics.usage import Usage, usage_fields
from tailspend.ledger.records import from_ms
from tailspend.ledger.store import Row

CAVEATS = {
    "has_partial_output": "Some calls were logged before their output was final, "
    "so output is a lower bound.",
    "has_unsplit_writes": "Cache writes of unknown lifetime are priced as 5-minute writes.",
    "has_estimated_time": "Some results have no time, so their file's time stands in.",
    "has_unclear_run": "Some results may include spend inherited from a fork or an earlier run. "
    "Their transcripts would settle it.",
}


@dataclass(frozen=True, kw_only=True)
class Overview:
    basis: Basis
    timezone: str  # in which days were cut
    first_day: date | None  # with any spend
    last_day: date | None
    totals: Usage
    other_basis: Usage | None  # never to be added to the totals
    notes: list[str]


def overview(db: Engine, scope: Scope) -> Overview:
    chosen = f"{scope.totals('logged')} or {scope.totals('billed')}"
    rows = db.rows(sql("bases", sums=sql("sums"), chosen=chosen), **scope.params)
    bases = {row["basis"]: row for row in rows}
    basis: Basis = scope.basis or ("billed" if list(bases) == ["billed"] else "logged")
    row = bases.pop(basis, None) or defaultdict(int, _NOTHING)
    totals, zone = Usage(**usage_fields(row)), scope.zone(basis)
    other = next((Usage(**usage_fields(row)) for row in bases.values()), None)
    return Overview(
        basis=basis,
        timezone=str(zone),
        first_day=from_ms(row["started_ms"]).astimezone(zone).date() if row["started_ms"] else None,
        last_day=from_ms(row["ended_ms"]).astimezone(zone).date() if row["ended_ms"] else None,
        totals=totals,
        other_basis=other,
        notes=[
            *_unpriced(db, scope, basis, totals),
            *_other_basis(basis, other),
            *_lookalikes(db, scope, basis, row),
            *cost_notes(basis, totals),
            *(caveat for flag, caveat in CAVEATS.items() if row[flag]),
        ],
    )


_NOTHING = {"calls_complete": True, "reread_is_lower_bound": False}


def _unpriced(db: Engine, scope: Scope, basis: Basis, totals: Usage) -> list[str]:
    if not totals.unpriced_tokens:
        return []
    query = f"select distinct model from totals where unpriced_tokens > 0 and {scope.totals(basis)}"
    names = [row["model"] for row in db.rows(f"{query} order by model limit 6", **scope.params)]
    return [
        f"{words.tokens(totals.unpriced_tokens)} tokens are unpriced and not in the cost "
        f"({', '.join(names[:5])}{' and more' if names[5:] else ''}). "
        "Give their rates under [prices] in the settings."
    ]


def _other_basis(basis: Basis, other: Usage | None) -> list[str]:
    if not other:
        return []
    size = (
        words.usd(other.cost_usd)
        if other.cost_usd
        else f"{words.tokens(other.total_tokens)} tokens"
    )
    if basis == "logged":
        return [f"Providers' exports show {size} billed. It is kept apart, under the billed basis."]
    return [f"Agents' logs show {size}. It is kept apart, under the logged basis."]


def _lookalikes(db: Engine, scope: Scope, basis: Basis, row: Row) -> list[str]:
    if basis == "billed" or not row["has_several_sources"]:
        return []
    return [
        f"Sessions {pair['first_id']} and {pair['second_id']} have the same token counts and may "
        "be one spend, logged twice. If so, forget one of their files."
        for pair in db.rows(sql("lookalikes", chosen=scope.totals(basis)), **scope.params)
    ]


def cost_notes(basis: Basis, totals: Usage) -> list[str]:
    notes = []
    if basis == "logged" and totals.cost_usd:
        notes.append(
            "Logged cost is an estimate, not an invoice; on a subscription it is notional."
        )
    elif totals.estimated_usd:
        notes.append(
            f"{words.usd(totals.estimated_usd)} of the cost is estimated from list prices."
        )
    if totals.notional_usd:
        notes.append(
            f"Usage worth {words.usd(totals.notional_usd)} is included in a plan, not billed."
        )
    return notes
