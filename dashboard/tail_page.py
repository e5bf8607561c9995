"""The home page: which sessions cost the money, why, and what to change."""

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.findings import Finding
from tailspend.analytics.groups import Ranking, noun
from tailspend.analytics.sessions import rereads, spent
from tailspend.analytics.tail import TailReport, TailRow, tail
from tailspend.dashboard import charts, parts, phrases
from tailspend.dashboard.headline_figures import headline_figures, saving_figure
from tailspend.dashboard.parts import Column, Text
from tailspend.dashboard.session_table import session_table
from tailspend.dashboard.view import View

BARS = 8
WHY = "An agent sends its whole history with every call, so long sessions grow dear."
TIMED = ("slow_timer", "timer", "idle_wakes")
COARSE = "Only its totals are known, not its single calls."
TERMS = (
    "Session",
    "Token",
    "Context",
    "Cache lifetime",
    "Calls",
    "Reread",
    "Possible saving",
    "Gini",
    "Logged",
    "Billed",
)


def draw(view: View) -> None:
    report = view.reports.get(tail, view.scope, limit=BARS)
    if not report.count:
        return phrases.nothing(view, report)
    why = WHY if report.totals.reread_ratio else ""
    parts.finding(phrases.context(report), _headline(report), why)
    with (figures := st.container(key="figures")):
        for figure in headline_figures(view, report):
            parts.figures(figure)
    phrases.notes(report)
    if report.basis == "logged":
        parts.show("verdicts", [_verdict(view, row) for row in report.rows[: report.top]])
    _largest(view, report)
    if len(report.pareto) <= report.top or not report.top_share:
        _buckets(report)
    else:
        left, right = st.columns(2, gap="large")
        with left:
            _pareto(report, report.top_share)
        with right:
            _buckets(report)
    session_table(view, Ranking(view.scope, report.basis, measure=report.measure))
    parts.glossary(*TERMS)
    with figures:  # last, because it replays the most calls
        return parts.figures(saving_figure(view, report))


def _headline(report: TailReport) -> str:
    if not report.is_trivial:
        return report.headline
    subject = words.count(report.count, noun("session", report.basis))
    return f"{subject} {spent(report.totals)}.{rereads(report.totals)}"


def _verdict(view: View, row: TailRow) -> tuple[Text, str, str, Text]:
    """A session's name and cost, why it cost so much, and the best change to it."""
    found = view.explain(row.key or "")
    if found.session.cost_usd is None:
        why, change = "Its model has no known price.", Text("Give its rates in the settings.")
    elif found.series:
        why, change = _why(found.findings), Text(phrases.NO_REMEDY)
    else:
        why, change = COARSE, Text("Its transcript would show what to change.")
    for best in found.remedies[:1]:
        change = Text(best.title, f"to save {words.usd(best.saving_usd)}", tone="good")
    if found.session.total_tokens != row.total_tokens:  # the filters cut it, but not its findings
        why = f"Over its whole life it {spent(found.session)}. {why}"
    return view.name(found.session_id, row), words.usd(row.cost_usd), why, change


def _why(findings: list[Finding]) -> str:
    """A timer and what it wasted, if there is one. Otherwise the dearest cause."""
    if timed := [one for kind in TIMED for one in findings if one.kind == kind]:
        overlap = " The two costs overlap." if sum(bool(one.cost_usd) for one in timed) > 1 else ""
        return " ".join(one.text for one in timed) + overlap
    dearest = max(findings, key=lambda one: one.cost_usd or 0, default=None)
    return dearest.text if dearest else phrases.NO_CAUSE


def _largest(view: View, report: TailReport) -> None:
    kind = noun("session", report.basis)
    columns: list[Column[TailRow]] = [
        Column(kind.title(), lambda row: view.name(row.key or "", row, report.basis), "name"),
        phrases.dollar_bars(report.rows),
        phrases.token_bars(report.rows),
        Column("Share", lambda row: words.percent(row.share), "minor"),
    ]
    with parts.toolbar(
        f"The largest {kind}s", "Each kind of token has its own price, so the two differ."
    ):
        parts.legend(charts.bucket_colours(report.totals))
    parts.table(f"The largest {kind}s", columns, report.rows)


def _buckets(report: TailReport) -> None:
    parts.section("Where the money goes", "A provider charges four prices for a token.")
    parts.show("buckets", report.totals)


def _pareto(report: TailReport, top_share: float) -> None:
    kind, whole = noun("session", report.basis), report.measure
    write = words.usd if whole == "cost" else words.tokens
    parts.section(
        "How uneven it is",
        f"The median {kind} comes to {write(report.median or 0)}, and the mean to "
        f"{write(report.mean or 0)}. Gini {report.gini or 0:.2f}.",
    )
    rows = [
        {
            "x": point.count,
            "y": point.share,
            "Largest": words.count(point.count, kind),
            "Share": words.percent(point.share, 1),
        }
        for point in report.pareto
    ]
    origin, top = {"x": 0, "y": 0, "Largest": "None", "Share": "0%"}, rows[: report.top][-1]
    x = charts.axis(f"{kind.title()}s, largest first", charts.COUNT, nice=False)
    y = charts.axis(f"Share of the {whole}", charts.PERCENT, domain=[0, 1])
    said = f"Top {report.top}: {words.percent(top_share)}"
    parts.legend({said: charts.ALARM, "If all were equal": charts.QUIET})
    charts.draw(
        f"Pareto curve. {said}.",
        charts.layer([origin, *rows], charts.AREA, x=x, y=y),
        charts.layer([origin, rows[-1]], charts.GUIDE),
        charts.layer(rows, charts.HOVER),
        charts.layer([top], charts.DOT | {"color": charts.ALARM}),
        height=230,
    )
