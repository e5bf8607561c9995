"""Sending without a service, as cron does: a few quick tries, then leave it to the next run."""

import time
from collections.abc import Callable
from datetime import datetime

from tailspend.analytics.scope import Scope
from tailspend.home import Home
from tailspend.ledger.errors import TailspendError
from tailspend.notify.letters import post_alerts, post_report
from tailspend.notify.options import WEBHOOKS
from tailspend.notify.outbox import Letter, held_outbox, read_outbox
from tailspend.notify.sender import Outcome, deliver, has_destination, offer
from tailspend.settings import Settings
from tailspend.terminal.progress import Progress
from tailspend.workspace import Workspace

RETRY_SECONDS = (2, 8)


def require_destination(home: Home, settings: Settings) -> None:
    if not has_destination(settings):
        raise TailspendError(
            f"There is nowhere to send it. Give `host`, `sender` and `to` under [mail] in "
            f"{home.settings}, or a webhook's address in {WEBHOOKS}."
        )


def send_due(workspace: Workspace, scope: Scope, now: datetime) -> Outcome:
    """Send what waits, new alerts, and the report unless another sender has just sent it."""
    reports_sent = read_outbox(workspace.home).reports_sent
    with held_outbox(workspace.home) as outbox:
        wants_report = outbox.reports_sent == reports_sent
        is_behind = outbox.has_report
        with workspace.caught_up(Progress()) as db:
            if workspace.settings.alerts.enabled:
                post_alerts(db, workspace, outbox, now)
            if wants_report and not is_behind:
                post_report(db, workspace, outbox, now, scope)
        outcome = _persist(lambda: deliver(workspace, outbox, now), Outcome())
        if wants_report and is_behind and not outbox.has_report:
            with workspace.open() as db:
                post_report(db, workspace, outbox, now, scope)
            outcome = _persist(lambda: deliver(workspace, outbox, now), outcome)
    return outcome


def send_once(workspace: Workspace, letters: list[Letter]) -> Outcome:
    """For letters that are kept nowhere."""

    def attempt() -> Outcome:
        outcome = Outcome()
        for letter in letters:
            offer(workspace, letter, outcome)
        return outcome

    return _persist(attempt, Outcome())


def _persist(attempt: Callable[[], Outcome], earlier: Outcome) -> Outcome:
    for seconds in (0, *RETRY_SECONDS):
        time.sleep(seconds)
        outcome = attempt()
        earlier = Outcome(earlier.sent + outcome.sent, outcome.failures)
        if all(failure.is_lasting for failure in outcome.failures.values()):
            break
    return earlier
