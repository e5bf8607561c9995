"""Keeping shared budgets true without a service: other spend reaches them through a load."""

import sys
from contextlib import suppress
from datetime import datetime

from tailspend.home import Home
from tailspend.ledger.records import to_ms
from tailspend.limits.store import meta, set_meta
from tailspend.limits.tally import Tally

FRESH_MS = 5 * 60_000
FIRST_WAIT_SECONDS = 5
# -P keeps the agent's own folder off the import path.
PROGRAM = [sys.executable, "-P", "-m", "tailspend"]


def catch_up(home: Home) -> None:
    """Load what is new in the watched folders, which also renews the state file."""
    from tailspend.workspace import Workspace  # the hook must not import DuckDB

    with Workspace(home).caught_up():
        pass


def catch_up_in_background(home: Home, tally: Tally, now: datetime) -> None:
    """Start a load if a budget is shared and none has run of late.

    Only a state file that has never had the ledger's totals is worth a short wait for them.
    """
    if not any(limit.is_shared for limit in tally.settings.limits):
        return
    last_ms = meta(tally.store, "caught_up_ms")
    if last_ms and abs(to_ms(now) - int(last_ms)) < FRESH_MS:
        return
    set_meta(tally.store, "caught_up_ms", str(to_ms(now)))
    from subprocess import DEVNULL, Popen, TimeoutExpired

    load = Popen(
        [*PROGRAM, "gate", "--catch-up", str(home.path)],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
    )
    if not last_ms:
        with suppress(TimeoutExpired):
            load.wait(FIRST_WAIT_SECONDS)
