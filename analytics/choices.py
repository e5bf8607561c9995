"""The names in a ledger, and the periods, that reports can be narrowed to."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from tailspend.analytics import words
from tailspend.analytics.engine import Engine
from tailspend.analytics.scope import Basis
from tailspend.ledger.records import from_ms

LISTED = 200


@dataclass(frozen=True)
class Choices:
    bases: list[Basis]  # logged first; none in an empty ledger
    projects: list[str]  # short names, dearest first
    models: list[str]
    latest_at: datetime | None  # of any spend


def choices(db: Engine) -> Choices:
    bases = db.rows(
        "select basis, max(ended_ms) as ended_ms from totals group by basis order by basis desc"
    )
    projects = dict.fromkeys(map(words.short_project, _dearest(db, "project")))
    latest_at = max((from_ms(row["ended_ms"]) for row in bases), default=None)
    return Choices([row["basis"] for row in bases], [*projects], _dearest(db, "model"), latest_at)


def named_periods(today: date) -> dict[str, tuple[date, date]]:
    """The first and last day of each."""
    month = today.replace(day=1)
    before = month - timedelta(1)
    return {
        "Today": (today, today),
        "Last 7 days": (today - timedelta(6), today),
        "Last 30 days": (today - timedelta(29), today),
        "This month": (month, today),
        "Last month": (before.replace(day=1), before),
    }


def unpriced_models(db: Engine) -> list[tuple[str, int]]:
    """Each with its tokens, the most first."""
    rows = db.rows(
        f"""
        select model, sum(unpriced_tokens) as tokens from totals where unpriced_tokens > 0
        group by model order by tokens desc, model limit {LISTED}
        """
    )
    return [(row["model"], row["tokens"]) for row in rows]


def _dearest(db: Engine, column: str) -> list[str]:
    rows = db.rows(
        f"""
        select {column} as name from totals where {column} <> ''
        group by name order by sum(cost_usd) desc nulls last, name limit {LISTED}
        """
    )
    return [row["name"] for row in rows]
