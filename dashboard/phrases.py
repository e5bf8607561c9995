"""Wording and columns that several pages share."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from tailspend.analytics import words
from tailspend.analytics.overview import Overview
from tailspend.analytics.usage import Usage
from tailspend.dashboard import parts
from tailspend.dashboard.parts import Bar, Column, Text
from tailspend.dashboard.view import View, link

BUCKET_TERMS = ("Cache read", "Cache write", "Raw input", "Output", "Token")
NO_CAUSE = "No single cause stands out."
NO_REMEDY = "No change would have saved enough to advise."


def day(when: date) -> str:
    return f"{when:%b} {when.day}, {when.year}"


def days(first: date | None, last: date | None) -> str:
    if not (first and last):
        return "no days"
    return day(first) if first == last else f"{day(first)} to {day(last)}"


def context(head: Overview) -> str:
    """The basis and period of a page's figures."""
    return (
        f"{head.basis.capitalize()} spend, {days(head.first_day, head.last_day)} ({head.timezone})"
    )


def notes(head: Overview) -> None:
    """What to know before trusting the figures. The note on unpriced tokens comes first."""
    rest = head.notes
    if head.totals.unpriced_tokens:
        warning, *rest = rest
        parts.callout(Text(warning))
    parts.quiet(*rest)


def reread(usage: Usage) -> str:
    floor = "≥" if usage.reread_is_lower_bound and usage.reread_ratio else ""
    return floor + words.percent(usage.reread_ratio)


def calls(usage: Usage) -> str:
    if not usage.calls:
        return words.UNKNOWN
    return f"{usage.calls:,}{'' if usage.calls_complete else '+'}"


def nothing(view: View, head: Overview | None = None) -> None:
    """What a page says in place of its figures, when there is no spend to show."""
    if view.choices.bases:
        parts.finding("", "No spend matches these filters.")
        parts.callout(Text("The ledger holds other spend."), Text("Show it all", href="./"))
        parts.quiet(*(head.notes if head else ()))
        return
    parts.finding(
        "",
        "Nothing is loaded yet.",
        "tailspend reads Claude Code and Codex logs, usage tables and providers' exports, "
        "and shows which few sessions make the bill.",
    )
    parts.show("welcome", str(view.backend.inbox))
    parts.callout(Text("Have a file at hand?", tone="good"), Text("Upload it", href=link("files")))


def needs_logs(view: View, what: str) -> None:
    """What a page about sessions says where there are none."""
    if not view.choices.bases:
        return nothing(view)
    parts.finding(
        "",
        f"A provider's export has no {what}.",
        "Load the agents' own logs, such as Claude Code's transcripts in ~/.claude/projects.",
    )
    return parts.callout(
        Text("Have them at hand?", tone="good"), Text("Upload", href=link("files"))
    )


def dollar_bars(rows: Sequence[Usage]) -> Column[Any]:
    most = max((row.cost_usd or 0 for row in rows), default=0)
    return Column(
        "Dollars",
        lambda row: Bar(words.usd(row.cost_usd), row.cost_usd, most, row.cost_shares),
        "bar",
    )


def token_bars(rows: Sequence[Usage]) -> Column[Any]:
    most = max((row.total_tokens for row in rows), default=0)
    return Column(
        "Tokens",
        lambda row: Bar(words.tokens(row.total_tokens), row.total_tokens, most, row.token_shares),
        "bar",
    )


CALLS: Column[Any] = Column("Calls", calls, "minor")
TOKENS: Column[Any] = Column("Tokens", lambda row: words.tokens(row.total_tokens), "minor")
REREAD: Column[Any] = Column("Reread", reread)
COST: Column[Any] = Column("Cost", lambda row: words.usd(row.cost_usd))
