"""A session's calls, in few enough points to draw."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from tailspend.analytics.explain import CallPoint

POINTS = 400
CONTEXT_BUCKETS = ("cache_read", "cache_write", "input")


@dataclass(frozen=True)
class Span:
    """One call, or several neighbours where there are too many."""

    calls_before: int
    last_call: int  # counted from 1
    at: datetime
    tokens: dict[str, float]  # the mean of each bucket of the context
    context_tokens: float
    cumulative_usd: float
    has_expiry: bool
    has_reset: bool


def main_thread(calls: list[CallPoint]) -> list[CallPoint]:
    """The longest thread that is no subagent's, or else the longest."""
    sizes = Counter((call.is_subagent, call.thread_id) for call in calls)
    main = min(sizes, key=lambda thread: (thread[0], -sizes[thread]), default=None)
    return [call for call in calls if (call.is_subagent, call.thread_id) == main]


def spans(calls: list[CallPoint]) -> Iterator[Span]:
    size = max(-(-len(calls) // POINTS), 1)
    for start in range(0, len(calls), size):
        some = calls[start : start + size]
        tokens = {
            bucket: fmean(getattr(call, f"{bucket}_tokens") for call in some)
            for bucket in CONTEXT_BUCKETS
        }
        yield Span(
            calls_before=start,
            last_call=start + len(some),
            at=some[-1].at,
            tokens=tokens,
            context_tokens=sum(tokens.values()),
            cumulative_usd=some[-1].cumulative_usd,
            has_expiry=any(call.miss_cause == "expired" for call in some),
            has_reset=any(call.is_reset for call in some),
        )
