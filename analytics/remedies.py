"""Choosing the changes that are worth making to some threads, and pricing them together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from tailspend.analytics import causes, levers, words
from tailspend.analytics.findings import Plan, Remedy, RemedyKind, Target
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Policy, replay, replay_all
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.threads import TELLING_CALLS, Call, Thread, main_threads, usual_source
from tailspend.analytics.what_if import caps_to_try, effect, label

NOISE_USD = 1e-6
LIFETIME_KINDS: dict[tuple[bool, bool], RemedyKind] = {
    (False, False): "short_cache",
    (False, True): "long_cache",
    (True, False): "subagent_short_cache",
    (True, True): "subagent_long_cache",
}


@dataclass(frozen=True)
class Idea:
    """A change with evidence for it, not yet priced."""

    kind: RemedyKind
    settings: dict[str, Any]  # the fields of a Policy
    title: str
    evidence: str
    change: str


def is_worthwhile(saving_usd: float, cost_usd: float, limits: Thresholds) -> bool:
    return saving_usd >= max(limits.min_saving_usd, limits.min_saving_share * cost_usd, NOISE_USD)


def plan(
    threads: list[Thread], target: Target, limits: Thresholds, passes: int, is_whole: bool = True
) -> Plan:
    """A change is priced over all the threads, so that its losses count against its gains.

    Another cache lifetime can lose money in any session, so it needs the whole target's threads.
    """
    cost = sum(thread.cost_usd for thread in threads)
    if not is_worthwhile(cost, cost, limits):
        return Plan([], 0.0)
    base, source = Policy(note_tokens=limits.note_tokens), usual_source(threads)
    ideas = [
        *_restart(threads, base, source, passes),
        *(_lifetimes(threads, source, target, limits) if is_whole else []),
        *_wakes(threads, source),
        *_smaller_fixed_context(threads, source, limits),
    ]
    priced = [(one, idea) for idea in ideas if (one := _price(idea, threads, target, base, limits))]
    remedies: list[Remedy] = []
    joint, saving = base, 0.0
    for remedy, idea in sorted(priced, key=lambda pair: -pair[0].saving_usd):
        wider = replace(joint, **idea.settings)
        added = cost - replay_all(threads, wider).cost_usd - saving if saving else remedy.saving_usd
        if saving and not is_worthwhile(added, remedy.cost_usd - saving, limits):
            remedies.append(as_alternative(remedy))
        else:
            remedies.append(replace(remedy, added_usd=added))
            joint, saving = wider, saving + added
    return Plan(remedies, saving)


def as_alternative(remedy: Remedy) -> Remedy:
    return replace(remedy, added_usd=0.0, is_in_total=False)


def _price(
    idea: Idea, threads: list[Thread], target: Target, base: Policy, limits: Thresholds
) -> Remedy | None:
    policy = replace(base, **idea.settings)
    savings = [(t, t.cost_usd - replay(t, policy).cost_usd) for t in threads if policy.touches(t)]
    changed = {thread.session_id for thread, saving in savings if abs(saving) > NOISE_USD}
    cost = sum(thread.cost_usd for thread in threads if thread.session_id in changed)
    saving = sum(saving for _, saving in savings)
    if not is_worthwhile(saving, cost, limits):
        return None
    best = max(savings, key=lambda pair: pair[1])[0]
    scope = f", over {words.count(len(changed), 'session')}" if len(changed) > 1 else ""
    return Remedy(
        kind=idea.kind,
        target=replace(target, session_id=best.session_id),
        title=idea.title,
        evidence=idea.evidence,
        effect=effect(label(policy), cost, saving, scope),
        change=idea.change,
        sessions=len(changed),
        cost_usd=cost,
        saving_usd=saving,
        added_usd=saving,
    )


def _smaller_fixed_context(
    threads: list[Thread], source: str, limits: Thresholds
) -> Iterator[Idea]:
    telling = [thread for thread in main_threads(threads) if len(thread.calls) >= TELLING_CALLS]
    usual = median_low([thread.least_tokens for thread in telling] or [0])
    if usual > limits.lean_fixed_tokens:
        yield Idea(
            "smaller_fixed_context",
            {"fixed_limit_tokens": limits.lean_fixed_tokens},
            "Shrink the fixed context",
            f"The context held {words.tokens(usual)} tokens before the work began, on every call.",
            levers.smaller_fixed_context(source),
        )


def _restart(threads: list[Thread], base: Policy, source: str, passes: int) -> Iterator[Idea]:
    costs = {
        cap: replay_all(threads, replace(base, cap_tokens=cap)).cost_usd
        for cap in reversed(caps_to_try(threads, base, passes))
    }
    if costs:
        cap, peak = min(costs, key=costs.__getitem__), max(t.peak_tokens for t in threads)
        calls = [call for thread in threads for call in thread.counted]
        above = sum(call.context > cap for call in calls)
        yield Idea(
            "restart",
            {"cap_tokens": cap},
            f"Restart at {words.tokens(cap)} tokens",
            f"The context grew to {words.tokens(peak)} tokens, and {above:,} of "
            f"{words.count(len(calls), 'call')} sent more than {words.tokens(cap)}.",
            levers.restart(source, cap),
        )


def _lifetimes(
    threads: list[Thread], source: str, target: Target, limits: Thresholds
) -> Iterator[Idea]:
    for of_subagents in (False, True):
        some = [t for t in threads if t.chooses_lifetime and t.is_subagent == of_subagents]
        for is_long, evidence in _lifetime_evidence(some, limits).items():
            seconds, cache = (LONG_CACHE_S, "1-hour") if is_long else (SHORT_CACHE_S, "5-minute")
            yield Idea(
                LIFETIME_KINDS[of_subagents, is_long],
                {f"{'subagent_' * of_subagents}cache_lifetime_s": seconds},
                f"{'Give subagents' if of_subagents else 'Use'} a {cache} cache",
                evidence,
                levers.cache_lifetime(source, is_long, of_subagents, target.kind),
            )


def _lifetime_evidence(threads: list[Thread], limits: Thresholds) -> dict[bool, str]:
    """What speaks for the long lifetime (True), and what for the short."""
    calls = [call for thread in threads for call in thread.counted]
    uncached = [call for thread in threads if thread.never_cached for call in thread.counted]
    if len(uncached) > len(calls) / 2:
        is_slow = sum(map(_follows_pause, uncached)) > len(uncached) / 10
        return {is_slow: f"{words.count(len(uncached), 'call')} used no cache at all."}
    evidence = {}
    expired = [call for call in calls if call.miss_cause == "expired" and _follows_pause(call)]
    if sum(call.miss_usd for call in expired) >= max(limits.min_saving_usd, NOISE_USD):
        evidence[True] = (
            f"{words.count(len(expired), 'call')} came after a pause of 5 to 60 minutes, found the "
            f"cache expired and wrote {words.tokens(sum(c.missed for c in expired))} tokens again."
        )
    if long_lived := [call for call in calls if call.long_write_share >= 0.5]:
        evidence[False] = (
            f"{words.count(len(long_lived), 'call')} paid the higher rate of a 1-hour cache, and "
            f"{sum(map(_follows_pause, long_lived)) or 'none'} came after a pause that needed it."
        )
    return evidence


def _follows_pause(call: Call) -> bool:
    """One that only the longer cache survives."""
    return SHORT_CACHE_S * 1000 < (call.gap_ms or 0) <= LONG_CACHE_S * 1000


def _wakes(threads: list[Thread], source: str) -> Iterator[Idea]:
    if not (timer := causes.schedule(threads)):
        return
    wakes, period = words.count(timer.wakes, "wake-up"), words.duration(timer.period_s)
    yield Idea(
        "fresh_each_wake",
        {"fresh_each_wake": True},
        "Start each wake-up afresh",
        f"{wakes}, {period} apart, each sent the history of those before it.",
        levers.fresh_session(source),
    )
    if timer.idle_wakes:
        yield Idea(
            "skip_idle_wakes",
            {"skips_idle_wakes": True},
            "Wake it only when there is work",
            timer.idle_text,
            levers.CHECK_FIRST,
        )
