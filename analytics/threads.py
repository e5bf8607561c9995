"""Sessions' calls as threads: what the causes are read from, and what a replay runs over."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tailspend.analytics.engine import sql
from tailspend.analytics.price_book import PriceBook, Prices
from tailspend.ledger.store import Db

MissCause = Literal["expired", "model_switch", "changed_prefix"]

LARGEST_CONTEXT = 2_100_000
MOSTLY_KEPT = 0.9
TELLING_CALLS = 4  # fewer show no trend, and no fixed part


class Call(Struct, gc=False):
    """A row of `sql/thread_calls.sql`, and its prices."""

    step: int
    at_ms: int
    gap_ms: int | None
    lifetime_ms: int | None
    context: int
    carried: int
    raw: int
    read: int
    output: int
    long_write_share: float
    starts_afresh: bool  # a thread's first call, or the first after a reset
    is_turn_start: bool
    is_idle: bool
    miss_cause: MissCause | None
    miss_usd: float
    cost_usd: float
    other_usd: float  # the part of the cost that no tokens account for
    is_counted: bool  # it lies in the period that is reported on
    tools: str | None = None
    tool_inputs: str | None = None
    prices: Prices | None = None
    scale: float = 1.0  # the cost of its tokens over their list price

    @property
    def write(self) -> int:
        return self.context - self.raw - self.read

    @property
    def missed(self) -> int:
        return max(self.carried - self.read, 0)

    def prefix_usd(self, tokens: int) -> float:
        """What the first tokens of its context cost: a prompt is read, then written, then raw."""
        if not self.prices:
            return 0.0
        read = min(tokens, self.read)
        write = min(tokens - read, self.write)
        raw = min(tokens - read - write, self.raw)
        tier = self.prices.tier(self.context)
        return self.scale * tier.cost(raw, write, read, 0, self.long_write_share)


# What a replay keeps of a call: its new tokens, the share of the previous context that it carried
# (0 where it starts afresh), and the time since that call.
Step = tuple[Call, int, float, int | None]


@dataclass(frozen=True)
class Thread:
    session_id: str
    thread_id: str
    is_subagent: bool
    source: str
    period_ms: int | None  # if a timer wakes it
    calls: list[Call]

    @property
    def fixed_tokens(self) -> int:
        return self.calls[0].context

    @property
    def is_compaction(self) -> bool:
        return self.thread_id.startswith("acompact")

    @cached_property
    def counted(self) -> list[Call]:
        return [call for call in self.calls if call.is_counted]

    @cached_property
    def cost_usd(self) -> float:
        return sum([call.cost_usd for call in self.counted])

    @cached_property
    def peak_tokens(self) -> int:
        return max([call.context for call in self.calls])

    @cached_property
    def least_tokens(self) -> int:
        """Below its first context where it began with a history that was later compacted."""
        return min([call.context for call in self.calls])

    @cached_property
    def lifetimes_ms(self) -> set[int]:
        """Those that its writes asked for."""
        written = {call.long_write_share >= 0.5 for call in self.calls if call.write}
        return {3_600_000 if is_long else 300_000 for is_long in written}

    @cached_property
    def writes_cache(self) -> bool:
        return any(call.write for call in self.calls)

    @cached_property
    def never_cached(self) -> bool:
        return all(call.raw == call.context for call in self.calls)

    @cached_property
    def model(self) -> str | None:
        """Its latest priced model."""
        return next((call.prices.model for call in reversed(self.calls) if call.prices), None)

    @cached_property
    def chooses_lifetime(self) -> bool:
        """Only Anthropic sells two cache lifetimes."""
        return (self.model or "").startswith("claude") and not self.is_compaction

    @cached_property
    def stretches(self) -> list[list[Call]]:
        """Its calls, cut at each reset."""
        starts = [at for at, call in enumerate(self.calls) if call.starts_afresh]
        return [self.calls[start:end] for start, end in pairwise([*starts, len(self.calls)])]

    @cached_property
    def steps(self) -> list[Step]:
        before = [0, *[call.context for call in self.calls]]
        return [
            (call, call.context - call.carried, call.carried / (context or 1), call.gap_ms)
            for call, context in zip(self.calls, before, strict=False)
        ]

    @cached_property
    def is_history(self) -> bool:
        """Its calls look like one conversation, and not like sums or unrelated requests."""
        breaks = sum(
            [call.carried < MOSTLY_KEPT * last.context for last, call in pairwise(self.calls)]
        )
        return self.peak_tokens <= LARGEST_CONTEXT and breaks <= max(len(self.calls) / 3, 1)

    @cached_property
    def busy_steps(self) -> list[Step]:
        """Its steps without the idle wake-ups."""
        steps: list[Step] = []
        dropped: list[Step] = []
        for step in self.steps:
            if step[0].is_idle:
                dropped.append(step)
            else:
                steps.append(_bridge(steps[-1][0], dropped, step) if dropped else step)
                dropped = []
        return steps


def _bridge(last: Call, dropped: list[Step], step: Step) -> Step:
    """A step as it would be if it came straight after `last`."""
    call, new, kept, _ = step
    gap_ms = call.at_ms - last.at_ms
    if kept and (resets := [tokens for _, tokens, share, _ in dropped if not share]):
        return replace(call, read=0), resets[-1] + new, 0, gap_ms
    # New tokens begin with the previous call's answer.
    return call, max(new - dropped[-1][0].output + last.output, 0) if kept else new, kept, gap_ms


def load_threads(
    db: Db,
    book: PriceBook,
    sessions: str,
    counted: str = "true",
    with_tools: bool = False,
    **params: object,
) -> list[Thread]:
    """The threads of the calls that meet one SQL condition. Only those that meet another count."""
    tools = "tools, tool_inputs" if with_tools else "null"
    query = sql("thread_calls", sessions=sessions, counted=counted, tools=tools)
    threads = []
    for _, group in groupby(db.run(query, **params).fetchall(), itemgetter(0, 1)):
        rows = list(group)
        calls = [Call(*row[7:]) for row in rows]
        for row, call in zip(rows, calls, strict=True):
            _price(call, book.tariffs[row[5:7]].at(call.at_ms))
        session_id, thread_id, is_subagent, source, period_ms = rows[0][:5]
        threads.append(Thread(session_id, thread_id, is_subagent, source, period_ms, calls))
    return threads


def digest_threads(db: Db, sessions: str, counted: str, **params: object) -> dict[str, int]:
    """For each session, a number that changes with anything that `load_threads` would give."""
    calls = sql("thread_calls", sessions=sessions, counted=counted, tools="null")
    query = f"""
        with tariffs as (select model_id, mode, sum(hash(rates)) as tariff from rates group by all)
        select session_id, sum(hash(calls, tariff))
        from ({calls}) as calls
        inner join tariffs using (model_id, mode)
        group by session_id
    """
    return dict(db.run(query, **params).fetchall())


def _price(call: Call, prices: Prices | None) -> None:
    call.prices = prices
    if prices and (
        listed := prices.cost(call.raw, call.write, call.read, call.output, call.long_write_share)
    ):
        call.scale = (call.cost_usd - call.other_usd) / listed


def main_threads(threads: list[Thread]) -> list[Thread]:
    return [thread for thread in threads if not (thread.is_subagent or thread.is_compaction)]


def usual_source(threads: list[Thread]) -> str:
    return Counter(thread.source for thread in threads).most_common(1)[0][0]
