"""One run of a job: refused, or watched to its end and recorded."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from sqlite3 import DatabaseError
from typing import BinaryIO

from filelock import FileLock, Timeout

from tailspend.home import Home
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import to_ms
from tailspend.limits import guarded
from tailspend.limits.catch_up import catch_up
from tailspend.limits.child import Child, passing_signals
from tailspend.limits.client import Client, messages_in
from tailspend.limits.gauge import Standing
from tailspend.limits.run_log import RunLog, file_name
from tailspend.limits.stops import Stopped, record_fault
from tailspend.limits.store import made_folder
from tailspend.limits.tally import open_tally
from tailspend.limits.watch import Watch

STOPPED, CANNOT_RUN, NOT_FOUND = 3, 126, 127
STILL_RUNNING = "Its last run is still going. To go on, wait for that one or end it."
NOT_CLAUDE = (
    "This is not a `claude -p` command, so it is given no budget of its own. "
    "Install `tailspend gate` to hold the sessions that it starts."
)


class Wrapper:
    def __init__(
        self,
        home: Home,
        job: str,
        command: Sequence[str],
        output: BinaryIO,
        warn: Callable[[str], None],
    ) -> None:
        self.home, self.job, self.client = home, job, Client(command)
        self.output, self.warn = output, warn
        self.log = RunLog(home, job, datetime.now(UTC))
        self.watch: Watch | None = None
        self.left_usd: float | None = None
        self.tightest: Standing | None = None

    def run(self) -> int:
        """Returns the exit status."""
        with ExitStack() as held:
            try:
                lock = made_folder(self.home) / f"{file_name(self.job)}.lock"
                held.enter_context(FileLock(lock, blocking=False))
                self._admit(held)
            except Timeout:
                return self._refuse(STILL_RUNNING)
            except (TailspendError, OSError) as error:
                return self._refuse(guarded.cannot_check(error))
            if self.watch and self.watch.stop:
                return self._stopped(self.watch.stop)
            status = self._start()
            self._settle()
        return self._stopped(self.watch.stop) if self.watch and self.watch.stop else status

    def _admit(self, held: ExitStack) -> None:
        settings = guarded.limit_settings(self.home)
        if not settings.limits:
            return
        catch_up(self.home)
        tally = held.enter_context(open_tally(self.home, settings))
        self.watch = Watch(self.home, tally, self.log)
        verdict = self.watch.before_start(self.client)
        for warning in verdict.warnings + [NOT_CLAUDE] * (not self.client.is_claude):
            self.warn(warning)
        if self.client.is_held_to(verdict.left_usd):
            dollars = (one for one in verdict.limits if one.measure == "usd")
            self.left_usd = verdict.left_usd
            self.tightest = min(dollars, key=lambda one: one.max - one.used)

    def _start(self) -> int:
        variables = {
            guarded.JOB_VARIABLE: self.job,
            guarded.RUN_VARIABLE: str(to_ms(self.log.started)),
        }
        try:
            child = Child(self.client.arguments(self.left_usd), variables)
        except OSError as error:
            status = NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN
            remedy = " Check PATH, or give its whole path." if status == NOT_FOUND else ""
            self.warn(f"{self.client.command[0]}: {error.strerror}.{remedy}")
            self.log.close(status)
            return status
        with passing_signals(child):
            try:
                for line in child.lines():
                    self._take(line, child)
            finally:  # whatever goes wrong here, the agent must not go on unwatched
                status = child.finish()
                self.log.close(status)
        self._print(self.client.last_output())
        return status

    def _take(self, line: bytes, child: Child) -> None:
        messages = messages_in(line)
        # Any other JSON is a script's own, and may hold anything.
        of_sessions = [one for one in messages if isinstance(one.get("session_id"), str)]
        if watch := self.watch:
            try:
                watch.see(of_sessions)
            except (TailspendError, OSError, DatabaseError) as error:
                watch.stop = watch.stop or self._record_fault(guarded.cannot_check(error))
            if watch.stop:
                self.log.is_stopped = True
                child.end()
        for message in of_sessions:
            self.log.add(message)
        self._print(self.client.output(line, messages))

    def _settle(self) -> None:
        """Let other runs see all that this one has spent."""
        if not self.watch:
            return
        outcome = (self.log.last_result or {}).get("subtype")
        try:
            self.watch.finish(self.tightest if outcome == "error_max_budget_usd" else None)
            catch_up(self.home)
        except (TailspendError, OSError, DatabaseError) as error:
            self.warn(f"The run is recorded, but not yet counted: {error}")

    def _print(self, data: bytes) -> None:
        if data:
            self.output.write(data)
            self.output.flush()

    def _record_fault(self, reason: str, has_started: bool = True) -> str:
        who = Stopped(None, self.job, has_started)
        return record_fault(self.home, reason, datetime.now(UTC), who)

    def _refuse(self, reason: str) -> int:
        return self._stopped(self._record_fault(reason, has_started=False))

    def _stopped(self, text: str) -> int:
        self.warn(guarded.shown_here(self.home, text))
        return STOPPED
