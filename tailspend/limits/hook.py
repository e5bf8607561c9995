"""The Claude Code hook: one event in, and one answer out.

A hook that fails lets the run go on, so every failure here is turned into a stop.
"""

import json
import os
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tailspend.home import Home
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import MAIN_THREAD, to_ms
from tailspend.limits import guarded
from tailspend.limits.catch_up import catch_up_in_background
from tailspend.limits.stops import Stopped, record_fault, record_stop, stop_since
from tailspend.limits.store import writing
from tailspend.limits.tally import Tally, open_tally
from tailspend.limits.transcripts import count_transcripts
from tailspend.limits.verdict import Asker, Verdict, judge

Answer = dict[str, Any]

SUBAGENT_TOOLS = ("Agent", "Task")
STOPPING_EVENTS = ("UserPromptSubmit", "PreToolUse", "PostToolBatch")
COUNTING_EVENTS = ("Stop", "SessionEnd")
NO_TRANSCRIPT = (
    "It keeps no transcript, so its spend cannot be counted. To go on, leave out "
    "--no-session-persistence, or start it with `tailspend run`."
)


class Event(Struct):
    session_id: str
    transcript_path: str
    hook_event_name: str
    cwd: str | None = None
    agent_id: str | None = None
    model: Any = None
    tool_name: str | None = None
    prompt: str = ""
    stop_hook_active: bool = False

    @property
    def transcript(self) -> Path:
        return Path(self.transcript_path).expanduser().absolute()

    @property
    def starts_run(self) -> bool:
        """The news that a background task has ended comes as a prompt too."""
        is_news = self.prompt.startswith("<task-notification>")
        return self.hook_event_name == "UserPromptSubmit" and not is_news

    @property
    def starts_subagent(self) -> bool:
        return self.hook_event_name == "PreToolUse" and self.tool_name in SUBAGENT_TOOLS

    @property
    def leads_to_call(self) -> bool:
        """At the end of a turn that is so only if another hook keeps sending the agent back."""
        return self.stop_hook_active or self.hook_event_name in (*STOPPING_EVENTS, "PostToolUse")


def answer(home: Home, given: bytes, now: datetime) -> Answer:
    """What the hook prints. It is empty if there is nothing to say."""
    event, job = _event(given), os.environ.get(guarded.JOB_VARIABLE) or None
    try:
        settings = guarded.limit_settings(home)
        if not settings.limits:
            return {}
        if not event:
            raise TailspendError("the input of `tailspend gate` is not a Claude Code hook event")
        with open_tally(home, settings, keeps_zone=True) as tally:
            catch_up_in_background(home, tally, now)
            return _answer(home, tally, event, job, now)
    except Exception as error:
        if event and not event.leads_to_call:
            return {}
        who = Stopped(event.session_id if event else None, job)
        return _stop(event, record_fault(home, guarded.cannot_check(error), now, who))


def _event(given: bytes) -> Event | None:
    try:
        # Unlike msgspec, the standard library takes the broken surrogates that tool output has.
        return msgspec.convert(json.loads(given.decode(errors="replace")), Event)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None


def _answer(home: Home, tally: Tally, event: Event, job: str | None, now: datetime) -> Answer:
    count_transcripts(tally, event.session_id, event.transcript)
    with writing(tally.store):  # so that subagents which start at once take their places in turn
        asker = _join(tally, event, job, now)
        if not event.leads_to_call:
            return {}
        verdict = judge(tally, asker, now)
        if text := _why_stop(tally, event, asker, verdict, now):
            return _stop(event, guarded.shown_here(home, text))
        if event.starts_subagent:
            _count(tally, event, "run_spawns", 1)
    if event.starts_run and verdict.warnings:
        return {"systemMessage": f"tailspend: {' '.join(verdict.warnings)}"}
    return {}


def _join(tally: Tally, event: Event, job: str | None, now: datetime) -> Asker:
    """Bring the session's labels and its run up to date."""
    session_id, thread_id = event.session_id, event.agent_id or MAIN_THREAD
    tally.adopt(session_id, event.cwd, job, guarded.local_user())
    if wrapped_ms := os.environ.get(guarded.RUN_VARIABLE):
        guarded.start_run(tally, session_id, int(wrapped_ms))
    elif event.starts_run:
        guarded.start_run(tally, session_id, to_ms(now))
    model_id = event.model if isinstance(event.model, str) else None
    asker = guarded.asker_in(tally, session_id, thread_id, job, model_id)
    if asker.run_started_ms is None:  # the limits were set in the middle of a run
        guarded.start_run(tally, session_id, to_ms(now))
        asker = replace(asker, run_started_ms=to_ms(now))
    if event.starts_subagent:
        return replace(asker, spawns=_count(tally, event, "run_spawns", 0) + 1)
    return asker


def _why_stop(
    tally: Tally, event: Event, asker: Asker, verdict: Verdict, now: datetime
) -> str | None:
    store, session_id = tally.store, event.session_id
    who = Stopped(session_id, asker.job)
    if verdict.cause and verdict.reason:
        return record_stop(store, verdict.cause, verdict.reason, now, who)
    # A transcript may be a moment late, but not two calls.
    if verdict.limits and _is_blind(event) and _count(tally, event, "run_blind_batches", 1) > 1:
        cause = f"blind:{tally.day(to_ms(now))}"
        return record_stop(store, cause, NO_TRANSCRIPT, now, who)
    # A stop ends only the thread that hears it, so the rest of the run must hear it too.
    return None if event.starts_run else stop_since(store, session_id, asker.run_started_ms or 0)


def _is_blind(event: Event) -> bool:
    is_batch = event.hook_event_name == "PostToolBatch"
    return is_batch and guarded.RUN_VARIABLE not in os.environ and not event.transcript.exists()


def _count(tally: Tally, event: Event, column: str, more: int) -> int:
    """Add to one of the run's counters, and return it."""
    run, where = tally.store.execute, "where session_id = ?"
    run(f"update sessions set {column} = {column} + {more} {where}", [event.session_id])
    return int(run(f"select {column} from sessions {where}", [event.session_id]).fetchone()[0])


def _stop(event: Event | None, text: str) -> Answer:
    reason = f"tailspend: {text}"
    stop: Answer = {"continue": False, "stopReason": reason}
    if event and event.hook_event_name == "PreToolUse":  # or the tool would still run
        stop["hookSpecificOutput"] = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
    return stop
