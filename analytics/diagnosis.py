"""A session's causes, and the sentences that tell of those that matter."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from tailspend.analytics import causes, words
from tailspend.analytics.findings import Finding
from tailspend.analytics.usage import share

MISSES = {
    "expired": "The cache expired {times} during a pause",
    "model_switch": "The model changed {times}, and each model has its own cache",
    "changed_prefix": "The cache missed {times}, as it does when tools, instructions or earlier "
    "messages change, or the provider drops it",
}
STEEP = 2.5  # a doubling factor above this is worth a sentence


@dataclass(frozen=True)
class Subagent:
    thread_id: str
    model: str | None
    started_at: datetime
    calls: int
    cost_usd: float
    share: float | None  # of the session's cost


@dataclass(frozen=True, kw_only=True)
class Causes:
    fixed_context: causes.FixedContext | None
    growth: causes.Growth | None
    outlook: causes.Outlook | None  # only while the session is live
    schedule: causes.Schedule | None
    misses: list[causes.Miss]
    uncached_usd: float  # what threads that never used a cache paid to resend their history
    tools: list[causes.ToolCarry]
    subagents: list[Subagent]
    subagent_share: float | None
    loops: list[causes.Loop]
    storms: list[causes.Storm]


def findings(found: Causes, cost_usd: float, min_share: float) -> list[Finding]:
    """Its timer, then faults, then the ordinary costs of a long session, each dearest first."""

    def large(some: Iterator[Finding]) -> list[Finding]:
        kept = [one for one in some if one.cost_usd and one.cost_usd >= min_share * cost_usd]
        return sorted(kept, key=lambda one: -(one.cost_usd or 0))

    timed = list(_timer(found.schedule)) if found.schedule else []
    told = {"expired" for one in timed if one.kind == "slow_timer"}
    return [
        *timed,
        *_repeats(found),
        *(one for one in large(_misses(found)) if one.kind not in told),
        *large(_burdens(found, cost_usd)),
        *_outlook(found.outlook),
    ]


def _misses(found: Causes) -> Iterator[Finding]:
    for miss in found.misses:
        times = {1: "once", 2: "twice"}.get(miss.calls, f"{miss.calls:,} times")
        text = (
            f"{MISSES[miss.cause].format(times=times)}. {words.tokens(miss.tokens)} tokens "
            f"were paid for again, which cost {words.usd(miss.cost_usd)} more than reading them."
        )
        yield Finding(miss.cause, text, miss.cost_usd)
    text = f"Resending history that was never cached cost {words.usd(found.uncached_usd)}."
    yield Finding("uncached", text, found.uncached_usd)


def _repeats(found: Causes) -> Iterator[Finding]:
    for loop in found.loops[:1]:
        price = f", and the repeats cost {words.usd(loop.cost_usd)}" if loop.cost_usd else ""
        text = f"It called {loop.tool} with the same input {loop.repeats:,} times running{price}."
        yield Finding("loop", text + _others(len(found.loops), "loop"), loop.cost_usd)
    for storm in found.storms[:1]:
        length = words.duration((storm.ended_at - storm.started_at).total_seconds())
        text = f"It met {storm.errors:,} API errors running, over {length}."
        yield Finding("retry_storm", text + _others(len(found.storms), "storm"))


def _others(count: int, noun: str) -> str:
    return f" It had {words.count(count - 1, f'other {noun}')}." if count > 1 else ""


def _timer(timer: causes.Schedule) -> Iterator[Finding]:
    def with_cost(text: str, cost_usd: float, ending: str = "") -> str:
        return f"{text} That cost {words.usd(cost_usd)}{ending}." if cost_usd else text

    lasts = words.duration(lasts_s := timer.cache_lifetime_s or 0)
    text = f"This agent wakes every {words.duration(timer.period_s).removeprefix('1 ')}"
    if timer.period_s > lasts_s and timer.expired_wakes:
        text += (
            f" but its cache lasts {lasts}, "
            f"so {timer.some(timer.expired_wakes)} rewrote the history."
        )
        text = with_cost(text, timer.expired_usd, " more than reading it")
        yield Finding("slow_timer", text, timer.expired_usd)
    else:
        within = f", within the {lasts} that its cache lasts" if timer.period_s <= lasts_s else ""
        yield Finding("timer", f"{text}{within}.")
    if timer.idle_wakes:
        text = with_cost(timer.idle_text, timer.idle_usd)
        yield Finding("idle_wakes", text, timer.idle_usd)


def _burdens(found: Causes, cost_usd: float) -> Iterator[Finding]:
    def part(amount: float) -> str:
        return f"{words.usd(amount)}, {words.percent(share(amount, cost_usd))} of the session"

    if (growth := found.growth) and growth.doubling_factor >= STEEP and growth.cost_usd:
        text = (
            f"Over {growth.calls:,} calls the context grew "
            f"from {words.tokens(growth.first_tokens)} "
            f"to {words.tokens(growth.last_tokens)} tokens, and each call sent all of it. Those "
            f"calls cost {words.usd(growth.cost_usd)}; twice as many would cost about "
            f"{words.usd(growth.doubled_cost_usd)} (doubling factor {growth.doubling_factor:.1f})."
        )
        yield Finding("growth", text, growth.cost_usd)
    if fixed := found.fixed_context:
        text = (
            f"It began with {words.tokens(fixed.tokens)} tokens of context. "
            f"Sending that much on every call cost {part(fixed.cost_usd)}."
        )
        yield Finding("fixed_context", text, fixed.cost_usd)
    for tool in found.tools[:1]:
        text = (
            f"{words.count(tool.uses, 'use')} of {tool.tool} "
            f"added {words.tokens(tool.added_tokens)} tokens. "
            f"Carrying them through later calls cost {part(tool.cost_usd)}."
        )
        yield Finding("tool_results", text, tool.cost_usd)
    if found.subagents:
        spent = sum(subagent.cost_usd for subagent in found.subagents)
        text = f"{words.count(len(found.subagents), 'subagent')} cost {part(spent)}."
        yield Finding("fan_out", text, spent)


def _outlook(outlook: causes.Outlook | None) -> Iterator[Finding]:
    if outlook:
        yield Finding(
            "outlook",
            f"It is still running. At this pace it passes {words.tokens(outlook.threshold_tokens)} "
            f"reread tokens in about {words.count(outlook.calls_left, 'call')}, "
            f"or {words.duration(outlook.seconds_left)}.",
        )
