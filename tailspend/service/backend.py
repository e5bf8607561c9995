"""The running service's hold on its home: current settings, reports and uploads."""

import logging
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import IO

from tailspend.analytics.rules import Rules
from tailspend.dashboard.backend import LimitUse, Notice
from tailspend.ingest.discover import received
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.store import Db
from tailspend.workspace import Workspace

log = logging.getLogger("tailspend")


class Service:
    """The dashboard's `Backend`, which the API and the watcher share."""

    def __init__(self, workspace: Workspace, folders: Sequence[Path], is_personal: bool) -> None:
        self._workspace, self._folders, self._is_personal = workspace, folders, is_personal
        self._settings_stamp = stamp(workspace.home.settings)
        self._reloading = threading.Lock()

    @property
    def workspace(self) -> Workspace:
        """Under the settings as they now stand, so that the service agrees with the commands."""
        with self._reloading:
            home = self._workspace.home
            if self._settings_stamp != (now := stamp(home.settings)):
                self._settings_stamp = now
                try:
                    fresh = Workspace(home, self._folders, reads_personal_logs=self._is_personal)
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
        """From file times alone: DuckDB leaves its files untouched unless something is written."""
        home = self._workspace.home
        files = (home.ledger, Path(f"{home.ledger}.wal"), home.settings)
        return hash(tuple(map(stamp, files)))

    def upload(self, name: str, content: IO[bytes]) -> dict[str, str]:
        with received(name, content) as found:
            return self.workspace.ingest(found)

    def limits(self) -> list[LimitUse]:
        return []

    def alerts(self) -> list[Notice]:
        return []

    def report_preview(self) -> str:
        return ""

    def next_report(self) -> datetime | None:
        return None


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever a file, or a folder's list of names, does."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
