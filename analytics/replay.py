"""Running a thread again under another policy, keeping each call's time, output and new tokens."""

from bisect import bisect_left
from dataclasses import dataclass, field

from tailspend.analytics.price_book import Tariff
from tailspend.analytics.threads import TELLING_CALLS, Call, Thread
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.rates import FOREVER
from tailspend.ledger.records import MAX_COUNT

SHORT_CACHE_S, LONG_CACHE_S = 300, 3600


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What to change. The default changes nothing."""

    cap_tokens: int | None = None
    note_tokens: int | None = None  # None takes the setting
    cache_lifetime_s: int | None = None  # of the main thread
    subagent_cache_lifetime_s: int | None = None
    skips_idle_wakes: bool = False
    fresh_each_wake: bool = False
    fixed_cut_tokens: int | None = None  # this many fewer on every call
    fixed_limit_tokens: int | None = None  # or as many fewer as bring the fixed context to this
    model: str | None = None

    def __post_init__(self) -> None:
        lifetimes = {self.cache_lifetime_s, self.subagent_cache_lifetime_s}
        if not lifetimes <= {None, SHORT_CACHE_S, LONG_CACHE_S}:
            raise TailspendError("A cache lasts either 5 minutes (300 s) or 1 hour (3600 s).")
        sizes = (self.cap_tokens, self.note_tokens, self.fixed_cut_tokens, self.fixed_limit_tokens)
        if self.cap_tokens == 0 or not all(0 <= (size or 0) <= MAX_COUNT for size in sizes):
            raise TailspendError(
                f"A size must lie between 0 and {MAX_COUNT:,} tokens, and a cap above 0."
            )

    def lifetime_ms(self, thread: Thread) -> int | None:
        seconds = self.subagent_cache_lifetime_s if thread.is_subagent else self.cache_lifetime_s
        if seconds and thread.chooses_lifetime and thread.lifetimes_ms != {seconds * 1000}:
            return seconds * 1000
        return None

    def cut_tokens(self, thread: Thread) -> int:
        """A thread too small to hold the tokens that are cut cannot have had them."""
        if self.fixed_cut_tokens:
            return self.fixed_cut_tokens if self.fixed_cut_tokens < thread.least_tokens else 0
        if self.fixed_limit_tokens and len(thread.calls) >= TELLING_CALLS:
            return max(thread.least_tokens - self.fixed_limit_tokens, 0)
        return 0

    def touches(self, thread: Thread) -> bool:
        return bool(
            self.model
            or (self.cap_tokens and self.cap_tokens < thread.peak_tokens)
            or (thread.period_ms and (self.skips_idle_wakes or self.fresh_each_wake))
            or self.cut_tokens(thread)
            or self.lifetime_ms(thread)
        )


@dataclass
class Outcome:
    """Of the calls that count."""

    cost_usd: float = 0.0
    restarts: list[tuple[str, Call]] = field(default_factory=list)  # a thread, and its next call


def link_starts(threads: list[Thread]) -> None:
    """Date the cache that a thread's first call read, which one of the others must have left.

    A shorter lifetime would lose it, as it would between the runs of a half-hourly job.
    Do this before any replay.
    """
    long_lived = [thread for thread in threads if thread.lifetimes_ms == {LONG_CACHE_S * 1000}]
    times = sorted([call.at_ms for thread in long_lived for call in thread.calls])
    for first in (thread.calls[0] for thread in long_lived):
        if first.read and (earlier := bisect_left(times, first.at_ms)):
            first.gap_ms, first.lifetime_ms = first.at_ms - times[earlier - 1], LONG_CACHE_S * 1000


def replay(thread: Thread, policy: Policy, tariff: Tariff | None = None) -> Outcome:
    """What the thread would have cost. `tariff` prices the policy's model.

    This is the hot loop of every what-if, which is why it is one function.
    """
    cut, note = policy.cut_tokens(thread), policy.note_tokens or 0
    fixed, cap = thread.fixed_tokens - cut, policy.cap_tokens or FOREVER
    is_fresh = policy.fresh_each_wake and bool(thread.period_ms)
    lifetime_ms = policy.lifetime_ms(thread)
    starts_caching = bool(lifetime_ms) and thread.never_cached
    writes = starts_caching or thread.writes_cache
    long_share = None if lifetime_ms is None else float(lifetime_ms == LONG_CACHE_S * 1000)

    restarts, cost_usd, context, raw = [], 0.0, 0, 0
    for call, new, kept, gap_ms in thread.busy_steps if policy.skips_idle_wakes else thread.steps:
        # The history that this call carries, and how much of it the cache still holds.
        if kept == 1:
            carried = context
        elif kept:  # the client pruned some of it
            carried = max(round((context + cut) * kept) - cut, 0)
        else:
            carried, new = 0, max(new - cut, 0)
        if starts_caching:
            read = carried
        else:
            read = carried - call.carried + call.read if kept else call.read
            if (call.miss_cause or not call.read) and min(read, call.read) <= fixed:
                read = min(call.read, fixed)  # what lay before the miss is still there
        if gap_ms is not None and (lasts_ms := lifetime_ms or call.lifetime_ms):
            if gap_ms <= lasts_ms:
                if call.miss_cause == "expired":
                    read = max(read, carried - raw)
            elif (call.gap_ms or 0) <= (call.lifetime_ms or FOREVER):
                read = 0  # it expires only in the replay

        prices = tariff.at(call.at_ms) if tariff and call.prices else call.prices
        share = call.long_write_share if long_share is None else long_share
        wakes_fresh = is_fresh and call.is_turn_start and kept
        listed = 0.0
        if wakes_fresh or (carried + new > cap and carried > fixed + note):
            # A wake-up leaves its note as it ends, while its cache is still warm.
            is_warm = wakes_fresh and (call.lifetime_ms or lifetime_ms)
            cold = min(raw, carried) if is_warm else carried - max(min(read, carried), 0)
            if prices:
                written = cold if writes else 0
                listed = prices.cost(cold - written, written, carried - cold, note, share)
            if call.is_counted and not wakes_fresh:
                restarts.append((thread.thread_id, call))
            carried, read = fixed + note, 0

        context, raw = carried + new, 0 if starts_caching else call.raw
        if not 0 <= read <= context - raw:
            read = max(min(read, context - raw), 0)
        if not writes or raw > context - read:
            raw = context - read
        if call.is_counted and prices:
            listed += prices.cost(raw, context - read - raw, read, call.output, share)
            cost_usd += listed * call.scale + call.other_usd
        elif call.is_counted:
            cost_usd += call.cost_usd
    return Outcome(cost_usd, restarts)


def replay_all(threads: list[Thread], policy: Policy, tariff: Tariff | None = None) -> Outcome:
    """The same for several threads, skipping those that the policy leaves as they are."""
    total = Outcome()
    for thread in threads:
        if policy.touches(thread):
            outcome = replay(thread, policy, tariff)
            total.cost_usd += outcome.cost_usd
            total.restarts += outcome.restarts
        else:
            total.cost_usd += thread.cost_usd
    return total
