"""Measuring what made threads dear. Causes overlap, so their costs are never added."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise
from math import ceil, sqrt
from operator import itemgetter
from statistics import median_low
from typing import get_args

from tailspend.analytics import words
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.threads import TELLING_CALLS, Call, MissCause, Thread
from tailspend.ledger.records import from_ms

RECENT_CALLS = 200


@dataclass(frozen=True)
class Miss:
    cause: MissCause
    calls: int
    tokens: int
    cost_usd: float  # beyond what reading them would have cost


@dataclass(frozen=True)
class Schedule:
    period_s: float
    cache_lifetime_s: float | None
    wakes: int
    expired_wakes: int
    expired_usd: float
    idle_wakes: int
    idle_usd: float

    def some(self, count: int) -> str:
        wakes = words.count(self.wakes, "wake-up")
        return f"all {wakes}" if count == self.wakes > 1 else f"{count:,} of {wakes}"

    @property
    def idle_text(self) -> str:
        return f"{self.some(self.idle_wakes).capitalize()} found nothing to do."


@dataclass(frozen=True)
class FixedContext:
    tokens: int  # the main thread's first context
    cost_usd: float  # of sending it on each of that thread's calls


@dataclass(frozen=True)
class Growth:
    """Of the longest stretch between resets."""

    calls: int
    first_tokens: int
    last_tokens: int
    doubling_factor: float  # 2 is linear, and 4 quadratic
    cost_usd: float
    doubled_cost_usd: float  # of twice as many calls, growing at the same pace


@dataclass(frozen=True)
class Outlook:
    """When a live session will pass its next alert, at its recent pace."""

    threshold_tokens: int
    calls_left: int
    seconds_left: float


@dataclass(frozen=True)
class ToolCarry:
    tool: str
    uses: int
    added_tokens: int
    carried_tokens: int  # each added token, times the later calls that resent it
    cost_usd: float


@dataclass(frozen=True)
class Loop:
    thread_id: str
    tool: str
    repeats: int
    started_at: datetime
    cost_usd: float  # of the calls after the first


@dataclass(frozen=True)
class Storm:
    thread_id: str
    errors: int
    started_at: datetime
    ended_at: datetime


def misses(threads: list[Thread]) -> list[Miss]:
    """Dearest first."""
    missed = [call for thread in threads for call in thread.counted if call.miss_cause]
    found = [
        Miss(cause, len(calls), sum(c.missed for c in calls), sum(c.miss_usd for c in calls))
        for cause in get_args(MissCause)
        if (calls := [call for call in missed if call.miss_cause == cause])
    ]
    return sorted(found, key=lambda miss: -miss.cost_usd)


def schedule(threads: list[Thread]) -> Schedule | None:
    if not (timed := [thread for thread in threads if thread.period_ms and thread.counted]):
        return None
    calls = [call for thread in timed for call in thread.counted]
    wakes = [call for call in calls if call.is_turn_start and call.step > 1]
    expired = [call for call in wakes if call.miss_cause == "expired"]
    lifetimes = [call.lifetime_ms for call in wakes if call.lifetime_ms]
    return Schedule(
        period_s=(max(timed, key=lambda thread: thread.cost_usd).period_ms or 0) / 1000,
        cache_lifetime_s=median_low(lifetimes) / 1000 if lifetimes else None,
        wakes=len(wakes),
        expired_wakes=len(expired),
        expired_usd=sum(call.miss_usd for call in expired),
        idle_wakes=sum(call.is_idle for call in wakes),
        idle_usd=sum(call.cost_usd for call in calls if call.is_idle),
    )


def fixed_context(thread: Thread) -> FixedContext:
    tokens = thread.fixed_tokens
    return FixedContext(tokens, sum(call.prefix_usd(tokens) for call in thread.counted))


def growth(thread: Thread) -> Growth | None:
    calls = max(thread.stretches, key=len)
    count, sizes = len(calls), [call.context for call in calls]
    half = sum(sizes[: count // 2]) + count % 2 * sizes[count // 2] / 2
    if count < TELLING_CALLS or not half:
        return None
    cost = sum(call.cost_usd for call in calls)
    rate = sum(c.prefix_usd(c.carried) for c in calls) / max(sum(c.carried for c in calls), 1)
    # A second lap repeats the first, without its cold start, and carries all that the first added.
    cold_start = calls[0].prefix_usd(sizes[0]) - sizes[0] * rate
    doubled = 2 * cost - cold_start + count * count * _pace(calls) * rate
    return Growth(count, sizes[0], sizes[-1], sum(sizes) / half, cost, doubled)


def _pace(calls: list[Call]) -> float:
    """The tokens that each call adds."""
    return max(calls[-1].context - calls[0].context, 0) / max(len(calls) - 1, 1)


def outlook(
    threads: list[Thread], main: Thread, reread_tokens: int, now_ms: int, limits: Thresholds
) -> Outlook | None:
    """None unless the session is live: it called lately, or its timer is about to wake it."""
    times = sorted(call.at_ms for thread in threads for call in thread.calls)
    recent = times[-RECENT_CALLS:]
    is_live = now_ms - times[-1] <= max(limits.live_seconds * 1000, 2 * (main.period_ms or 0))
    size, pace = main.calls[-1].context, _pace(main.calls)
    if len(main.stretches) > 1:  # resets will keep the context about its mean
        size, pace = reread_tokens // len(times), 0
    if not (is_live and size and len(times) >= TELLING_CALLS and recent[0] < recent[-1]):
        return None
    first = limits.reread_alert_tokens
    threshold = first * 2 ** (reread_tokens // first).bit_length()
    # The next n calls reread n * size + n * (n - 1) / 2 * pace tokens.
    left, slope = threshold - reread_tokens, size - pace / 2
    count = ceil((sqrt(slope**2 + 2 * pace * left) - slope) / pace if pace else left / size)
    return Outlook(threshold, count, count * (recent[-1] - recent[0]) / (len(recent) - 1) / 1000)


def tool_carries(threads: list[Thread]) -> list[ToolCarry]:
    """Dearest first. The tools of one call share what it added."""
    sums: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0, 0])
    for stretch in (stretch for thread in threads for stretch in thread.stretches):
        for tools, added, resends, usd_per_token in _additions(stretch):
            part = added / max(len(tools), 1)
            for tool in tools:
                more = (1, part, part * resends, part * usd_per_token)
                sums[tool] = [old + new for old, new in zip(sums[tool], more, strict=True)]
    carries = [
        ToolCarry(tool, round(uses), round(added), round(carried), cost)
        for tool, (uses, added, carried, cost) in sums.items()
    ]
    return sorted(carries, key=lambda carry: (-carry.cost_usd, -carry.carried_tokens, carry.tool))


def _additions(stretch: list[Call]) -> Iterator[tuple[list[str], int, float, float]]:
    """Last step first: its tools, its new tokens, how often each was resent, and at what cost."""
    resends, usd_per_token, base = 0.0, 0.0, stretch[0].context
    for before, call in reversed(list(pairwise(stretch))):
        yield (before.tools or "").split(), call.context - call.carried, resends, usd_per_token
        history = max(call.carried - base, 0)
        kept = history / (before.context - base) if before.context > base else 1
        rate = (call.prefix_usd(call.carried) - call.prefix_usd(base)) / history if history else 0
        resends, usd_per_token = kept * (1 + resends), kept * (rate + usd_per_token)


def loops(threads: list[Thread], min_repeats: int) -> list[Loop]:
    """Longest first. A call without tools ends a loop, so polling once a wake-up is none."""
    found = []
    for thread in threads:
        for (tool, _), uses in groupby(_tool_uses(thread), itemgetter(0)):
            if tool and len(calls := [call for _, call in uses]) >= min_repeats:
                cost = sum({c.step: c.cost_usd for c in calls if c is not calls[0]}.values())
                found.append(
                    Loop(thread.thread_id, tool, len(calls), from_ms(calls[0].at_ms), cost)
                )
    return sorted(found, key=lambda loop: -loop.repeats)


def _tool_uses(thread: Thread) -> Iterator[tuple[tuple[str, str], Call]]:
    """Each tool and the hash of its input, or blanks for a call that shows none."""
    for call in thread.calls:
        names, inputs = (call.tools or "").split(), (call.tool_inputs or "").split()
        for use in list(zip(names, inputs, strict=False)) or [("", "")]:
            yield use, call


def storms(threads: list[Thread], errors: list[tuple[str, int]], min_errors: int) -> list[Storm]:
    """Longest first. `errors` are threads and times, in order; a call between two ends a storm."""
    times = {thread.thread_id: [call.at_ms for call in thread.calls] for thread in threads}
    found = []
    for (thread_id, _), group in groupby(
        errors, key=lambda error: (error[0], bisect_right(times.get(error[0], []), error[1]))
    ):
        if len(moments := [at_ms for _, at_ms in group]) >= min_errors:
            found.append(Storm(thread_id, len(moments), from_ms(moments[0]), from_ms(moments[-1])))
    return sorted(found, key=lambda storm: -storm.errors)
