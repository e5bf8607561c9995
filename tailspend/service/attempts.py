"""Background work that no failure ends."""

import logging
from collections.abc import Callable

from tailspend.ledger.errors import TailspendError

log = logging.getLogger("tailspend")


class Attempts:
    """Runs a task again and again. A failure that repeats is logged once."""

    def __init__(self, name: str, task: Callable[[], None]) -> None:
        self._name, self._task = name, task
        self.failure: str | None = None  # of the latest attempt

    def __call__(self) -> None:
        try:
            self._task()
        except Exception as error:
            if self.failure != repr(error):
                is_bug = not isinstance(error, TailspendError | OSError)
                log.error(
                    "%s failed, and will be tried again: %s", self._name, error, exc_info=is_bug
                )
            self.failure = repr(error)
        else:
            self.failure = None
