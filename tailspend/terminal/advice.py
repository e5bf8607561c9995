"""Showing remedies, as `explain` and `savings` both do."""

from datetime import UTC, datetime

import click

from tailspend.analytics import words
from tailspend.analytics.findings import Remedy
from tailspend.terminal import output


def this_minute() -> datetime:
    """The clock, coarse enough that a question asked twice is the same question."""
    return datetime.now(UTC).replace(second=0, microsecond=0)


def show_remedies(remedies: list[Remedy], names_target: bool) -> None:
    for number, remedy in enumerate(remedies, 1):
        lead = f"{number}. "
        where = f"{remedy.target.label}: " if names_target else ""
        aside = "" if remedy.is_in_total else " (an alternative)"
        click.echo()
        title = f"{where}{remedy.title}, to save {words.usd(remedy.saving_usd)}{aside}"
        output.say(title, bold=True, indent=lead)
        output.say(f"{remedy.evidence} {remedy.effect}", indent=" " * len(lead))
        output.say(remedy.change, indent=" " * len(lead) + "→ ")
    click.echo()
