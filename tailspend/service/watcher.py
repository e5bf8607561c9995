"""Loading files as they change.

Events make it prompt, but some mounts deliver none. So it also glances at the likeliest places
every second, and walks all the folders as often as a small share of a core allows.
"""

import heapq
import threading
import time
from contextlib import suppress
from pathlib import Path

from tailspend.home import Stamp, stamp
from tailspend.ingest.discover import Found, discover
from tailspend.service.attempts import Attempts
from tailspend.service.backend import Service
from tailspend.terminal.progress import Progress

GLANCE_SECONDS = 1.0
GLANCED_FILES = 16
WALK_CORE_SHARE = 0.003
REST_SECONDS = 0.2  # between loads, in which other processes get the ledger


class Watcher:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.attempt = Attempts("Loading", self.catch_up)
        self._event = threading.Event()
        self._loaded: tuple[dict[str, Found], int] | None = None
        self._likely: dict[Path, Stamp] = {}
        self._walk_at = 0.0

    def catch_up(self) -> None:
        """Walk the folders, and load what has changed."""
        workspace, started = self.service.workspace, time.thread_time()
        stamps = {path: stamp(path) for path in self._likely}
        found = discover(workspace.sources)
        latest = heapq.nlargest(GLANCED_FILES, found.values(), key=lambda file: file.stamp)
        likely = {place for file in latest for place in (Path(file.path), Path(file.path).parent)}
        likely |= {workspace.home.settings, *(source.path for source in workspace.sources)}
        # A place that is new here has no stamp from before the walk, so it causes one more.
        self._likely = {path: stamps.get(path, ()) for path in likely}
        is_loaded = self._loaded == (found, self.service.revision())
        self._walk_at = time.monotonic() + (time.thread_time() - started) / WALK_CORE_SHARE
        if not is_loaded:
            with workspace.loaded(found, Progress()):
                pass
            self._loaded = found, self.service.revision()

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(REST_SECONDS):
            has_event = self._event.wait(GLANCE_SECONDS - REST_SECONDS)
            self._event.clear()
            is_due = self.attempt.failure or time.monotonic() >= self._walk_at
            if has_event or is_due or self._has_moved():
                self.attempt()

    def listen(self, stop: threading.Event) -> None:
        """Pass on the system's events, where it has any to give."""
        from watchfiles import watch

        paths = [source.path for source in self.service.workspace.sources if source.path.exists()]
        with suppress(OSError, RuntimeError):  # such as too many folders; polling covers them
            for _ in watch(
                *paths,
                watch_filter=None,
                debounce=300,
                step=100,
                stop_event=stop,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                self._event.set()

    def _has_moved(self) -> bool:
        return any(stamp(path) != before for path, before in self._likely.items())
