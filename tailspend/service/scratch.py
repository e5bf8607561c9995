"""The service's temporary files, which hold each upload while it is read."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from tailspend.home import Home


@contextmanager
def private_scratch(home: Home) -> Iterator[None]:
    """Keep temporary files in the home, and remove any that a killed service left there."""
    root = home.path / ".scratch"  # hidden, so that a watched home does not load it
    root.mkdir(mode=0o700, exist_ok=True)
    for left in root.iterdir():
        with suppress(Timeout, OSError), FileLock(left / "lock", timeout=0):
            shutil.rmtree(left)
    with (
        tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder,
        FileLock(f"{folder}/lock"),
    ):
        before, tempfile.tempdir = tempfile.tempdir, folder
        try:
            yield
        finally:
            tempfile.tempdir = before
