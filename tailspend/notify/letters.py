"""Writing a report or new alerts into the outbox."""

from datetime import datetime, timedelta
from uuid import uuid4, uuid5

from tailspend.analytics.alerts import Alert, fire
from tailspend.analytics.reported import change_rows, draft_report
from tailspend.analytics.scope import Scope
from tailspend.analytics.serialise import to_csv
from tailspend.ledger.records import from_ms, to_ms
from tailspend.ledger.store import Db
from tailspend.notify.digest import Digest, digest
from tailspend.notify.outbox import Letter, Outbox, save_outbox
from tailspend.notify.page import Page
from tailspend.notify.render import as_chat, as_html, as_subject, as_text
from tailspend.notify.triggers import standing_alerts
from tailspend.notify.wording import alert_page, report_page
from tailspend.workspace import Workspace

ATTACHED_ROWS = 10_000  # about a megabyte, which any mail server takes
KEPT_ALERTS = 100
FRESH = timedelta(days=1)  # what happened longer before the last look is history, not news


def report_letter(db: Db, found: Digest) -> Letter:
    """Call it while the changes of the digest are still staged."""
    letter = _letter(uuid4().hex, report_page(found), found.made_at)
    letter.csv = to_csv(change_rows(db, ATTACHED_ROWS))
    return letter


def post_report(
    db: Db, workspace: Workspace, outbox: Outbox, now: datetime, scope: Scope | None = None
) -> bool:
    """Write what has changed since the last delivered report. False if nothing has."""
    settings = workspace.settings
    found = digest(db, workspace.home, settings, scope or Scope(tz=settings.zone_name), now)
    if found.changes:
        letter = report_letter(db, found)
        letter.report_id = draft_report(db, now)
        outbox.letters.append(letter)
    outbox.scheduled_ms = to_ms(now)
    save_outbox(workspace.home, outbox)
    return bool(found.changes)


def post_alerts(db: Db, workspace: Workspace, outbox: Outbox, now: datetime) -> list[Alert]:
    """Fire what is new, and put it all in one letter."""
    looked_at = min(from_ms(outbox.alerted_ms), now) if outbox.alerted_ms else now
    standing = standing_alerts(db, workspace, since := looked_at - FRESH, now)
    kept = [alert for alert in outbox.unsent_alerts if alert.at >= since]
    outbox.alerted_ms, outbox.unsent_alerts = to_ms(now), []
    # The letter is saved first. After a kill in between, the same alerts give the same id.
    with db.transaction():
        if alerts := list(dict.fromkeys([*fire(db, standing), *kept])):
            letter_id = uuid5(outbox.id, repr([(one.topic, one.level) for one in alerts])).hex
            if all(letter.id != letter_id for letter in outbox.letters):
                page = alert_page(alerts, workspace.settings.zone_name)
                outbox.letters.append(_letter(letter_id, page, now))
        save_outbox(workspace.home, outbox)
    return alerts


def keep_alerts(db: Db, workspace: Workspace, outbox: Outbox, now: datetime) -> list[Alert]:
    """Fire what is new, and leave it to a sender that has somewhere to send it, as cron may."""
    with db.transaction():
        if alerts := fire(db, standing_alerts(db, workspace, now - FRESH, now)):
            outbox.unsent_alerts = [*alerts, *outbox.unsent_alerts][:KEPT_ALERTS]
            save_outbox(workspace.home, outbox)
    return alerts


def _letter(letter_id: str, page: Page, now: datetime) -> Letter:
    return Letter(
        id=letter_id,
        made_ms=to_ms(now),
        subject=as_subject(page),
        text=as_text(page),
        html=as_html(page),
        chat=as_chat(page),
    )
