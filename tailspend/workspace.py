"""A home, its settings and the folders that feed it: what every way in starts from."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from tailspend.analytics.files import refusals
from tailspend.analytics.refresh import refresh
from tailspend.home import Home
from tailspend.ingest.discover import Found, Source, discover, personal_sources
from tailspend.ingest.load import Observer, load
from tailspend.ledger.seen import readmit
from tailspend.ledger.store import Db, Ledger
from tailspend.settings import Settings, read_settings


class Workspace:
    def __init__(
        self,
        home: Home,
        folders: Sequence[Path] = (),
        *,
        settings: Settings | None = None,
    ) -> None:
        home.create()
        self.home, self.ledger = home, Ledger(home.ledger)
        self.settings = settings or read_settings(home.settings)
        named = [*folders, *(home.path / Path(one).expanduser() for one in self.settings.folders)]
        self.sources = [Source(folder, is_required=True) for folder in named]
        self.sources += [Source(home.inbox), Source(home.telemetry)]
        if not (named or home.shared.exists()):
            self.sources += personal_sources()

    @contextmanager
    def open(self) -> Iterator[Db]:
        """The ledger as it stands, ready for reports."""
        with self.ledger.open() as db:
            refresh(db, self.settings.rules)
            yield db

    @contextmanager
    def loaded(self, found: dict[str, Found], observer: Observer | None = None) -> Iterator[Db]:
        """The ledger, once these files are in it."""
        options = self.settings.read_options
        with (
            load(self.ledger, found, options, observer or Observer(), self._prepare),
            self.open() as db,
        ):
            if self.settings.limits:
                from tailspend.limits.state import publish  # only limits pay for this import

                publish(db, self.home, self.settings, datetime.now(UTC))
            yield db

    @contextmanager
    def caught_up(self, observer: Observer | None = None) -> Iterator[Db]:
        """The ledger, once everything in the watched folders is in it."""
        with self.loaded(discover(self.sources), observer) as db:
            yield db

    def find(self, paths: Sequence[Path]) -> dict[str, Found]:
        """The files at these paths. One within a watched folder keeps the job that gives it."""
        roots = [str(source.path.resolve()) for source in self.sources]
        found = discover(map(Source, paths))
        for path, file in found.items():
            if root := next((root for root in roots if path.startswith(root + os.sep)), None):
                found[path] = file._replace(root=root)
        return found

    def ingest(
        self, found: dict[str, Found], named: Sequence[Path] = (), observer: Observer | None = None
    ) -> dict[str, str]:
        """Load files that the user asked for, even if forgotten. Returns why any was refused."""
        if self.home.ledger.exists():
            received = [file.path for file in found.values() if file.is_received]
            with self.ledger.open() as db:
                readmit(db, [*map(str, named), *received])
        with self.loaded(found, observer) as db:
            return refusals(db, found)

    def _prepare(self) -> None:
        """Get slow start-up work done while other processes parse."""
        import_module("tailspend.ledger.prices")
        with self.open():
            pass


@contextmanager
def throwaway(folders: Sequence[Path], settings: Settings) -> Iterator[Workspace]:
    """A workspace for just these files or folders, which leaves nothing behind."""
    from tempfile import TemporaryDirectory

    own = replace(settings, folders=[])
    with TemporaryDirectory(prefix="tailspend-") as scratch:
        yield Workspace(Home(Path(scratch).resolve()), folders, settings=own)
