"""What a file's path says about the records in it: a job's name and a time."""

import re
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import PurePath

from tailspend.ledger.records import to_ms

DATE = re.compile(
    r"(?<!\d)(?<![\da-f]{3})(20\d\d)([-_./\\]?)([01]\d)\2([0-3]\d)"
    r"(?:[-_T /\\]?(?!20\d\d[-_./\\]?[01]\d[-_./\\]?[0-3]\d)"  # a second date is no time of day
    r"([0-2]\d)[-_.:h]?([0-5]\d)(?:[-_.:]?([0-5]\d))?)?(Z?)(?![\da-f])"
)
DATE_FOLDER = re.compile(r"[\d\-_.:TZW ]+")


def job_of(path: str, root: str) -> str | None:
    """The folder that holds the file within the watched one, date folders aside."""
    folders = PurePath(path.removeprefix(root)).parent.parts if path.startswith(root) else ()
    names = [name for name in folders if name.strip("/\\") and not DATE_FOLDER.fullmatch(name)]
    return names[-1] if names else None


def time_in(path: str, zone: tzinfo) -> int | None:
    """The last date in a path. Without a time of day it is noon, the same day in most zones."""
    for year, _, month, day, hour, minute, second, utc in reversed(DATE.findall(path)):
        clock = f"{hour or 12}:{minute or '00'}:{second or '00'}{utc}"
        with suppress(ValueError):
            return to_ms(datetime.fromisoformat(f"{year}-{month}-{day}T{clock}"), zone)
    return None
