"""One session: why it cost what it did, call by call, and what would have cost less."""

from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.causes import ToolCarry
from tailspend.analytics.diagnosis import Subagent
from tailspend.analytics.explain import Explanation, UnknownSession
from tailspend.analytics.sessions import rereads, sessions, spent
from tailspend.dashboard import parts, phrases
from tailspend.dashboard.parts import Column, Figure, Text
from tailspend.dashboard.session_charts import context_chart, cost_chart
from tailspend.dashboard.terms import TERMS
from tailspend.dashboard.view import View, link
from tailspend.dashboard.what_if import what_if

T = TypeVar("T")

ROWS = 6
GLOSSARY = (
    *phrases.BUCKET_TERMS,
    *("Context", "Expired", "Compaction", "Doubling factor", "Idle wake-ups", "Subagents"),
    *("Carry cost", "Context cap", "Hand-off note", "Cache lifetime", "Replay"),
)


def draw(view: View) -> None:
    if "logged" not in view.choices.bases:
        return phrases.needs_logs(view, "sessions")
    try:
        report = view.explain(st.query_params.get("id") or _dearest(view))
    except UnknownSession:
        parts.finding("", "No one session has this id.")
        return parts.callout(Text("It may have been forgotten."), Text("See them all", href=link()))
    _opening(view, report)
    if _is_replayed(report):
        _advice(report)
    if len(report.series) > 1:
        _calls(view, report)
    else:
        parts.section("Where the money went")
        parts.show("buckets", report.session)
    if _is_replayed(report):
        what_if(view, report)
    _details(report)
    return parts.glossary(*GLOSSARY)


def _dearest(view: View) -> str:
    return view.reports.get(sessions, view.scope, 1).sessions[0].session_id


def _opening(view: View, report: Explanation) -> None:
    session = report.session
    until = f" to {view.time(session.ended_at)}" if session.ended_at > session.started_at else ""
    facts = [f"{view.time(session.started_at)}{until} ({view.scope.tz})", session.model]
    subject = " ".join(filter(None, ("This", session.place, "session")))
    parts.finding(
        " · ".join(filter(None, [*facts, session.user, session.session_id])),
        f"{subject} {spent(session)}.{rereads(session)}",
    )
    parts.figures(*_figures(report))
    parts.quiet(*report.notes)


def _figures(report: Explanation) -> list[Figure]:
    session, calls = report.session, phrases.calls(report.session)
    counted = f"In {calls} call{'' if calls == '1' else 's'}." if session.calls else "In all."
    expired, saving = (
        words.usd(amount) if _is_replayed(report) else words.UNKNOWN
        for amount in (session.expired_usd, report.saving_usd)
    )
    return [
        Figure(
            "Tokens",
            words.tokens(session.total_tokens) if session.total_tokens else words.UNKNOWN,
            counted,
        ),
        Figure("Reread", phrases.reread(session), TERMS["Reread"]),
        Figure("Expired", expired, TERMS["Expired"]),
        Figure("Possible saving", saving, TERMS["Possible saving"]),
    ]


def _is_replayed(report: Explanation) -> bool:
    return bool(report.series and report.series[-1].cumulative_usd)


def _advice(report: Explanation) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        parts.section("Why")
        parts.show("points", [one.text for one in report.findings] or [phrases.NO_CAUSE])
    with right:
        parts.section("What to change")
        if report.remedies:
            parts.show("changes", report.remedies)
        else:
            parts.show("points", [phrases.NO_REMEDY])


def _calls(view: View, report: Explanation) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        context_chart(view, report.series)
    if _is_replayed(report):
        with right:
            cost_chart(view, report.series)
    parts.download("calls", lambda: report.series, "Download every call")


def _details(report: Explanation) -> None:
    _table(report.session_id, "Tool results", TERMS["Carry cost"], TOOL_COLUMNS, report.tools)
    _table(report.session_id, "Subagents", TERMS["Subagents"], SUBAGENT_COLUMNS, report.subagents)


def _table(
    session_id: str, title: str, meaning: str, columns: list[Column[T]], rows: Sequence[T]
) -> None:
    if rows:
        with parts.toolbar(title, meaning):
            parts.download(title.lower().replace(" ", "-"), lambda: rows)
        with parts.paged(f"{title} {session_id}", ROWS) as page:
            parts.table(title, columns, page.cut(rows))


TOOL_COLUMNS: list[Column[ToolCarry]] = [
    Column("Tool", lambda row: Text(row.tool), "name"),
    Column("Uses", lambda row: f"{row.uses:,}"),
    Column("Tokens added", lambda row: words.tokens(row.added_tokens), "minor"),
    Column("Tokens resent", lambda row: words.tokens(row.carried_tokens), "minor"),
    Column("Carry cost", lambda row: words.usd(row.cost_usd)),
]
SUBAGENT_COLUMNS: list[Column[Subagent]] = [
    Column("Subagent", lambda row: Text(row.thread_id, row.model or ""), "name"),
    Column("Calls", lambda row: f"{row.calls:,}"),
    Column("Share", lambda row: words.percent(row.share)),
    phrases.COST,
]
