"""Reading one limit: whom it covers, its period, and how much of it is used."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from tailspend.analytics import words
from tailspend.analytics.calendar import next_start, period_start
from tailspend.ledger.records import undated
from tailspend.limits.options import Limit, LimitScope, Measure, Per
from tailspend.limits.pricing import NANO, nano_usd

COLUMNS: dict[LimitScope, str] = {
    "session": "session_id",
    "job": "job",
    "project": "project",
    "user": "user",
    "model": "model",
    "all": "''",
}


@dataclass(frozen=True)
class Standing:
    """How much of one budget is used."""

    id: str  # the same for as long as the limit, its holder and its period are
    label: str  # Job nightly, per day
    text: str  # $4.10 of $5.00
    share: float
    is_spent: bool
    scope: LimitScope
    name: str | None
    per: Per
    measure: Measure
    used: float
    max: float
    unpriced_tokens: int  # what a dollar limit could not count
    resets_on: date | None
    last_used_on: date | None


class Use(NamedTuple):
    nano_usd: int = 0
    calls: int = 0
    tokens: int = 0
    subagents: int = 0
    unpriced_tokens: int = 0
    last_day: int | None = None


class Gauge:
    """A limit on a given day."""

    def __init__(self, limit: Limit, today: date) -> None:
        self.limit, self.per = limit, limit.per or "total"
        self.start = self.end = None
        if self.per != "run" and self.per != "total":
            self.start = period_start(today, self.per)
            self.end = next_start(self.start, self.per)

    def covers(self, name: str | None) -> bool:
        """Whether this is the limit of the session, job, project, user or model of this name."""
        scope, wanted = self.limit.scope, self.limit.name
        if name is None or wanted is None:
            return name is not None
        if scope == "model":
            return undated(wanted.lower().removesuffix("[1m]")) in name
        if scope == "project":
            return is_project(name, wanted)
        return name.startswith(wanted) if scope == "session" else name == wanted

    @property
    def in_period(self) -> str:
        """The SQL condition for the days."""
        if not (self.start and self.end):
            return "true"
        return f"day >= {self.start.toordinal()} and day < {self.end.toordinal()}"

    def label(self, name: str) -> str:
        scope = self.limit.scope
        shown = {"session": words.short_id, "project": words.short_project}.get(scope, str)(name)
        holder = "All spend" if scope == "all" else f"{scope.title()} {shown}"
        if self.per == "total":
            return holder if scope == "session" else f"{holder}, in total"
        return f"{holder}, per {self.per}"

    def standings(self, name: str, use: Use, run_id: str = "") -> Iterator[Standing]:
        """One for each of the limit's budgets."""
        for measure, most in self.limit.budgets.items():
            unit = NANO if measure == "usd" else 1
            used = max(use.nano_usd if measure == "usd" else getattr(use, measure), 0)
            cap = nano_usd(most) if measure == "usd" else int(most)
            unpriced = use.unpriced_tokens if measure == "usd" else 0
            # A budget of three subagents lets the third one work.
            is_spent = used > cap if measure == "subagents" else used >= cap
            period = run_id if self.per == "run" else self.start or ""
            yield Standing(
                id=f"{self.limit.scope}:{name}:{self.per}:{period}:{measure}:{cap}",
                label=self.label(name),
                text=_text(measure, used, most, unpriced),
                share=used / cap if cap else float(is_spent),
                is_spent=is_spent,
                scope=self.limit.scope,
                name=name or None,
                per=self.per,
                measure=measure,
                used=used / unit if measure == "usd" else used,
                max=cap / unit if measure == "usd" else cap,
                unpriced_tokens=unpriced,
                resets_on=self.end,
                last_used_on=date.fromordinal(use.last_day) if use.last_day else None,
            )


def is_project(project: str, name: str) -> bool:
    """Whether a name is a project's whole path, or the last parts of it."""
    name = str(Path.home()) + name[1:] if name.startswith("~/") else name
    path, part = (text.replace("\\", "/").rstrip("/") for text in (project, name))
    return path == part or path.endswith(f"/{part}")


def fullest_first(standings: list[Standing]) -> list[Standing]:
    return sorted(standings, key=lambda one: (not one.is_spent, -one.share, one.id))


def _text(measure: Measure, used: int, most: Decimal | int, unpriced_tokens: int) -> str:
    if measure == "usd":
        more = f", plus {words.tokens(unpriced_tokens)} unpriced tokens" * (unpriced_tokens > 0)
        return f"{words.usd(used / NANO)} of {words.usd(float(most))}{more}"
    if measure == "tokens":
        return f"{words.tokens(used)} of {words.tokens(float(most))} tokens"
    return f"{used:,} of {words.count(int(most), measure.removesuffix('s'))}"
