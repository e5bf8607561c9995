"""Holding a wrapped run to the limits, from its stream and its transcripts."""

from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.ingest.formats.claude_result import ClaudeResults
from tailspend.ledger.records import MAIN_THREAD, to_ms
from tailspend.limits import guarded
from tailspend.limits.catch_up import catch_up_in_background
from tailspend.limits.client import Client, Message, as_line, dated, transcript_of
from tailspend.limits.gauge import Standing
from tailspend.limits.run_log import RunLog
from tailspend.limits.stops import Stopped, forget_errors, record_stop, stop_since
from tailspend.limits.store import writing
from tailspend.limits.tally import Tally
from tailspend.limits.transcripts import count_transcripts, read_records, start_of
from tailspend.limits.verdict import Asker, Verdict, judge, ways_on


class Watch:
    """The stream shows a call at once, but only a transcript has its output and every subagent."""

    def __init__(self, home: Home, tally: Tally, log: RunLog) -> None:
        self.home, self.tally, self.job, self.started_ms = home, tally, log.job, to_ms(log.started)
        self.stop: str | None = None
        self._stream = start_of(log.path, ClaudeResults.name)
        self._session_id: str | None = None
        self._transcript: Path | None = None
        self._subagents: set[str] = set()
        self._unjudged_call: str | None = None  # the main thread's, if no check has followed it
        self._has_started = self._has_cut_task = False

    def before_start(self, client: Client) -> Verdict:
        model_id = client.model_id
        asker = Asker(
            job=self.job,
            project=str(Path.cwd()),
            user=guarded.local_user(),
            model=self.tally.prices.model(model_id) if model_id else None,
            run_started_ms=self.started_ms,
        )
        if session_id := client.resumed_session():
            if transcript := transcript_of(session_id):
                count_transcripts(self.tally, session_id, transcript)
            project = self.tally.labels(session_id)[0]
            asker = replace(asker, session=session_id, project=project or asker.project)
        verdict = self._judge(asker)
        self._has_started = True
        return verdict

    def see(self, messages: list[Message]) -> None:
        """Count a line's messages, and judge the run if another call is about to follow.

        A run is not judged on its answer, which may be its last, nor as it starts a tool.
        """
        if not messages:
            self._check_subagents()
        for message in messages:
            if message["session_id"] not in ("", self._session_id):
                self._enter(message["session_id"], message.get("cwd"))
            if message["type"] == "assistant":
                self._add_call(dated(message))
            else:
                self._check_before_call(message)

    def finish(self, reached: Standing | None) -> None:
        """`reached` is the budget at which the client has stopped by itself, if it has."""
        self._count()
        if self._session_id:
            self.stop = self.stop or stop_since(self.tally.store, self._session_id, self.started_ms)
            forget_errors(self.tally.store, self._session_id)
        if self._has_cut_task:  # at its budget the client ends these, and still reports success
            self._check(MAIN_THREAD)
        if reached and not self.stop:
            left = words.usd(reached.max - reached.used)
            reason = f"{reached.label}: the run spent the {left} that was left. {ways_on(reached)}"
            self._record(reached.id, reason, self._session_id)

    def _enter(self, session_id: str, cwd: str | None) -> None:
        self._count()
        self._session_id, self._transcript = session_id, None
        self._count()
        with writing(self.tally.store):
            self.tally.adopt(session_id, cwd or str(Path.cwd()), self.job, guarded.local_user())
            guarded.start_run(self.tally, session_id, self.started_ms)

    def _add_call(self, message: Message) -> None:
        records = read_records(BytesIO(as_line(message)), self._stream)
        self.tally.prices.look_up(records)
        with writing(self.tally.store):
            self.tally.add(records)
        if _thread(message) == MAIN_THREAD and isinstance(call := message.get("message"), dict):
            if self._unjudged_call not in (None, call.get("id")):  # nothing announced this one
                self._check(MAIN_THREAD)
            self._unjudged_call = call.get("id")

    def _count(self) -> set[str]:
        if not self._session_id:
            return set()
        self._transcript = self._transcript or transcript_of(self._session_id)
        if not self._transcript:
            return set()
        return count_transcripts(self.tally, self._session_id, self._transcript)

    def _check_before_call(self, message: Message) -> None:
        thread_id, subtype = _thread(message), message.get("subtype")
        self._has_cut_task |= subtype == "task_notification" and message.get("status") == "stopped"
        if subtype == "task_started" and message.get("task_type") == "local_agent":
            self._subagents.add(str(message.get("task_id")))
        elif message["type"] != "user" and subtype not in ("init", "api_retry"):
            return
        if thread_id == MAIN_THREAD:
            self._unjudged_call = None
        self._check_subagents()
        model_id = message.get("model") if subtype == "init" else None
        self._check(thread_id, model_id, retries=message.get("attempt") or 0)

    def _check_subagents(self) -> None:
        """Some may be at work that the stream leaves out."""
        for thread_id in self._count() - {MAIN_THREAD}:
            self._check(thread_id)

    def _check(self, thread_id: str, model_id: str | None = None, retries: int = 0) -> None:
        if self._session_id and not self.stop:
            catch_up_in_background(self.home, self.tally, datetime.now(UTC))
            asker = guarded.asker_in(self.tally, self._session_id, thread_id, self.job, model_id)
            self._judge(replace(asker, spawns=len(self._subagents), retries=retries))

    def _judge(self, asker: Asker) -> Verdict:
        verdict = judge(self.tally, asker, datetime.now(UTC))
        if verdict.cause and verdict.reason:
            self._record(verdict.cause, verdict.reason, asker.session)
        return verdict

    def _record(self, cause: str, reason: str, session_id: str | None) -> None:
        who = Stopped(session_id, self.job, self._has_started)
        self.stop = record_stop(self.tally.store, cause, reason, datetime.now(UTC), who)


def _thread(message: Message) -> str:
    return message.get("agent_id") or message.get("parent_tool_use_id") or MAIN_THREAD
