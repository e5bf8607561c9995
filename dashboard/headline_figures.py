"""The home page's four figures, each against the period before."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from tailspend.analytics import words
from tailspend.analytics.groups import noun
from tailspend.analytics.overview import Overview
from tailspend.analytics.previous import TwoPeriods, growth, points, two_periods
from tailspend.analytics.savings import are_comparable, savings
from tailspend.analytics.scope import Scope
from tailspend.analytics.tail import TailReport, tail
from tailspend.dashboard import phrases
from tailspend.dashboard.parts import Figure, Text
from tailspend.dashboard.view import View

R = TypeVar("R", bound=Overview)


@dataclass(frozen=True)
class Trends(Generic[R]):
    periods: TwoPeriods | None
    report: Callable[[Scope], R]

    def of(
        self,
        measure: Callable[[R], float | None],
        write: Callable[[float], str] = words.percent,
    ) -> Text | None:
        """How a figure moved. For all of these figures, less is better."""
        if not (periods := self.periods):
            return None
        span = "the day" if periods.days == 1 else f"the {periods.days:,} days"
        if not (previous := self.report(periods.previous)).first_day:
            return Text("", f"No spend in {span} before") if periods.is_whole else None
        now, before = measure(self.report(periods.current)), measure(previous)
        if now is None or before is None:
            return None
        moved = _moved(now, before, write)
        if periods.is_whole:
            return Text(moved.text, f"from {write(before)} in {span} before", tone=moved.tone)
        weeks = f"{write(now)} that week, from {write(before)}"
        return Text(f"{moved.text} in the latest week", weeks, tone=moved.tone)


def _moved(now: float, before: float, write: Callable[[float], str]) -> Text:
    if write(now) == write(before):
        return Text("Level")
    if write is words.percent:
        size = words.count(max(round(abs(points(now, before))), 1), "point")
    else:
        size = words.percent(abs(part)) if (part := growth(now, before)) else write(now)
    return Text(f"▲ {size}", tone="bad") if now > before else Text(f"▼ {size}", tone="good")


def headline_figures(view: View, report: TailReport) -> list[Figure]:
    periods = two_periods(view.scope, report)
    trends = Trends(periods, lambda scope: view.reports.get(tail, scope, limit=0))
    kind, totals = noun("session", report.basis), report.totals
    return [
        Figure(
            "Spend",
            words.usd(totals.cost_usd),
            f"{words.tokens(totals.total_tokens)} tokens in {words.count(report.count, kind)}.",
            trends.of(lambda one: one.totals.cost_usd, words.usd),
        ),
        Figure(
            "Top-3 share",
            words.percent(report.top_share),
            f"Trivially so, with {words.count(report.count, kind)}."
            if report.is_trivial
            else f"Made by the three largest {kind}s.",
            trends.of(lambda one: one.top_share),
        ),
        Figure(
            "Reread",
            phrases.reread(totals),
            "Tokens that had been sent before.",
            trends.of(lambda one: one.totals.reread_ratio),
        ),
    ]


def saving_figure(view: View, head: Overview) -> Figure:
    label = "Possible saving"
    if head.basis == "billed":
        return Figure(label, words.UNKNOWN, "Only the agents' own logs can be replayed.")
    report = view.reports.get(savings, view.scope, view.backend.rules)
    if not (report.count or report.replayed_usd):
        return Figure(label, words.UNKNOWN, "There are no priced calls to replay.")
    how = "in the dearest sessions alone" if report.is_bounded else "with the fixes"
    said = f"{words.percent(report.saving_share)} of the spend, {how}."
    return Figure(
        label,
        words.usd(report.saving_usd),
        said if report.count else report.headline,
        _saving_trend(view, two_periods(view.scope, head)),
    )


def _saving_trend(view: View, periods: TwoPeriods | None) -> Text | None:
    rules, scopes = view.backend.rules, (periods.current, periods.previous) if periods else ()
    if not are_comparable((view.reports.get(tail, scope, limit=0) for scope in scopes), rules):
        return Text("", "Too many calls to compare periods")
    trends = Trends(periods, lambda scope: view.reports.get(savings, scope, rules))
    return trends.of(lambda report: report.saving_usd, words.usd)
