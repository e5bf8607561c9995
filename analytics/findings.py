"""What `explain`, `savings` and `jobs` conclude, with the sentences that every front end shows."""

from dataclasses import dataclass
from typing import Literal

FindingKind = Literal[
    # Of a session.
    "slow_timer",
    "timer",
    "idle_wakes",
    "expired",
    "model_switch",
    "changed_prefix",
    "uncached",
    "growth",
    "fixed_context",
    "tool_results",
    "fan_out",
    "loop",
    "retry_storm",
    "outlook",
    # Of a job.
    "failing",
    "overdue",
    "missed_runs",
    "spike",
    "creep",
    "overlap",
    "idle_runs",
]
RemedyKind = Literal[
    "restart",
    "long_cache",
    "short_cache",
    "subagent_long_cache",
    "subagent_short_cache",
    "skip_idle_wakes",
    "fresh_each_wake",
    "smaller_fixed_context",
    "skip_idle_runs",
    "stop_creep",
    "limit_runs",
]
TargetKind = Literal["session", "project", "job"]

REPLAY_CAVEAT = "A replay prices a change. It cannot know whether the agent would work as well."


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    text: str
    cost_usd: float | None = None  # causes overlap, so these are never to be added


@dataclass(frozen=True, kw_only=True)
class Target:
    """Where one change of settings applies: a job, an agent on a timer, or a project's sessions."""

    kind: TargetKind
    name: str
    label: str  # short, for people
    session_id: str | None  # its dearest session


@dataclass(frozen=True, kw_only=True)
class Remedy:
    kind: RemedyKind
    target: Target
    title: str  # a few words: what to do
    evidence: str  # what happened
    effect: str  # what it would have cost instead
    change: str  # the setting to use
    sessions: int  # or runs, that it would have changed
    cost_usd: float  # of those sessions, or of the whole job
    saving_usd: float  # by this remedy alone: remedies overlap, so these are never to be added
    added_usd: float  # on top of its target's better remedies: these add up to the total
    is_in_total: bool = True  # False for an alternative, which adds too little to a better remedy


@dataclass(frozen=True)
class Plan:
    """The remedies for one target, best first, and what they save when replayed together."""

    remedies: list[Remedy]
    saving_usd: float
