"""One session under other policies: single changes, and the whole curve of context caps."""

from dataclasses import dataclass, replace
from datetime import datetime

from tailspend.analytics import words
from tailspend.analytics.price_book import Tariff
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Outcome, Policy, replay_all
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.threads import Thread, main_threads
from tailspend.ledger.records import from_ms

CAPS = [
    1000 * cap
    for caps in (range(10, 40, 5), range(40, 100, 10), range(100, 200, 25), range(200, 1001, 50))
    for cap in caps
]
FEWEST_PASSES = 5


@dataclass(frozen=True)
class Restart:
    thread_id: str
    step: int  # of the call that follows it, within that thread
    at: datetime


@dataclass(frozen=True, kw_only=True)
class WhatIf:
    label: str
    text: str
    policy: Policy
    cost_usd: float  # of the whole session
    saving_usd: float  # below zero for a loss
    restarts: list[Restart]


@dataclass(frozen=True)
class CapPoint:
    cap_tokens: int
    restarts: int
    cost_usd: float


@dataclass(frozen=True, kw_only=True)
class Curve:
    """The session's cost at each context cap, with the other chosen changes in place."""

    text: str
    uncapped_usd: float
    points: list[CapPoint]
    best: WhatIf | None  # None where no cap saves anything
    loses_at_tokens: int | None  # about the highest cap below the best that costs more than none


@dataclass(frozen=True)
class Bench:
    """A session's threads, ready to replay."""

    threads: list[Thread]
    cost_usd: float  # may exceed that of the threads, by spend that has no single calls
    tariffs: dict[str, Tariff]  # of the models that policies name

    def run(self, policy: Policy) -> Outcome:
        outcome = replay_all(self.threads, policy, self.tariffs.get(policy.model or ""))
        change = outcome.cost_usd - sum(thread.cost_usd for thread in self.threads)
        return Outcome(self.cost_usd + round(change, 9), outcome.restarts)

    def what_if(self, policy: Policy) -> WhatIf:
        outcome = self.run(policy)
        restarts = [Restart(key, call.step, from_ms(call.at_ms)) for key, call in outcome.restarts]
        saving = self.cost_usd - outcome.cost_usd
        return WhatIf(
            label=label(policy),
            text=effect(label(policy), self.cost_usd, saving),
            policy=policy,
            cost_usd=outcome.cost_usd,
            saving_usd=saving,
            restarts=sorted(restarts, key=lambda restart: restart.at),
        )


def effect(subject: str, cost_usd: float, saving_usd: float, scope: str = "") -> str:
    if not saving_usd:
        return f"{subject} would have changed nothing."
    return (
        f"{subject} would have cost {words.usd(cost_usd - saving_usd)} "
        f"instead of {words.usd(cost_usd)}{scope}."
    )


def label(policy: Policy) -> str:
    """A policy in a few words."""
    text = _uncapitalised(policy)
    return text[0].upper() + text[1:]


def _uncapitalised(policy: Policy) -> str:
    names = {SHORT_CACHE_S: "a 5-minute cache", LONG_CACHE_S: "a 1-hour cache", None: ""}
    main, subagent = names[policy.cache_lifetime_s], names[policy.subagent_cache_lifetime_s]
    parts = [
        policy.cap_tokens and f"restarting at {words.tokens(policy.cap_tokens)} tokens",
        main,
        subagent and f"{subagent} for subagents",
        policy.skips_idle_wakes and "skipping idle wake-ups",
        policy.fresh_each_wake and "a fresh session for each wake-up",
        policy.fixed_cut_tokens
        and f"{words.tokens(policy.fixed_cut_tokens)} tokens less fixed context",
        policy.fixed_limit_tokens
        and f"a fixed context of {words.tokens(policy.fixed_limit_tokens)} tokens",
        policy.model and f"running on {policy.model}",
    ]
    return " and ".join(part for part in parts if isinstance(part, str) and part) or "no change"


def single_changes(bench: Bench, base: Policy, cheaper_model: str | None) -> list[WhatIf]:
    """Each change that applies to the session, best first. Losses are kept."""
    threads = bench.threads
    least = min(thread.least_tokens for thread in main_threads(threads) or threads)
    is_idle = any(call.is_idle for thread in threads for call in thread.calls)
    policies = [
        *(replace(base, cache_lifetime_s=s) for s in (SHORT_CACHE_S, LONG_CACHE_S)),
        *(replace(base, subagent_cache_lifetime_s=s) for s in (SHORT_CACHE_S, LONG_CACHE_S)),
        replace(base, skips_idle_wakes=is_idle),
        replace(base, fresh_each_wake=True),
        replace(base, fixed_cut_tokens=round(least // 4, -3)),
        replace(base, model=cheaper_model),
    ]
    tried = [bench.what_if(one) for one in policies if any(map(one.touches, threads))]
    return sorted(tried, key=lambda what_if: what_if.cost_usd)


def passes_for(calls: int, limits: Thresholds) -> int:
    """How many caps there is time to try on so many calls."""
    affordable = FEWEST_PASSES * limits.replay_calls // max(calls, 1)
    return min(max(affordable, FEWEST_PASSES), len(CAPS))


def caps_to_try(threads: list[Thread], base: Policy, passes: int) -> list[int]:
    """Round caps that would restart some thread, thinned evenly to that many."""
    lowest = min(t.fixed_tokens - base.cut_tokens(t) for t in main_threads(threads) or threads)
    peak = max(thread.peak_tokens for thread in threads)
    caps = [cap for cap in CAPS if lowest + (base.note_tokens or 0) < cap < peak]
    if len(caps) <= passes:
        return caps
    return [caps[(at + 1) * len(caps) // (passes + 1)] for at in range(passes)]


def cap_curve(bench: Bench, policy: Policy, passes: int) -> Curve | None:
    """None where the context never grew enough to restart."""
    if not (caps := {*caps_to_try(bench.threads, policy, passes), policy.cap_tokens or 0} - {0}):
        return None
    uncapped = bench.run(replace(policy, cap_tokens=None)).cost_usd
    points = [_point(bench, policy, cap) for cap in sorted(caps)]
    lowest = min(reversed(points), key=lambda point: point.cost_usd)
    text, best, loses_at = "No cap on the context would have saved anything.", None, None
    if lowest.cost_usd < uncapped:
        best = bench.what_if(replace(policy, cap_tokens=lowest.cap_tokens))
        loses_at = _loses_at(bench, policy, points[: points.index(lowest) + 1], uncapped)
        text = (
            f"The best cap is {words.tokens(lowest.cap_tokens)} tokens: with "
            f"{words.count(lowest.restarts, 'restart')}, it would have cost "
            f"{words.usd(lowest.cost_usd)} instead of {words.usd(uncapped)}."
        )
    if loses_at:
        text += f" At {words.tokens(loses_at)} or less, restarting loses money."
    others = replace(policy, cap_tokens=None)
    if best and any(map(others.touches, bench.threads)):
        text += f" Both figures assume {_uncapitalised(others)}."
    return Curve(
        text=text, uncapped_usd=uncapped, points=points, best=best, loses_at_tokens=loses_at
    )


def _point(bench: Bench, policy: Policy, cap: int) -> CapPoint:
    outcome = bench.run(replace(policy, cap_tokens=cap))
    return CapPoint(cap, len(outcome.restarts), outcome.cost_usd)


def _loses_at(bench: Bench, policy: Policy, points: list[CapPoint], uncapped: float) -> int | None:
    """Bisects to a thousand tokens, below the last of the points."""
    losing = [point.cap_tokens for point in points if point.cost_usd > uncapped]
    if not losing and _point(bench, policy, 1000).cost_usd <= uncapped:
        return None
    low = max(losing, default=1000)
    high = min(point.cap_tokens for point in points if point.cap_tokens > low)
    while low < (middle := (low + high) // 2000 * 1000):
        loses = _point(bench, policy, middle).cost_usd > uncapped
        low, high = (middle, high) if loses else (low, middle)
    return low
