"""The running service's hold on its home: current settings, reports and uploads."""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO

from tailspend.analytics.alerts import recent_alerts
from tailspend.analytics.files import refusals
from tailspend.analytics.overview import overview
from tailspend.analytics.previous import two_periods
from tailspend.analytics.rules import Rules
from tailspend.analytics.savings import are_comparable, savings
from tailspend.analytics.scope import Scope
from tailspend.dashboard.backend import LimitUse, Notice
from tailspend.home import Home, stamp
from tailspend.ingest.discover import received
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.seen import readmit
from tailspend.ledger.store import Db
from tailspend.limits.standings import standings
from tailspend.notify.render import preview_html
from tailspend.notify.schedule import next_report
from tailspend.workspace import Workspace

UPLOADS = "upload"
MAX_NAME_BYTES = 200

log = logging.getLogger("tailspend")


class Service:
    """The dashboard's `Backend`, which the API and the watcher share."""

    def __init__(self, home: Home, folders: Sequence[Path], is_demo: bool) -> None:
        self.is_demo = is_demo  # which sends nothing
        self._load_settings = partial(Workspace, home, folders)
        self._settings_stamp = stamp(home.settings)
        self._workspace = self._load_settings()
        self._reloading = threading.Lock()

    @property
    def workspace(self) -> Workspace:
        """Under the settings as they now stand, so that the service agrees with the commands."""
        with self._reloading:
            home = self._workspace.home
            if self._settings_stamp != (now := stamp(home.settings)):
                self._settings_stamp = now
                try:
                    fresh = self._load_settings()
                except (TailspendError, OSError) as error:
                    log.warning("%s. The earlier settings stay in force.", str(error).rstrip("."))
                else:
                    fresh.ledger = self._workspace.ledger  # threads take turns by this object
                    self._workspace = fresh
            return self._workspace

    @property
    def inbox(self) -> Path:
        return self.workspace.home.inbox

    @property
    def timezone(self) -> str:
        return self.workspace.settings.zone_name

    @property
    def rules(self) -> Rules:
        return self.workspace.settings.rules

    def open(self) -> AbstractContextManager[Db]:
        return self.workspace.open()

    def revision(self) -> int:
        """From file times alone."""
        home = self._workspace.home
        return hash((home.ledger_stamp(), stamp(home.settings)))

    def warm_up(self) -> None:
        """Do the replays behind the home page, so that the first visitor need not wait for them."""
        with suppress(TailspendError), self.open() as db:  # the page will name the same fault
            whole = Scope(tz=self.timezone)
            if periods := two_periods(whole, savings(db, whole, self.rules)):
                weeks = periods.current, periods.previous
                if are_comparable((overview(db, week) for week in weeks), self.rules):
                    for week in weeks:
                        savings(db, week, self.rules)

    def upload(self, name: str, content: IO[bytes]) -> dict[str, str]:
        with self.uploaded(name, content) as (db, path):
            return refusals(db, [path])

    @contextmanager
    def uploaded(self, name: str, content: IO[bytes]) -> Iterator[tuple[Db, str]]:
        """The ledger once a file is in it, and what it calls the file."""
        workspace = self.workspace
        with received(upload_label(name), content) as found:
            (path,) = found
            with workspace.ledger.open() as db:
                readmit(db, [path])
            # As in the inbox, the folder in a name is the job of the results in it.
            with workspace.loaded({path: found[path]._replace(root=UPLOADS)}) as db:
                yield db, path

    def limits(self) -> list[LimitUse]:
        workspace = self.workspace
        with workspace.open() as db:
            found = standings(db, workspace.home, workspace.settings, datetime.now(UTC))
        return [LimitUse(one.label, one.text, one.share) for one in found]

    def alerts(self) -> list[Notice]:
        with self.open() as db:
            return [Notice(alert.at, alert.text) for alert in recent_alerts(db)]

    def report_preview(self) -> str:
        return preview_html(self.workspace, datetime.now(UTC))

    def next_report(self) -> datetime | None:
        return None if self.is_demo else next_report(self.workspace.settings, datetime.now(UTC))


def upload_label(name: str) -> str:
    """What the ledger calls an upload. No file is ever opened or made under this name."""
    shown = "".join(filter(str.isprintable, name)).encode()[-MAX_NAME_BYTES:]
    parts = re.split(r"[/\\]", shown.decode(errors="ignore"))
    return "/".join([UPLOADS, *([part for part in parts if part.strip(". ")] or ["file"])])
