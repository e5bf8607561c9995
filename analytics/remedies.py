"""Choosing the changes that are worth making to some threads, and pricing them together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from tailspend.analytics import causes, levers, words
from tailspend.analytics.findings import Plan, Remedy, RemedyKind, Target
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Policy, replay, replay_all
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.threads import Call, Thread, main_threads
from tailspend.analytics.what_if import caps_to_try, effect, label

NOISE_USD = 1e-6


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


def plan(threads: list[Thread], target: Target, limits: Thresholds, budget_calls: int) -> Plan:
    """A change is priced over all the threads, so that its losses count against its gains."""
    cost = sum(thread.cost_usd for thread in threads)
    if not is_worthwhile(cost, cost, limits):
        return Plan([], 0.0)
    base = Policy(note_tokens=limits.note_tokens)
    priced = [
        (remedy, idea)
        for idea in _ideas(threads, base, limits, budget_calls)
        if (remedy := _price(idea, threads, target, base, limits))
    ]
    remedies: list[Remedy] = []
    joint, saving = base, 0.0
    for remedy, idea in sorted(priced, key=lambda pair: -pair[0].saving_usd):
        wider = replace(joint, **idea.settings)
        more = (
            cost - replay_all(threads, wider).cost_usd - saving if remedies else remedy.saving_usd
        )
        is_added = not remedies or is_worthwhile(more, cost - saving, limits)
        if is_added:
            joint, saving = wider, saving + more
        remedies.append(replace(remedy, is_in_total=is_added))
    return Plan(remedies, saving)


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
    )


def _ideas(threads: list[Thread], base: Policy, limits: Thresholds, budget: int) -> Iterator[Idea]:
    source, mains = causes.usual_source(threads), main_threads(threads)
    yield from _restart(threads, base, source, budget)
    yield from _lifetimes(mains, source, limits, of_subagents=False)
    yield from _lifetimes([t for t in threads if t.is_subagent], source, limits, of_subagents=True)
    yield from _wakes(threads, source)
    usual = median_low([thread.least_tokens for thread in mains] or [0])
    if usual > limits.lean_fixed_tokens:
        yield Idea(
            "smaller_fixed_context",
            {"fixed_limit_tokens": limits.lean_fixed_tokens},
            "Shrink the fixed context",
            f"Every call sent {words.tokens(usual)} tokens that were there before the work began.",
            levers.smaller_fixed_context(source),
        )


def _restart(threads: list[Thread], base: Policy, source: str, budget: int) -> Iterator[Idea]:
    costs = {
        cap: replay_all(threads, replace(base, cap_tokens=cap)).cost_usd
        for cap in reversed(caps_to_try(threads, base, budget))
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
    threads: list[Thread], source: str, limits: Thresholds, of_subagents: bool
) -> Iterator[Idea]:
    threads = [thread for thread in threads if thread.chooses_lifetime]
    uncached = [call for thread in threads if thread.never_cached for call in thread.counted]
    calls = [call for thread in threads for call in thread.counted]
    rescued = [call for call in calls if call.miss_cause == "expired" and _is_break(call)]
    long_lived = [call for call in calls if call.long_write_share >= 0.5]
    evidence = {}
    if len(uncached) > len(calls) / 2:
        text = f"{words.count(len(uncached), 'call')} sent the whole history without any caching."
        pauses = sum(map(_is_break, uncached))
        evidence[pauses > len(uncached) / 10] = text
    elif sum(call.miss_usd for call in rescued) >= max(limits.min_saving_usd, NOISE_USD):
        evidence[True] = (
            f"{words.count(len(rescued), 'call')} came after a pause of 5 to 60 minutes, found the "
            f"cache expired and wrote {words.tokens(sum(c.missed for c in rescued))} tokens again."
        )
    if long_lived:
        evidence[False] = (
            f"{words.count(len(long_lived), 'call')} paid the higher rate of a 1-hour cache, and "
            f"{sum(map(_is_break, long_lived)) or 'none'} came after a pause that needed it."
        )
    for is_long, text in evidence.items():
        yield _lifetime_idea(source, is_long, of_subagents, text)


def _is_break(call: Call) -> bool:
    """It follows a pause that only the longer cache survives."""
    return SHORT_CACHE_S * 1000 < (call.gap_ms or 0) <= LONG_CACHE_S * 1000


def _lifetime_idea(source: str, is_long: bool, of_subagents: bool, evidence: str) -> Idea:
    seconds, cache = (LONG_CACHE_S, "1-hour") if is_long else (SHORT_CACHE_S, "5-minute")
    change = levers.cache_lifetime(source, is_long, of_subagents)
    if of_subagents:
        kind: RemedyKind = "subagent_long_cache" if is_long else "subagent_short_cache"
        title = f"Give subagents a {cache} cache"
        return Idea(kind, {"subagent_cache_lifetime_s": seconds}, title, evidence, change)
    kind = "long_cache" if is_long else "short_cache"
    return Idea(kind, {"cache_lifetime_s": seconds}, f"Use a {cache} cache", evidence, change)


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
            f"{timer.idle_wakes:,} of {wakes} found nothing to do.",
            levers.CHECK_FIRST,
        )
