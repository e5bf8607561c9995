"""Spend over time by any dimension, where the month is heading, and the bill beside the logs."""

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.calendar import Period
from tailspend.analytics.groups import noun
from tailspend.analytics.overview import Overview
from tailspend.analytics.projection import PACE_DAYS, projection
from tailspend.analytics.scope import COLUMNS, Dimension
from tailspend.analytics.series import Series, series
from tailspend.analytics.spend import SpendBy, SpendRow, spend
from tailspend.dashboard import charts, parts, phrases
from tailspend.dashboard.parts import Column, Figure, Text
from tailspend.dashboard.reconciliation import reconciliation
from tailspend.dashboard.view import View, link

ROWS = 10
PERIODS: dict[str, Period] = {"Day": "day", "Week": "week", "Month": "month"}
SPLITS: dict[str, Dimension | None] = {"token kind": None} | {name: name for name in COLUMNS}
REST = "All the rest"


def draw(view: View) -> None:
    head = view.reports.get(spend, view.scope, "day")
    if not head.first_day:
        return phrases.nothing(view, head)
    parts.finding(phrases.context(head), head.headline)
    parts.figures(*_figures(view, head))
    phrases.notes(head)
    with parts.toolbar("Over time"):
        period = parts.choice("Period", PERIODS, "per")
        measures = {"Dollars": True, "Tokens": False} if head.totals.cost_usd else {"Tokens": False}
        in_usd = parts.choice("Measure", measures, "measure")
        split = SPLITS[_split()]
    _over_time(view, head, period, split, in_usd)
    _table(view, head, split or "model", in_usd)
    _table(view, head, period, in_usd)
    reconciliation(view)
    parts.glossary(*phrases.BUCKET_TERMS, "Calls", "Reread", "Logged", "Billed", "Gap")
    return None


def _split() -> str:
    return st.selectbox(
        "Split by",
        list(SPLITS),
        format_func="By {}".format,
        key="by",
        bind="query-params",
        label_visibility="collapsed",
        width=160,
    )


def _figures(view: View, head: Overview) -> list[Figure]:
    month, totals = view.reports.get(projection, view.scope, head.basis, view.now), head.totals
    pace = f"At {words.usd(month.daily_usd)} a day, the pace of the last {PACE_DAYS} days."
    return [
        Figure("Spend", words.usd(totals.cost_usd), "On the days chosen."),
        Figure("Tokens", words.tokens(totals.total_tokens), "On the days chosen."),
        Figure(f"{month.month} so far", words.usd(month.spent_usd), "Whatever days are chosen."),
        Figure(
            f"{month.month}, projected",
            words.usd(month.projected_usd),
            pace if month.daily_usd else f"No priced spend in the last {PACE_DAYS} days.",
        ),
    ]


def _over_time(
    view: View, head: Overview, period: Period, split: Dimension | None, in_usd: bool
) -> None:
    if split:
        largest = view.reports.get(spend, view.scope, split, limit=ROWS)
        named = tuple(row.key for row in largest.rows if row.key)[: len(charts.PALETTE)]
        labels: dict[str | None, str] = {key: _short(split, key) for key in named}
        if len(set(labels.values())) < len(named):
            labels = {key: key for key in named}
        colours = dict(zip(labels.values(), charts.PALETTE, strict=False))
        if largest.count > len(named):
            labels[None] = REST if named else f"No {split} is recorded"
            colours[labels[None]] = charts.QUIET
    else:
        named, colours = (), charts.bucket_colours(head.totals)
        labels = {key: name for key, name in words.BUCKET_LABELS.items() if name in colours}
    found = view.reports.get(series, view.scope, period, split, named)
    _chart(found, period, labels, colours, in_usd)
    if found.is_cut:
        parts.quiet(f"The chart holds the latest {len(found.periods)} {period}s.")


def _chart(
    found: Series,
    period: Period,
    labels: dict[str | None, str],
    colours: dict[str, str],
    in_usd: bool,
) -> None:
    places = {part: place for place, part in enumerate(labels)}
    rows = [
        {
            "x": str(one.period),
            "y": one.cost_usd if in_usd else one.tokens,
            "place": places[one.part],
            period.title(): phrases.day(one.period),
            "Part": labels[one.part],
            "Cost": words.usd(one.cost_usd),
            "Tokens": words.tokens(one.tokens),
        }
        for one in found.slices
        if one.part in labels
    ]
    x = charts.calendar_axis(found.periods, period)
    unit, style = ("Dollars", charts.USD) if in_usd else ("Tokens", charts.TOKENS)
    title = f"{unit} a {period}"
    mark = {"type": "bar", "width": {"expr": "min(bandwidth('x'), 64)"}}
    bars = charts.layer(rows, mark, x=x, y=charts.axis(title, style), **charts.stacked(colours))
    parts.legend(colours)
    charts.draw(title, bars, height=280)


def _table(view: View, head: Overview, by: SpendBy, in_usd: bool) -> None:
    kind = noun("session", head.basis) if by == "session" else by
    with parts.toolbar(f"By {kind}"):
        parts.legend(charts.bucket_colours(head.totals))
        parts.download(f"spend-by-{by}", lambda: view.reports.fresh(spend, view.scope, by).rows)
    with parts.paged(f"{view.scope} {by}", ROWS) as page:
        if by in PERIODS.values():
            report = view.reports.get(spend, view.scope, by)
            rows = page.cut(report.rows[::-1])
        else:
            report = view.reports.get(spend, view.scope, by, limit=ROWS, offset=page.offset)
            rows = report.rows
        page.count = report.count
        columns: list[Column[SpendRow]] = [
            Column(kind.title(), lambda row: _name(kind, row.key), "name"),
            phrases.dollar_bars(report.rows) if in_usd else phrases.token_bars(report.rows),
            Column("Of cost", lambda row: words.percent(row.share, 1)),
            phrases.CALLS,
            phrases.TOKENS if in_usd else phrases.COST,
            phrases.REREAD,
        ]
        parts.table(f"By {kind}", columns, rows)


def _name(kind: str, key: str | None) -> Text:
    if not key:
        return Text(f"(no {kind})")
    short = _short(kind, key)
    href = link("session", id=key) if kind == "session" else ""
    return Text(short, key if kind == "project" and short != key else "", href)


def _short(kind: str, key: str) -> str:
    shorten = {"project": words.short_project, "session": words.short_id}.get(kind, str)
    return shorten(key)
