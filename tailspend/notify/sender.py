"""Getting the outbox's letters to everyone, and recording a report once a server has it."""

import os
from dataclasses import dataclass, field
from datetime import datetime

from tailspend.analytics.reported import mark_delivered
from tailspend.ledger.records import DAY_MS, from_ms, to_ms
from tailspend.notify.channel import Channel, Failure
from tailspend.notify.options import WEBHOOKS
from tailspend.notify.outbox import Letter, Outbox, save_outbox
from tailspend.settings import Settings
from tailspend.workspace import Workspace

FIRST_RETRY_MS, LONGEST_RETRY_MS = 60_000, 3_600_000
KEEP_MS = 30 * DAY_MS  # then a letter is given up, unless it is a report that nobody has


@dataclass
class Outcome:
    sent: list[str] = field(default_factory=list)  # a sentence for each letter
    failures: dict[str, Failure] = field(default_factory=dict)  # by destination

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(failure.reason for failure in self.failures.values()))


def webhook_urls() -> list[str]:
    return [url for word in os.environ.get(WEBHOOKS, "").split() if (url := word.rstrip(","))]


def has_destination(settings: Settings) -> bool:
    return bool(settings.mail or webhook_urls())


def retry_at(outbox: Outbox, now: datetime) -> datetime | None:
    """The wait doubles with each failure. A clock that is set back does not lengthen it."""
    if not outbox.letters:
        return None
    if not outbox.failures or outbox.failed_ms > to_ms(now):
        return now
    return from_ms(outbox.failed_ms + min(FIRST_RETRY_MS << outbox.failures - 1, LONGEST_RETRY_MS))


def deliver(workspace: Workspace, outbox: Outbox, now: datetime) -> Outcome:
    """Try every letter once, oldest first. The caller holds the outbox, and not the ledger."""
    outcome = Outcome()
    for letter in list(outbox.letters):
        if offer(workspace, letter, outcome):
            save_outbox(workspace.home, outbox)  # first, since the ledger may keep us waiting
        if letter.report_id and letter.owed is not None:
            with workspace.ledger.open() as db:
                mark_delivered(db, letter.report_id, letter.made_ms, now)
            letter.report_id = None
            outbox.reports_sent += 1
        if not letter.report_id and (letter.owed == [] or to_ms(now) - letter.made_ms > KEEP_MS):
            outbox.letters.remove(letter)
    outbox.failures = outbox.failures + 1 if outbox.letters else 0
    outbox.failed_ms = to_ms(now)
    save_outbox(workspace.home, outbox)
    return outcome


def offer(workspace: Workspace, letter: Letter, outcome: Outcome) -> bool:
    """Send a letter to those who lack it, but not to any just found to be out of reach."""
    accepted, owed = [], []
    for channel in _channels(workspace):
        names = channel.destinations
        keys = [key for key in names if letter.owed is None or key in letter.owed]
        down = {key for key, failure in outcome.failures.items() if not failure.is_of_letter}
        ready = [key for key in keys if key not in down]
        failures = channel.send(letter, ready) if ready else {}
        outcome.failures |= failures
        accepted += [names[key] for key in ready if key not in failures]
        owed += [key for key in keys if key in down or key in failures]
    if accepted or letter.owed is not None:
        letter.owed = owed
    if accepted:
        outcome.sent.append(f'Sent "{letter.subject}" to {", ".join(accepted)}.')
    return bool(accepted)


def _channels(workspace: Workspace) -> list[Channel]:
    channels: list[Channel] = []
    if options := workspace.settings.mail:
        from tailspend.notify.mail import Mail

        channels.append(Mail(options, workspace.home.path))
    if urls := webhook_urls():
        from tailspend.notify.webhooks import Webhooks  # Apprise is slow to import

        channels.append(Webhooks(urls))
    return channels
