"""Logged spend set against billed spend, for each UTC day, provider and model."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from tailspend.analytics import words
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.gaps import REASONS, Pair, Reason, reason_for, steady_ratios
from tailspend.analytics.scope import Scope
from tailspend.analytics.usage import TOKENS, share
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import DAY_MS, from_ms

# What the user can narrow the bill by, and the column of `totals` that holds it.
NARROWED_BY = {"keys": "coalesce(api_key, user_name)", "workspaces": "workspace"}
LISTED_NAMES = 10


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A figure is None where its source does not tell it. A gap is billed less logged."""

    logged_tokens: int | None
    billed_tokens: int | None
    gap_tokens: int | None
    logged_usd: float | None
    billed_usd: float | None
    gap_usd: float | None
    explained_share: float | None  # of the billed dollars, by known sessions
    unpriced_tokens: int


@dataclass(frozen=True, kw_only=True)
class ReconcileRow(Comparison):
    day: date
    provider: str
    model: str | None  # None where the bill names no models, so that the row holds them all
    reason: Reason
    reason_label: str


@dataclass(frozen=True, kw_only=True)
class ReasonTotal(Comparison):
    reason: Reason
    reason_label: str
    explanation: str
    days: int


@dataclass(frozen=True, kw_only=True)
class ReconcileReport(Comparison):
    """Its own figures cover the days for which there is an export."""

    headline: str
    timezone: str = "UTC"
    first_day: date | None
    last_day: date | None
    keys: list[str]
    workspaces: list[str]
    count: int
    rows: list[ReconcileRow]
    reasons: list[ReasonTotal]  # the largest gap first
    notes: list[str]


def reconcile(
    db: Engine,
    scope: Scope,
    keys: Sequence[str] = (),
    workspaces: Sequence[str] = (),
    limit: int | None = None,
    offset: int = 0,
) -> ReconcileReport:
    """Keys and workspaces narrow the bill; a project, the logs. `limit` keeps the largest gaps."""
    narrowing = {"keys": list(keys), "workspaces": list(workspaces)}
    pairs = _pairs(db, replace(scope, tz="UTC"), narrowing)
    ratios = steady_ratios(pairs)
    reasons = [reason_for(pair, ratios.get(pair.row["provider"])) for pair in pairs]
    rows = list(map(_row, pairs, reasons))
    covered = [pair for pair in pairs if pair.row["is_covered"]]
    totals, days = _figures(covered), [_day(pair) for pair in covered]
    largest = sorted(range(len(rows)), key=lambda at: _size(rows[at]), reverse=True)
    return ReconcileReport(
        **totals,
        headline=_headline(Comparison(**totals), days, pairs),
        first_day=min(days, default=None),
        last_day=max(days, default=None),
        keys=narrowing["keys"],
        workspaces=narrowing["workspaces"],
        count=len(rows),
        rows=[rows[at] for at in sorted(largest[offset:][:limit])],
        reasons=_reason_totals(pairs, reasons),
        notes=[*_notes(pairs, ratios), *_unnamed(db, scope, narrowing)],
    )


def _pairs(db: Engine, scope: Scope, narrowing: dict[str, list[str]]) -> list[Pair]:
    billed, params = [replace(scope, project=None).totals("billed")], scope.params
    for kind, names in narrowing.items():
        if names:
            _check_names(db, kind, names)
            listed = f"""select unnest(from_json(${kind}, '["varchar"]'))"""
            billed.append(f"{NARROWED_BY[kind]} in ({listed})")
            params[kind] = json.dumps(names)
    query = sql(
        "reconcile", tokens=TOKENS, logged=scope.totals("logged"), billed=" and ".join(billed)
    )
    return [Pair(row) for row in db.rows(query, **params)]


def _check_names(db: Engine, kind: str, names: list[str]) -> None:
    """A misspelt key would otherwise look like a bill of nothing."""
    query = f"select distinct {NARROWED_BY[kind]} as name from totals where basis = 'billed'"
    known = sorted(row["name"] for row in db.rows(query) if row["name"])
    for name in names:
        if name not in known:
            listed = ", ".join(known[:LISTED_NAMES]) + (" and more" if known[LISTED_NAMES:] else "")
            hint = f"They name {listed}." if known else f"They name no {kind}."
            raise TailspendError(f'The exports have no {kind[:-1]} "{name}". {hint}')


def _figures(pairs: list[Pair]) -> dict[str, Any]:
    """The fields of a Comparison, summed over these rows."""
    billed = _sum([pair.usd("billed") for pair in pairs])
    money = {
        "logged_usd": _sum([pair.usd("logged") for pair in pairs]),
        "billed_usd": billed,
        "gap_usd": _sum([pair.gap_usd for pair in pairs]),
    }
    return {
        **{name: None if amount is None else float(amount) for name, amount in money.items()},
        "logged_tokens": _sum([pair.tokens("logged") for pair in pairs]),
        "billed_tokens": _sum([pair.tokens("billed") for pair in pairs]),
        "gap_tokens": _sum([pair.gap_tokens for pair in pairs]),
        "explained_share": share(sum(pair.explained_usd for pair in pairs), billed),
        "unpriced_tokens": sum(pair.row["unpriced_tokens"] for pair in pairs),
    }


def _sum(values: Sequence[Decimal | int | None]) -> Decimal | int | None:
    """None where only zeros are known beside the unknown."""
    known = [value for value in values if value is not None]
    return sum(known) if any(known) or 0 < len(known) == len(values) else None


def _day(pair: Pair) -> date:
    return from_ms(pair.row["day"] * DAY_MS).date()


def _row(pair: Pair, reason: Reason) -> ReconcileRow:
    return ReconcileRow(
        day=_day(pair),
        provider=pair.row["provider"],
        model=pair.row["model"],
        reason=reason,
        reason_label=REASONS[reason][0],
        **_figures([pair]),
    )


def _size(figures: Comparison) -> tuple[float, int, float]:
    return abs(figures.gap_usd or 0), abs(figures.gap_tokens or 0), figures.logged_usd or 0


def _reason_totals(pairs: list[Pair], reasons: list[Reason]) -> list[ReasonTotal]:
    totals = [
        ReasonTotal(
            reason=reason,
            reason_label=label,
            explanation=explanation,
            days=len({pair.row["day"] for pair in own}),
            **_figures(own),
        )
        for reason, (label, explanation) in REASONS.items()
        if (own := [pair for pair, its in zip(pairs, reasons, strict=True) if its == reason])
    ]
    return sorted(totals, key=_size, reverse=True)


def _headline(totals: Comparison, days: list[date], pairs: list[Pair]) -> str:
    if not pairs:
        return "There is nothing to reconcile."
    if not days:
        return "No provider's export covers the logged days. Load its usage or cost export."
    period = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
    if not totals.billed_usd:
        logged, billed = (
            words.tokens(n or 0) for n in (totals.logged_tokens, totals.billed_tokens)
        )
        return f"The exports show {billed} tokens and no cost {period}. The logs show {logged}."
    bill = f"the {words.usd(totals.billed_usd)} billed {period}"
    if not any(pair.row["is_logged"] and pair.row["is_covered"] for pair in pairs):
        return f"No logs cover {bill}."
    finding = f"Known sessions explain {words.percent(totals.explained_share)} of {bill}."
    if not (gap := totals.gap_usd) or totals.logged_usd is None:
        return finding
    side = "above" if gap > 0 else "below"
    return (
        f"{finding} The bill is {words.usd(abs(gap))} {side} the "
        f"{words.usd(totals.logged_usd)} logged."
    )


def _notes(pairs: list[Pair], ratios: dict[str, Decimal]) -> list[str]:
    notes = [
        f"The {provider} bill is steadily {words.percent(float(1 - ratio))} below the logged cost."
        for provider, ratio in ratios.items()
    ]
    if outside := sum(pair.usd("logged") or 0 for pair in pairs if not pair.row["is_covered"]):
        notes.append(
            f"{words.usd(float(outside))} was logged on days that no export covers, and is not "
            "in the gap."
        )
    if unpriced := sum(pair.row["unpriced_tokens"] for pair in pairs):
        notes.append(f"{words.tokens(unpriced)} tokens are unpriced and not in the dollars.")
    if estimated := sum(pair.row["estimated_usd"] for pair in pairs):
        notes.append(
            f"{words.usd(float(estimated))} of the bill is estimated from list prices. "
            "The provider's cost export would settle it."
        )
    if pairs:
        notes.append("Days are UTC, as providers cut them. Logged cost is an estimate.")
    return notes


def _unnamed(db: Engine, scope: Scope, narrowing: dict[str, list[str]]) -> list[str]:
    """Say how much of the bill a narrowing drops only because its export has no such column."""
    unnamed = {
        kind[:-1]: f"{NARROWED_BY[kind]} is null" for kind, names in narrowing.items() if names
    }
    if scope.model:
        unnamed["model"] = "model = 'unknown'"
    notes, billed = [], replace(scope, project=None, model=None).totals("billed")
    for kind, condition in unnamed.items():
        query = f"select sum(cost_usd) as usd from totals where {condition} and {billed}"
        if usd := db.rows(query)[0]["usd"]:
            notes.append(f"{words.usd(float(usd))} of the bill names no {kind}, and is left out.")
    return notes
