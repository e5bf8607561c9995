"""When the service looks for alerts, writes the report and tries the outbox again."""

import logging
from datetime import UTC, datetime, timedelta

from cronsim import CronSim

from tailspend.analytics.alerts import Alert, fire
from tailspend.analytics.scope import zone_named
from tailspend.home import Stamp
from tailspend.ledger.records import DAY_MS, EPOCH, from_ms, to_ms
from tailspend.limits.store import state_stamp
from tailspend.notify.letters import keep_alerts, post_alerts, post_report
from tailspend.notify.outbox import BusyError, Outbox, held_outbox, save_outbox
from tailspend.notify.sender import deliver, has_destination, retry_at
from tailspend.notify.triggers import standing_alerts
from tailspend.settings import Settings
from tailspend.terminal.output import plain
from tailspend.workspace import Workspace

BUSY_REST = timedelta(minutes=1)  # between looks for alerts, while files keep changing
QUIET_REST = timedelta(minutes=10)  # while none does, since a missed run changes no file

log = logging.getLogger("tailspend")


def next_report(settings: Settings, now: datetime) -> datetime | None:
    """The schedule's first time after now. None if it is off, or there is nowhere to send."""
    if not (settings.report.enabled and has_destination(settings)):
        return None
    times = CronSim(settings.report.cron, now.astimezone(zone_named(settings.zone_name)))
    # In the hour that the clocks repeat, the first time on the wall may have passed already.
    return next((time.astimezone(UTC) for time in times if to_ms(time) > to_ms(now)), None)


class Notifier:
    """Call `tick` every few seconds. All that must outlast a restart is kept in the home.

    One that never `sends` fires alerts for all history, since it can cause no flood.
    """

    def __init__(self, workspace: Workspace, sends: bool = True) -> None:
        self.workspace = workspace
        self._sends = sends and has_destination(workspace.settings)
        self._is_silent = not sends
        self._worked_at: datetime | None = None
        self._wake_at = EPOCH
        self._seen: list[Stamp] = []

    def tick(self, now: datetime) -> None:
        """Do whatever is due. When nothing is, this opens no file."""
        now = now.astimezone(UTC)
        if not self._is_due(now):
            return
        self._worked_at, self._seen = now, self._stamps()
        self._wake_at = now + BUSY_REST  # which stands if the work fails
        try:
            times = self._send(now) if self._sends else self._record(now)
        except BusyError:
            return
        self._wake_at = min(filter(None, [now + QUIET_REST, *times]))

    def _is_due(self, now: datetime) -> bool:
        if not self._worked_at or not self._worked_at <= now < self._wake_at:
            return True
        return now >= self._worked_at + BUSY_REST and self._stamps() != self._seen

    def _stamps(self) -> list[Stamp]:
        home = self.workspace.home
        return [*home.ledger_stamp(), *state_stamp(home)]

    def _record(self, now: datetime) -> list[datetime | None]:
        """With nowhere to send them, alerts still reach the dashboard and the log."""
        workspace = self.workspace
        if not workspace.settings.alerts.enabled:
            return []
        if self._is_silent:
            with workspace.open() as db:
                fire(db, standing_alerts(db, workspace, EPOCH, now))
        else:
            with held_outbox(workspace.home, waits=False) as outbox, workspace.open() as db:
                _log(keep_alerts(db, workspace, outbox, now))
        return []

    def _send(self, now: datetime) -> list[datetime | None]:
        """Returns when there will next be work."""
        workspace = self.workspace
        with held_outbox(workspace.home, waits=False) as outbox:
            waiting = len(outbox.letters)
            if workspace.settings.alerts.enabled:
                with workspace.open() as db:
                    _log(post_alerts(db, workspace, outbox, now))
            retry = retry_at(outbox, now)
            if len(outbox.letters) > waiting or (retry and retry <= now):
                self._deliver(outbox, now)
            if (due := self._report_due(outbox, now)) and due <= now:
                with workspace.caught_up() as db:
                    is_written = post_report(db, workspace, outbox, now)
                if is_written:
                    self._deliver(outbox, now)
            return [retry_at(outbox, now), self._report_due(outbox, now)]

    def _report_due(self, outbox: Outbox, now: datetime) -> datetime | None:
        """However many times were missed, they make one report."""
        # A clock that is set back a little must not repeat a report, nor one far ahead stop them.
        if outbox.scheduled_ms is None or outbox.scheduled_ms > to_ms(now) + DAY_MS:
            outbox.scheduled_ms = to_ms(now)
            save_outbox(self.workspace.home, outbox)
        if outbox.has_report:
            return None
        return next_report(self.workspace.settings, from_ms(outbox.scheduled_ms))

    def _deliver(self, outbox: Outbox, now: datetime) -> None:
        outcome = deliver(self.workspace, outbox, now)
        for sentence in outcome.sent:
            log.info("%s", sentence)
        for reason in outcome.reasons:
            log.warning("%s It will be tried again.", plain(reason))


def _log(alerts: list[Alert]) -> None:
    for alert in alerts:
        log.warning("%s", plain(alert.text))
