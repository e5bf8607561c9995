"""What `explain`, `savings` and `jobs` share in the terminal."""

from collections import defaultdict
from datetime import UTC, datetime

import click

from tailspend.analytics import words
from tailspend.analytics.findings import Remedy
from tailspend.terminal import output


def this_minute() -> datetime:
    """The clock, coarse enough that a question asked twice is the same question."""
    return datetime.now(UTC).replace(second=0, microsecond=0)


def change(ratio: float) -> str:
    percent = round(100 * ratio) - 100
    return f"{percent:+,}%" if percent else "0%"


def show_remedies(remedies: list[Remedy], names_target: bool) -> None:
    """Each target's best remedy in full, and under it the others in brief."""
    groups = defaultdict(list)
    for remedy in remedies:
        groups[remedy.target.kind, remedy.target.name].append(remedy)
    for number, (best, *others) in enumerate(groups.values(), 1):
        lead, where = (f"{number}. ", f"{best.target.label}: ") if names_target else ("", "")
        margin = " " * len(lead)
        click.echo()
        title = f"{where}{best.title}, to save {words.usd(best.saving_usd)}"
        output.say(title, bold=True, indent=lead)
        output.say(f"{best.evidence} {best.effect}", indent=margin)
        output.say(best.change, indent=f"{margin}→ ")
        for remedy in sorted(others, key=lambda remedy: not remedy.is_in_total):
            output.say(_briefly(remedy), indent=margin)
            output.say(remedy.change, indent=f"{margin}→ ")


def _briefly(remedy: Remedy) -> str:
    title, alone = remedy.title[0].lower() + remedy.title[1:], words.usd(remedy.saving_usd)
    if remedy.is_in_total:
        return f"Also {title}, to save {words.usd(remedy.added_usd)} more ({alone} by itself)."
    return f"Or {title}, to save {alone}."
