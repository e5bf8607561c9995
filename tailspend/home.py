"""The folder that holds the ledger, the settings and the inbox."""

import os
from dataclasses import dataclass
from pathlib import Path

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        if named := os.environ.get("TAILSPEND_HOME"):
            return cls(Path(named).expanduser().resolve())
        from platformdirs import user_data_path

        return cls(user_data_path("tailspend", appauthor=False).resolve())

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.duckdb"

    @property
    def settings(self) -> Path:
        return self.path / "tailspend.toml"

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

    @property
    def telemetry(self) -> Path:
        return self.path / "telemetry"

    @property
    def answers(self) -> Path:
        return self.path / "answers"

    @property
    def shared(self) -> Path:
        """While this file exists, nobody's own logs are read into this home unasked."""
        return self.path / ".shared"

    def ledger_stamp(self) -> tuple[Stamp, Stamp]:
        """DuckDB leaves its files untouched unless something is written."""
        return stamp(self.ledger), stamp(Path(f"{self.ledger}.wal"))

    def own_log(self, folder: Path, name: str) -> Path:
        """The file in which tailspend itself now logs under this name, such as a day's."""
        starts = self._log_starts.stat().st_size if self._log_starts.exists() else 0
        return folder / (f"{name}.{starts}.jsonl" if starts else f"{name}.jsonl")

    def start_new_logs(self) -> None:
        """A forgotten file stays out of the ledger, so what comes later must go in another."""
        with self._log_starts.open("ab") as file:
            file.write(b"\n")

    @property
    def _log_starts(self) -> Path:
        """It has a byte for each new start, so that no reader can see half a number."""
        return self.path / ".log-starts"

    def create(self) -> None:
        """Make the folders, private to the user."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.inbox.mkdir(mode=0o700, exist_ok=True)


def stamp(path: Path) -> Stamp:
    """Changes whenever a file, or a folder's list of names, does."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
