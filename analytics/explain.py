"""One session in depth: where its money went, why, and what would have changed that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import median_low

import msgspec

from tailspend.analytics import causes, words
from tailspend.analytics.diagnosis import Causes, Subagent, findings
from tailspend.analytics.engine import sql
from tailspend.analytics.findings import REPLAY_CAVEAT, Finding, Remedy, Target
from tailspend.analytics.price_book import PriceBook
from tailspend.analytics.remedies import plan
from tailspend.analytics.replay import Policy, link_starts
from tailspend.analytics.rules import Rules, Thresholds
from tailspend.analytics.scope import Basis, Scope
from tailspend.analytics.sessions import Session, rereads, sessions, spent
from tailspend.analytics.threads import TELLING_CALLS, MissCause, Thread, load_threads, main_threads
from tailspend.analytics.usage import share
from tailspend.analytics.what_if import Bench, Curve, WhatIf, cap_curve, passes_for, single_changes
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import from_ms, to_ms
from tailspend.ledger.store import Db

NO_CHANGE = Policy()
COARSE = (
    "This session's log does not follow its history call by call, so it cannot be replayed. Its "
    "transcript would allow that. Look in ~/.claude/projects, or for Codex in ~/.codex/sessions."
)


class UnknownSession(TailspendError):
    """No session, or more than one, has an id that starts so."""


@dataclass(frozen=True, slots=True)
class CallPoint:
    """One call, for a chart. Its three input buckets add up to its context."""

    thread_id: str  # empty for the main thread of a transcript
    is_subagent: bool
    step: int
    at: datetime
    context_tokens: int
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    cost_usd: float
    cumulative_usd: float
    miss_cause: MissCause | None
    is_reset: bool
    is_idle: bool


@dataclass(frozen=True, kw_only=True)
class Replays:
    remedies: list[Remedy]  # none for a healthy session
    saving_usd: float  # of the remedies, replayed together
    what_ifs: list[WhatIf]  # one change each, losses included
    chosen: WhatIf | None  # the policy that was asked for
    curve: Curve | None


@dataclass(frozen=True, kw_only=True)
class Explanation(Replays, Causes):
    session_id: str
    headline: str
    session: Session
    findings: list[Finding]
    series: list[CallPoint]  # every call, in order of time
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class _OneSession(Scope):
    session_id: str

    def chosen(self, basis: Basis, at: str = "slot_ms") -> str:
        return "session_id = $session" if basis == "logged" else "false"

    @property
    def params(self) -> dict[str, object]:
        return {"session": self.session_id}


def explain(
    db: Db, prefix: str, rules: Rules, now: datetime, policy: Policy = NO_CHANGE
) -> Explanation:
    """The whole life of the session whose id starts with `prefix`.

    `policy` is replayed as `chosen`, and all of it but its cap also underlies the curve.
    """
    session_id, limits, book = find_session(db, prefix), rules.thresholds, PriceBook(db)
    report = sessions(db, _OneSession(session_id=session_id, basis="logged"))
    session = report.sessions[0]
    loaded = load_threads(db, book, "session_id = $session", with_tools=True, session=session_id)
    threads = [thread for thread in loaded if thread.is_history]
    link_starts(threads)
    found = _causes(db, session, loaded, to_ms(now), limits)

    if policy.note_tokens is None:
        policy = replace(policy, note_tokens=limits.note_tokens)
    return Explanation(
        **vars(found),
        **vars(_replays(book, session, threads, policy, rules)),
        session_id=session_id,
        headline=f"Session {words.short_id(session_id)} {spent(session)}.{rereads(session)}",
        session=session,
        findings=findings(found, session.cost_usd or 0, limits.min_cause_share),
        series=_series(loaded),
        notes=[*_replay_notes(session, threads, policy), *report.notes],
    )


def _replays(
    book: PriceBook, session: Session, threads: list[Thread], policy: Policy, rules: Rules
) -> Replays:
    if not any(thread.model for thread in threads):
        return Replays(remedies=[], saving_usd=0.0, what_ifs=[], chosen=None, curve=None)
    limits = msgspec.structs.replace(rules.thresholds, note_tokens=policy.note_tokens)
    at_ms = to_ms(session.ended_at)
    cheaper = book.cheaper_than(session.model, at_ms)
    passes = passes_for(sum(len(thread.calls) for thread in threads), limits)
    tariffs = {name: book.named(name, rules, at_ms) for name in (policy.model, cheaper) if name}
    bench, base = (
        Bench(threads, session.cost_usd or 0, tariffs),
        Policy(note_tokens=policy.note_tokens),
    )
    advice = plan(threads, session_target(session.session_id, session.place), limits, passes)
    return Replays(
        remedies=advice.remedies,
        saving_usd=advice.saving_usd,
        what_ifs=single_changes(bench, base, cheaper),
        chosen=bench.what_if(policy) if policy != base else None,
        curve=cap_curve(bench, policy, passes),
    )


def session_target(session_id: str, place: str) -> Target:
    label = f"{place} ({words.short_id(session_id)})" if place else words.short_id(session_id)
    return Target(kind="session", name=session_id, label=label, session_id=session_id)


def find_session(db: Db, prefix: str) -> str:
    """A whole id wins over the longer ones that it begins, and any id over a place's name."""
    query = """
        select distinct session_id from totals
        where basis = 'logged' and starts_with(lower(session_id), lower($prefix))
        order by session_id <> $prefix, session_id limit 6
    """
    ids = [str(row["session_id"]) for row in db.rows(query, prefix=prefix.strip())]
    if len(ids) == 1 or prefix.strip() in ids:
        return ids[0]
    if ids:
        listed = ", ".join(ids[:5]) + (" and more" if ids[5:] else "")
        raise UnknownSession(f'Several sessions start with "{prefix}": {listed}. Give more of it.')
    if dearest := db.value(sql("dearest_session"), place=prefix.strip()):
        return str(dearest)
    raise UnknownSession(
        f'No logged session starts with "{prefix}". `tailspend sessions` lists them.'
    )


def _causes(
    db: Db, session: Session, threads: list[Thread], now_ms: int, limits: Thresholds
) -> Causes:
    histories = [one for one in threads if one.is_history and len(one.calls) >= TELLING_CALLS]
    main = max(main_threads(histories), key=lambda one: len(one.calls), default=None)
    started_ms = to_ms(session.started_at)
    errors = db.run(sql("session_errors"), session=session.session_id, started_ms=started_ms)
    subagents = [_subagent(thread, session) for thread in threads if thread.is_subagent]
    uncached = [call for thread in histories if thread.never_cached for call in thread.calls]
    return Causes(
        storms=causes.storms(threads, errors.fetchall(), limits.storm_errors),
        fixed_context=causes.fixed_context(main) if main else None,
        growth=causes.growth(main) if main else None,
        outlook=causes.outlook(threads, main, session.reread_tokens, now_ms, limits)
        if main
        else None,
        schedule=causes.schedule(threads),
        misses=causes.misses(threads),
        uncached_usd=sum(call.prefix_usd(call.carried) for call in uncached),
        tools=causes.tool_carries(threads),
        subagents=sorted(subagents, key=lambda subagent: -subagent.cost_usd),
        subagent_share=share(sum(one.cost_usd for one in subagents), session.cost_usd),
        loops=causes.loops(threads, limits.loop_repeats),
    )


def _subagent(thread: Thread, session: Session) -> Subagent:
    started_at, part = from_ms(thread.calls[0].at_ms), share(thread.cost_usd, session.cost_usd)
    return Subagent(
        thread.thread_id, thread.model, started_at, len(thread.calls), thread.cost_usd, part
    )


def _series(threads: list[Thread]) -> list[CallPoint]:
    points, total = [], 0.0
    pairs = [(thread, call) for thread in threads for call in thread.calls]
    for thread, call in sorted(pairs, key=lambda pair: pair[1].at_ms):
        total = round(total + call.cost_usd, 12)
        place = (thread.thread_id, thread.is_subagent, call.step, from_ms(call.at_ms))
        tokens = (call.context, call.raw, call.write, call.read, call.output)
        marks = (call.miss_cause, call.starts_afresh and call.step > 1, call.is_idle)
        points.append(CallPoint(*place, *tokens, call.cost_usd, total, *marks))
    return points


def _replay_notes(session: Session, threads: list[Thread], policy: Policy) -> Iterator[str]:
    if not threads:
        yield COARSE
    if not any(thread.model for thread in threads):
        return
    yield REPLAY_CAVEAT
    if (rest := (session.cost_usd or 0) - sum(thread.cost_usd for thread in threads)) >= 0.005:
        yield f"{words.usd(rest)} is not logged call by call, so every replay keeps it."
    kept = [s[0].context - t.fixed_tokens for t in main_threads(threads) for s in t.stretches[1:]]
    if kept and (usual := round(median_low(kept), -3)) > 2 * (policy.note_tokens or 0):
        yield (
            f"A restart here carries a note of {words.tokens(policy.note_tokens or 0)} tokens, but "
            f"this session's own compactions kept {words.tokens(usual)}. A larger note saves less."
        )
