"""The Spend page's last section: the logs against the providers' bills."""

from typing import Any

from tailspend.analytics import words
from tailspend.analytics.reconcile import ReasonTotal, ReconcileRow, reconcile
from tailspend.dashboard import parts, phrases
from tailspend.dashboard.parts import Column, Text
from tailspend.dashboard.view import View

TITLE = "The logs against the bill"
ROWS = 5
MISSING = {
    "logged": "Load your provider's usage or cost export to see how much of the bill is logged.",
    "billed": "Load your agents' logs to see which sessions make this bill.",
}


def reconciliation(view: View) -> None:
    if len(view.choices.bases) == 1:
        return parts.section(TITLE, MISSING[view.choices.bases[0]])
    report = view.reports.get(reconcile, view.scope, limit=ROWS)
    with parts.toolbar(TITLE, report.headline):
        parts.download("reconcile", lambda: view.reports.fresh(reconcile, view.scope).rows)
    if report.reasons:
        parts.table("Reasons for the gap", REASON_COLUMNS, report.reasons)
    if gaps := [row for row in report.rows if row.reason != "match"]:
        parts.section("The largest gaps")
        parts.table("The largest gaps", GAP_COLUMNS, gaps)
    return parts.quiet(*report.notes[:-1])


def _usd(amount: float | None) -> str:
    return words.UNKNOWN if amount is None else words.usd(amount)


MONEY: list[Column[Any]] = [
    Column("Logged", lambda row: _usd(row.logged_usd)),
    Column("Billed", lambda row: _usd(row.billed_usd)),
    Column("Gap", lambda row: "+" * ((row.gap_usd or 0) > 0) + _usd(row.gap_usd)),
]
REASON_COLUMNS: list[Column[ReasonTotal]] = [
    Column("Reason", lambda row: Text(row.reason_label.capitalize(), row.explanation), "prose"),
    Column("Days", lambda row: f"{row.days:,}", "minor"),
    *MONEY,
]
GAP_COLUMNS: list[Column[ReconcileRow]] = [
    Column("Day", lambda row: Text(phrases.day(row.day), row.model or row.provider), "name"),
    Column("Likely reason", lambda row: row.reason_label.capitalize(), "prose"),
    *MONEY,
]
