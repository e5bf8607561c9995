"""Wording and columns that several pages share."""

from datetime import date
from typing import Any

from tailspend.analytics import words
from tailspend.analytics.overview import Overview
from tailspend.analytics.usage import Usage
from tailspend.dashboard import parts
from tailspend.dashboard.parts import Column, Text
from tailspend.dashboard.view import View, link

BUCKET_TERMS = ("Cache read", "Cache write", "Raw input", "Output", "Token")


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def days(first: date | None, last: date | None) -> str:
    if not (first and last):
        return "no days"
    return day(first) if first == last else f"{day(first)} to {day(last)}"


def context(head: Overview) -> str:
    """The basis and period of a page's figures, and the other basis beside them."""
    said = f"{head.basis.capitalize()} spend, {days(head.first_day, head.last_day)}"
    said += f" ({head.timezone})"
    if head.other_basis and head.other_basis.cost_usd:
        other = "billed" if head.basis == "logged" else "logged"
        said += f" · {words.usd(head.other_basis.cost_usd)} {other} is kept apart"
    return said


def warn_unpriced(head: Overview) -> list[str]:
    """Raise the note on unpriced tokens, which comes first, and return the others."""
    if not head.totals.unpriced_tokens:
        return head.notes
    parts.callout(Text(head.notes[0]))
    return head.notes[1:]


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


CALLS: Column[Any] = Column("Calls", calls, "minor")
TOKENS: Column[Any] = Column("Tokens", lambda row: words.tokens(row.total_tokens), "minor")
REREAD: Column[Any] = Column("Reread", reread)
COST: Column[Any] = Column("Cost", lambda row: words.usd(row.cost_usd))
