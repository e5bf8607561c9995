"""Sessions, and other groups of spend, ranked by a measure."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from tailspend.analytics import words
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.scope import COLUMNS, Basis, Dimension, Scope, page
from tailspend.analytics.usage import BUCKET_USD, TOKENS, Usage, usage_fields
from tailspend.ledger.records import from_ms
from tailspend.ledger.store import Row

Measure = Literal["cost", "tokens", "cache_read"]

MEASURES: dict[Measure, str] = {
    "cost": "cost_usd",
    "tokens": TOKENS,
    "cache_read": "cache_read_tokens",
}
PARTS_USD = (*BUCKET_USD, "expired_usd", "estimated_usd", "notional_usd")


@dataclass(frozen=True, kw_only=True)
class Group(Usage):
    """A group's usage, and what makes it recognisable."""

    project: str | None
    job: str | None
    user: str | None
    model: str  # the one that cost most
    started_at: datetime
    ended_at: datetime
    subagents: int
    idle_wakes: int
    wake_period_s: float | None

    @property
    def place(self) -> str:
        """Its job, else its project's short name."""
        return self.job or words.short_project(self.project or "")


@dataclass(frozen=True)
class Ranking:
    """The groups of a scope by size. `stage` must run before `rows`."""

    scope: Scope
    basis: Basis
    by: Dimension = "session"
    measure: Measure = "cost"

    def stage(self, db: Engine) -> int:
        """Stage `ranking`, and count its groups."""
        db.stage(
            "ranking", self._sql("ranking", self.scope.totals(self.basis)), **self.scope.params
        )
        return int(db.rows("select count(*) as groups from ranking")[0]["groups"])

    def rows(self, db: Engine, limit: int | None, offset: int = 0) -> list[Row]:
        """The largest groups, as the columns of `sql/groups.sql`."""
        chosen = self.scope.totals(self.basis)
        if cut := page(limit, offset):
            order = "amount desc nulls last, tokens desc, key nulls last"
            keys = f"select coalesce(key, '') from ranking order by {order} {cut}"
            chosen += f" and coalesce({COLUMNS[self.by]}, '') in ({keys})"
        return db.rows(self._sql("groups", chosen), **self.scope.params)

    def _sql(self, name: str, chosen: str) -> str:
        return sql(
            name,
            key=COLUMNS[self.by],
            measure=MEASURES[self.measure],
            tokens=TOKENS,
            sums=sql("sums"),
            chosen=chosen,
            money=", ".join(PARTS_USD),
            # Text is as exact as a decimal, and far quicker to fetch.
            money_as_text=", ".join(f"cast({one} as varchar) as {one}" for one in PARTS_USD),
        )


def group_fields(row: Row) -> dict[str, Any]:
    """The fields of a Group, from the columns of `sql/groups.sql`."""
    return usage_fields(row) | {
        "project": row["project"],
        "job": row["job"],
        "user": row["user_name"],
        "model": row["model"],
        "started_at": from_ms(row["started_ms"]),
        "ended_at": from_ms(row["ended_ms"]),
        "subagents": row["subagents"],
        "idle_wakes": row["idle_wakes"],
        "wake_period_s": row["wake_period_ms"] and row["wake_period_ms"] / 1000,
    }


def noun(by: Dimension, basis: Basis) -> str:
    """What to call a group. Billed spend has keys or users in the place of sessions."""
    return "key" if (by, basis) == ("session", "billed") else by
