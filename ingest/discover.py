"""Finding the files below the folders that we watch."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from tailspend.ledger.files import path_name

# Hidden files, editors' locks and backups, unfinished downloads, and Claude Code's tool output.
# The ledger is among them because merely closing it again would drop this process's lock on it.
SKIPPED = re.compile(
    r"\.|~\$|#.*#$|tool-results$|tailspend\.toml$"
    r"|.*(?:~|\.(?:crdownload|part|tmp|duckdb|duckdb\.wal))$"
)


class Source(NamedTuple):
    """A file or folder to read. With `suffixes`, a folder's other files are passed over."""

    path: Path
    suffixes: tuple[str, ...] = ("",)
    is_required: bool = False  # the user named it, and must hear if it is missing


class Found(NamedTuple):
    path: str
    root: str  # the folder in which it was found, or the file's own if it was named
    size: int
    stamp: int
    copy: bytes | None = None  # where the bytes are, if `path` is only a name for them

    @property
    def is_received(self) -> bool:
        """It was piped or uploaded, and has no place on this machine."""
        return not Path(self.path).is_absolute()


def discover(sources: Iterable[Source]) -> dict[str, Found]:
    """Every file of the sources, by path. Each folder is entered once, however links lead to it."""
    found: dict[str, Found] = {}
    entered: set[str] = set()
    for source in sources:
        path = source.path.resolve()
        if path.is_dir():
            found |= {file.path: file for file in _walk(str(path), source.suffixes, entered)}
        elif path.is_file() and path.suffix != ".duckdb":
            file = describe(str(path), str(path.parent), path.stat())
            found.setdefault(file.path, file)
        elif source.is_required and not path.exists():
            file = describe(str(path), str(path))
            found[file.path] = file
    return found


def describe(path: str, root: str, status: os.stat_result | None = None) -> Found:
    """A path without a status is out of reach. Reading it fails too, and reports why."""
    # The change time also moves when permissions are mended or a copy keeps the old file time.
    stamp = (status.st_mtime_ns + status.st_ctime_ns) % 2**63 if status else 0
    size = status.st_size if status else 0
    if path.isascii():
        return Found(path, root, size, stamp)
    return Found(path_name(path), path_name(root), size, stamp, copy=os.fsencode(path))


@contextmanager
def received(name: str, stream: IO[bytes]) -> Iterator[dict[str, Found]]:
    """Bytes that came without a path, such as from a pipe, as a file named by their content."""
    from hashlib import file_digest
    from shutil import copyfileobj
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="tailspend-") as scratch:
        with (copy := Path(scratch, "received")).open("w+b") as file:
            copyfileobj(stream, file)
            file.seek(0)
            path = f"{name}#{file_digest(file, 'sha256').hexdigest()[:12]}"
        yield {path: Found(path, path, copy.stat().st_size, 0, bytes(copy))}


def personal_sources() -> list[Source]:
    """This user's own Claude Code and Codex logs."""
    home = Path.home()
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or f"{home / '.claude'},{home / '.config/claude'}"
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    folders = [Path(folder.strip()).expanduser() / "projects" for folder in claude.split(",")]
    folders += [codex / "sessions", codex / "archived_sessions"]
    return [Source(folder, (".jsonl", ".jsonl.zst")) for folder in folders]


def _walk(root: str, suffixes: tuple[str, ...], entered: set[str]) -> Iterator[Found]:
    folders = [(root, root)]  # as reached, and with links resolved
    while folders:
        folder, real = folders.pop()
        if real in entered:
            continue
        entered.add(real)
        try:
            entries = list(os.scandir(folder))
        except FileNotFoundError:
            continue
        except OSError:
            yield describe(folder, root)
            continue
        for entry in entries:
            if SKIPPED.match(name := entry.name):
                continue
            with suppress(OSError):  # it has just gone, or is a link that leads nowhere
                if entry.is_dir():
                    target = os.path.realpath(entry) if entry.is_symlink() else real + os.sep + name
                    folders.append((entry.path, target))
                elif name.endswith(suffixes) and entry.is_file():
                    yield describe(entry.path, root, entry.stat())
