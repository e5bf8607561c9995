"""The remedies worth acting on, across all sessions and jobs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tailspend.analytics import words
from tailspend.analytics.findings import REPLAY_CAVEAT, Plan, Remedy, Target
from tailspend.analytics.job_remedies import job_plan
from tailspend.analytics.job_runs import load_runs
from tailspend.analytics.overview import Overview, overview
from tailspend.analytics.remedies import as_alternative
from tailspend.analytics.rules import Rules, Thresholds
from tailspend.analytics.scope import Scope
from tailspend.analytics.targets import Replayed, job_target, pick, replay_targets
from tailspend.analytics.usage import share
from tailspend.ledger.store import Db, Row

BILLED = (
    "Providers' exports have no sessions, so they cannot be replayed. Load the agents' own logs, "
    "such as Claude Code's transcripts in ~/.claude/projects."
)


@dataclass(frozen=True, kw_only=True)
class SavingsReport(Overview):
    headline: str
    saving_usd: float  # of the remedies replayed together, so less than their sum
    saving_share: float | None  # of the period's cost
    replayed_usd: float  # the part of the period's cost whose calls were replayed
    is_bounded: bool  # only the dearest sessions were replayed
    count: int  # of all the remedies, whatever the limit
    remedies: list[Remedy]  # largest saving first


def savings(
    db: Db, scope: Scope, rules: Rules, limit: int | None = None, offset: int = 0
) -> SavingsReport:
    head, limits = overview(db, scope), rules.thresholds
    cost, is_logged = head.totals.cost_usd or 0.0, head.basis == "logged"
    picked = pick(db, scope, limits) if is_logged else []
    replays = replay_targets(db, scope, limits, picked) if picked else {}
    plans = _plans(db, scope, limits, replays) if is_logged else []
    remedies = [remedy for one in plans for remedy in one.remedies]
    remedies.sort(key=lambda remedy: -remedy.saving_usd)
    saving = sum(one.saving_usd for one in plans)
    replayed = sum(one.cost_usd for one in replays.values())
    notes = list(_gaps(picked, cost, replayed)) if is_logged else [BILLED]
    is_bounded = any(row["skipped_sessions"] for row in picked)
    return SavingsReport(
        **vars(replace(head, notes=[*notes, *[REPLAY_CAVEAT] * bool(remedies), *head.notes])),
        headline=_headline(remedies, saving, cost, replayed, is_bounded),
        saving_usd=float(saving),
        saving_share=share(saving, cost),
        replayed_usd=float(replayed),
        is_bounded=is_bounded,
        count=len(remedies),
        remedies=remedies[offset:][:limit],
    )


def are_comparable(periods: Iterable[Overview], rules: Rules) -> bool:
    """Replays that leave sessions out cannot be compared."""
    return all(one.totals.calls <= rules.thresholds.replay_calls for one in periods)


def _plans(db: Db, scope: Scope, limits: Thresholds, replays: dict[Target, Replayed]) -> list[Plan]:
    plans = {target: replayed.plan for target, replayed in replays.items()}
    for job, runs in load_runs(db, scope, limits):
        target = job_target(job)
        plans[target] = _better(job_plan(runs, target, limits), plans.get(target, Plan([], 0.0)))
    return list(plans.values())


def _better(*plans: Plan) -> Plan:
    """A job's runs and its transcripts show the same spend, so only one of their plans counts."""
    worse, better = sorted(plans, key=lambda one: one.saving_usd)
    return Plan([*better.remedies, *map(as_alternative, worse.remedies)], better.saving_usd)


def _headline(
    remedies: list[Remedy], saving: float, cost: float, replayed: float, is_bounded: bool
) -> str:
    extent = f" Only the dearest sessions, which cost {words.usd(replayed)}, were replayed."
    if not remedies:
        text = "No change would have saved enough to advise." if replayed else "Nothing to replay."
        return text + extent * is_bounded
    count = words.count(sum(remedy.is_in_total for remedy in remedies), "change")
    text = f"{count} would have saved {words.usd(saving)} of {words.usd(cost)}"
    return f"{text}.{extent}" if is_bounded else f"{text} ({words.percent(share(saving, cost))})."


def _gaps(picked: list[Row], cost: float, replayed: float) -> Iterator[str]:
    """What the replay did not cover."""
    skipped = picked[0]["skipped_usd"] if picked else 0
    if skipped:
        yield (
            f"The replay covers the dearest {words.count(len(picked), 'session')}. It leaves out "
            f"{picked[0]['skipped_sessions']:,} ({words.usd(skipped)}), and with them any advice "
            "on their projects' cache lifetime. Choose a shorter period or one project, or raise "
            "replay_calls under [thresholds]."
        )
    if (coarse := cost - replayed - skipped) >= max(0.01, cost / 100):
        yield (
            f"{words.usd(coarse)} is not logged call by call, so its cache and context cannot be "
            "replayed. Transcripts would allow that; Claude Code keeps them in ~/.claude/projects."
        )
