"""Concentration: how much of the spend the largest few sessions make."""

from dataclasses import dataclass
from typing import Any

from tailspend.analytics import words
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.groups import Group, Measure, Ranking, group_fields, noun
from tailspend.analytics.overview import Overview, overview
from tailspend.analytics.scope import Dimension, Scope
from tailspend.analytics.sessions import rereads
from tailspend.analytics.usage import share
from tailspend.ledger.store import Row

PARETO_POINTS = 100


@dataclass(frozen=True, kw_only=True)
class TailRow(Group):
    key: str | None
    share: float | None


@dataclass(frozen=True)
class ParetoPoint:
    """The `count` largest groups are `group_share` of them, and make `share` of the total."""

    count: int
    group_share: float
    share: float | None


@dataclass(frozen=True, kw_only=True)
class TailReport(Overview):
    headline: str
    by: Dimension
    measure: Measure
    top: int
    count: int
    top_share: float | None
    is_trivial: bool  # there are no more groups than `top`
    # Of the measure, over the groups that have one.
    mean: float | None
    median: float | None
    p90: float | None
    p99: float | None
    gini: float | None
    pareto: list[ParetoPoint]
    rows: list[TailRow]


def tail(
    db: Engine,
    scope: Scope,
    top: int = 3,
    by: Dimension = "session",
    measure: Measure = "cost",
    limit: int | None = None,
    offset: int = 0,
) -> TailReport:
    """Lists the `top` groups, or `limit` of them. Spend without any cost is ranked by tokens."""
    head = overview(db, scope)
    if measure == "cost" and head.totals.total_tokens and not head.totals.cost_usd:
        measure = "tokens"
    ranking = Ranking(scope, head.basis, by, measure)
    count = ranking.stage(db)
    curve = db.rows(sql("distribution", points=max(top, PARETO_POINTS)))
    total = curve[0]["total"] if curve else None
    top_share = share(curve[:top][-1]["running"], total) if curve else None
    return TailReport(
        **vars(head),
        headline=_headline(ranking, head, top, count, top_share),
        by=by,
        measure=measure,
        top=top,
        count=count,
        top_share=top_share,
        is_trivial=count <= top,
        **_statistics(curve[0] if curve else None),
        pareto=[
            ParetoPoint(row["place"], row["place"] / row["size"], share(row["running"], total))
            for row in curve
        ],
        rows=[
            TailRow(key=row["key"], share=share(row["amount"], total), **group_fields(row))
            for row in ranking.rows(db, top if limit is None else limit, offset)
        ],
    )


def _statistics(point: Row | None) -> dict[str, Any]:
    if not point:
        return dict.fromkeys(("mean", "median", "p90", "p99", "gini"))
    size, area = point["size"], share(point["area"], point["total"])
    return {
        "mean": float(point["total"]) / size,
        "median": point["median"],
        "p90": point["p90"],
        "p99": point["p99"],
        "gini": area and (2 * area - 1 - size) / size,
    }


def _headline(ranking: Ranking, head: Overview, top: int, count: int, part: float | None) -> str:
    totals, kind = head.totals, noun(ranking.by, head.basis)
    whole = {
        "cost": f"the {words.usd(totals.cost_usd)} spent",
        "tokens": f"the {words.tokens(totals.total_tokens)} tokens used",
        "cache_read": f"the {words.tokens(totals.cache_read_tokens)} tokens read from cache",
    }[ranking.measure]
    if part is None:
        return f"There is nothing to rank among {words.count(count, kind)}."
    if count <= top:
        verb = "it makes" if count == 1 else "they make"
        finding = f"With only {words.count(count, kind)}, {verb} all of {whole}."
    else:
        verb = "makes" if top == 1 else "make"
        finding = f"{top} of {count:,} {kind}s {verb} {words.percent(part)} of {whole}."
    return finding + rereads(totals)
