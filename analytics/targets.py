"""Replaying the dearest sessions, grouped by where one change of settings would apply."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import msgspec

from tailspend.analytics import words
from tailspend.analytics.engine import sql
from tailspend.analytics.explain import session_target
from tailspend.analytics.findings import Plan, Target
from tailspend.analytics.price_book import PriceBook
from tailspend.analytics.remedies import plan
from tailspend.analytics.replay import link_starts
from tailspend.analytics.rules import Thresholds
from tailspend.analytics.scope import Scope
from tailspend.analytics.threads import Thread, digest_threads, load_threads
from tailspend.analytics.what_if import passes_for
from tailspend.ledger.store import Db, Row

KEPT_TARGETS = 20_000
LISTED = """session_id in (select unnest(from_json($ids, '["varchar"]')))"""


class Replayed(NamedTuple):
    plan: Plan
    cost_usd: float  # of the calls that were replayed and count


def pick(db: Db, scope: Scope, limits: Thresholds) -> list[Row]:
    """The sessions to replay, as the columns of `sql/replay_candidates.sql`."""
    query = sql("replay_candidates", counted=scope.chosen("logged"), budget=limits.replay_calls)
    return db.rows(query, **scope.params)


def replay_targets(
    db: Db, scope: Scope, limits: Thresholds, picked: list[Row]
) -> dict[Target, Replayed]:
    """A target whose calls are as they were at an earlier replay is not replayed again."""
    counted = scope.chosen("logged", at="at_ms")
    digests = digest_threads(
        db, LISTED, counted, **_params(scope, [row["session_id"] for row in picked])
    )
    sessions = defaultdict(list)
    for row in picked:
        sessions[_target(row)].append(row["session_id"])
    partial = {row["project"] for row in picked if row["is_project_partial"]}
    passes = passes_for(sum(row["calls"] for row in picked), limits)

    terms, shelves = {}, {}
    for target, ids in sessions.items():
        is_whole = target.kind != "project" or target.name not in partial
        terms[target] = target, limits, passes, is_whole
        shelves[target] = _shelf(terms[target], sum(digests.get(one, 0) for one in ids))
    new = {target: ids for target, ids in sessions.items() if not shelves[target]}
    for target, threads in _threads(db, scope, new).items():
        link_starts(threads)
        cost = sum(thread.cost_usd for thread in threads)
        shelves[target].append(Replayed(plan(threads, *terms[target]), cost))
    return {target: shelf[0] for target, shelf in shelves.items()}


def job_target(job: str) -> Target:
    return Target(kind="job", name=job, label=job, session_id=None)


def _target(session: Row) -> Target:
    if session["job"]:
        return job_target(session["job"])
    place = words.short_project(session["project"] or "")
    if session["is_scheduled"] or not place:
        return session_target(session["session_id"], place)
    return Target(kind="project", name=session["project"], label=place, session_id=None)


def _threads(db: Db, scope: Scope, sessions: dict[Target, list[str]]) -> dict[Target, list[Thread]]:
    """Whole threads, since a call's cost depends on all those before it."""
    groups: dict[Target, list[Thread]] = {target: [] for target in sessions}
    if targets := {one: target for target, ids in sessions.items() for one in ids}:
        counted, params = scope.chosen("logged", at="at_ms"), _params(scope, list(targets))
        for thread in load_threads(db, PriceBook(db), LISTED, counted, False, **params):
            if thread.counted and thread.is_history:
                groups[targets[thread.session_id]].append(thread)
    return groups


def _params(scope: Scope, ids: list[str]) -> dict[str, object]:
    return scope.params | {"ids": msgspec.json.encode(ids).decode()}


@lru_cache(KEPT_TARGETS)
def _shelf(terms: object, digest: int) -> list[Replayed]:
    """The place of one replay. The arguments stand for all that it depends on."""
    return []
