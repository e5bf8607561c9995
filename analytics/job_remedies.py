"""Remedies for a job that need only the cost of each run."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, inf

from tailspend.analytics import levers, words
from tailspend.analytics.findings import Plan, Remedy, RemedyKind, Target
from tailspend.analytics.job_runs import Run, creep
from tailspend.analytics.remedies import is_worthwhile
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.what_if import effect
from tailspend.ledger.records import to_ms

HEADROOM = 3  # a run's budget, in multiples of the dearest run that was no spike


@dataclass(frozen=True)
class _Ceiling:
    """A remedy, as the most that it would have let each run cost."""

    kind: RemedyKind
    title: str
    subject: str
    evidence: str
    change: str
    most_usd: list[float]


def job_plan(history: list[Run], target: Target, limits: Thresholds) -> Plan:
    costs = [(run.cost_usd or 0.0) * run.is_counted for run in history]
    remedies, joint, total = [], costs, sum(costs)
    tried = [(list(map(min, costs, one.most_usd)), one) for one in _ceilings(history, limits)]
    for after, one in sorted(tried, key=lambda pair: sum(pair[0])):
        if is_worthwhile(saving := total - sum(after), total, limits):
            before, joint = sum(joint), list(map(min, joint, after))
            remedy = Remedy(
                kind=one.kind,
                target=target,
                title=one.title,
                evidence=one.evidence,
                effect=effect(one.subject, total, saving),
                change=one.change,
                sessions=sum(new < old for new, old in zip(after, costs, strict=True)),
                cost_usd=total,
                saving_usd=saving,
                added_usd=before - sum(joint),
                is_in_total=before > sum(joint),
            )
            remedies.append(remedy)
    return Plan(remedies, total - sum(joint))


def _ceilings(history: list[Run], limits: Thresholds) -> Iterator[_Ceiling]:
    runs = [run for run in history if run.is_counted]
    if (idle := sum(run.is_idle for run in runs)) > 1:
        yield _Ceiling(
            "skip_idle_runs",
            "Run it only when there is work",
            "Skipping them",
            f"{idle:,} of {len(runs):,} runs found nothing to do.",
            levers.CHECK_FIRST,
            [0 if run.is_idle else inf for run in history],
        )
    if rise := creep(history, limits):
        since_ms = to_ms(rise.started_at)
        yield _Ceiling(
            "stop_creep",
            "Stop redoing old work",
            "Staying at the early level",
            f"A run's cost rose steadily, from {words.usd(rise.first_usd)} to "
            f"{words.usd(rise.last_usd)} over {rise.runs:,} runs.",
            levers.KEEP_RECORD,
            [rise.first_usd if run.started_ms >= since_ms else inf for run in history],
        )
    if spikes := [run.cost_usd or 0 for run in runs if run.usual_usd]:
        ordinary = max(run.cost_usd or 0 for run in history if not run.usual_usd)
        budget = ceil(100 * HEADROOM * ordinary) / 100
        yield _Ceiling(
            "limit_runs",
            "Give each run a budget",
            f"Stopping each run at {words.usd(budget)}",
            f"{words.count(len(spikes), 'run')} spiked, to {words.usd(max(spikes))}; "
            f"no other cost more than {words.usd(ordinary)}.",
            levers.run_budget(budget),
            [budget] * len(history),
        )
