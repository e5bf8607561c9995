"""Keeping the report's schedule and the alerts going, under the settings as they now stand."""

import threading
from datetime import UTC, datetime

from tailspend.notify.schedule import Notifier
from tailspend.service.attempts import Attempts
from tailspend.service.backend import Service

TICK_SECONDS = 2


class Clock:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._notifier = Notifier(service.workspace, sends=not service.is_demo)

    def run(self, stop: threading.Event) -> None:
        attempt = Attempts("Reporting", self._tick)
        attempt()
        while not stop.wait(TICK_SECONDS):
            attempt()

    def _tick(self) -> None:
        if (workspace := self._service.workspace) is not self._notifier.workspace:
            self._notifier = Notifier(workspace, sends=not self._service.is_demo)
        self._notifier.tick(datetime.now(UTC))
