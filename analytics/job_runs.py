"""The runs of each job, and the patterns in their cost."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from statistics import correlation, fmean

from msgspec import Struct

from tailspend.analytics.engine import sql
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.scope import Scope
from tailspend.ledger.records import from_ms
from tailspend.ledger.store import Db

RECENT_RUNS = 30


class Run(Struct, gc=False):
    """A row of `sql/job_runs.sql`."""

    session_id: str
    started_ms: int
    ended_ms: int
    time_source: int
    cost_usd: float | None
    is_error: bool
    is_idle: bool
    is_unclear: bool  # its cost may include an earlier run's
    is_counted: bool  # it lies in the period that is reported on
    usual_usd: float | None = None  # of a spike: the median of the runs before it


@dataclass(frozen=True)
class Creep:
    started_at: datetime
    runs: int
    first_usd: float  # the mean of the first third
    last_usd: float
    correlation: float


def load_runs(db: Db, scope: Scope, limits: Thresholds) -> Iterator[tuple[str, list[Run]]]:
    """Each job's runs in order. Those before the period are there to judge the rest by."""
    query = sql(
        "job_runs",
        known=replace(scope, since=None).chosen("logged", at="at_ms"),
        counted=scope.chosen("logged", at="at_ms"),
        idle_turns=limits.idle_run_turns,
        idle_output_tokens=limits.idle_output_tokens,
    )
    for job, rows in groupby(db.run(query, **scope.params).fetchall(), itemgetter(0)):
        runs = [Run(*row[1:]) for row in rows]
        _mark_spikes(runs, limits)
        yield job, runs


def _mark_spikes(runs: list[Run], limits: Thresholds) -> None:
    earlier: list[float] = []
    for run in runs:
        if run.cost_usd and not run.is_unclear:
            if (count := len(earlier)) >= limits.spike_earlier_runs:
                usual = (earlier[count // 2] + earlier[(count - 1) // 2]) / 2
                if run.cost_usd >= limits.spike_factor * usual:
                    run.usual_usd = usual
            insort(earlier, run.cost_usd)


def working(runs: list[Run]) -> list[Run]:
    """The runs whose cost shows what the job's work takes."""
    return [
        run
        for run in runs
        if run.cost_usd and not (run.is_error or run.is_unclear or run.usual_usd)
    ]


def thirds(runs: list[Run]) -> tuple[float, float]:
    """The mean cost of the first third of at least three runs, and of the last."""
    costs, third = [run.cost_usd or 0 for run in runs], len(runs) // 3
    return fmean(costs[:third]), fmean(costs[-third:])


def creep(runs: list[Run], limits: Thresholds) -> Creep | None:
    """Over the job's whole life, else over its latest runs."""
    runs = working(runs)
    for some in (runs, runs[-max(RECENT_RUNS, limits.creep_runs) :]):
        if len(some) >= limits.creep_runs:
            first, last = thirds(some)
            if last >= limits.creep_growth * first:
                steadiness = _rank_correlation([run.cost_usd or 0 for run in some])
                if steadiness >= limits.creep_correlation:
                    return Creep(from_ms(some[0].started_ms), len(some), first, last, steadiness)
    return None


def _rank_correlation(costs: list[float]) -> float:
    ordered = sorted(costs)
    ranks = [bisect_left(ordered, cost) + bisect_right(ordered, cost) for cost in costs]
    return correlation(range(len(costs)), ranks)
