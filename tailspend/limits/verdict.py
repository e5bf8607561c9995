"""Whether a run may go on. The hook, the wrapper and the API all ask here."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tailspend.analytics import words
from tailspend.ledger.records import MAIN_THREAD, to_ms
from tailspend.limits.gauge import COLUMNS, Gauge, Standing, Use, fullest_first
from tailspend.limits.options import LimitScope
from tailspend.limits.tally import LIVE, SUMS, Tally

# One row is one stretch of a thread's errors with no call between. It is still going on, or it
# ended within this run.
STORMS = """
    with thread as (select at_ms from calls where session_id = :session and thread_id = :thread)
    select count(*), (select max(at_ms) from thread where at_ms < errors.at_ms) as call_ms
    from errors
    where session_id = :session and thread_id = :thread
    group by call_ms
    having call_ms is (select max(at_ms) from thread) or max(at_ms) >= :since
"""
# A job's script may start several sessions in one run.
SESSIONS_OF_RUN = """
    select :session union
    select session_id from sessions where run_started_ms = :run_started_ms and job = :job
"""


@dataclass(frozen=True, kw_only=True)
class Asker:
    """Who wants to make a call. A limit on something that is left out does not apply."""

    session: str | None = None
    job: str | None = None
    project: str | None = None
    user: str | None = None
    model: str | None = None
    thread: str = MAIN_THREAD
    run_started_ms: int | None = None  # None before a run starts
    spawns: int = 0  # the subagents that this run has asked for, if one is about to start
    retries: int = 0  # of the present call, if the client says so

    def name(self, scope: LimitScope) -> str | None:
        if scope == "all":
            return ""
        # A session that has no id yet has spent nothing, and still has a budget.
        name: str | None = getattr(self, scope)
        return name or ("(new)" if scope == "session" else None)


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    reason: str | None  # which limit it was, and how to go on
    left_usd: float | None  # of the tightest dollar limit, if there is one
    limits: list[Standing]  # those that apply, fullest first
    warnings: list[str]
    cause: str | None = None  # the same for every refusal that has this cause


def judge(tally: Tally, asker: Asker, now: datetime) -> Verdict:
    today = tally.day(to_ms(now))
    standings: list[Standing] = []
    refusals: dict[str, str] = {}
    pending = _pending_subagents(tally, asker)
    for limit in tally.settings.limits:
        gauge = Gauge(limit, today)
        if not gauge.covers(name := asker.name(limit.scope)):
            continue
        if limit.budgets:
            use = _use(tally, gauge, asker)
            use = use._replace(subagents=use.subagents + pending)
            run_id = str(asker.run_started_ms)
            standings += gauge.standings(limit.name or name or "", use, run_id)
            if use.unpriced_tokens and limit.max_usd is not None and not limit.allow_unpriced:
                refusals |= _unpriced(tally, gauge, asker)
        refusals |= _loop(tally, asker, limit.max_repeats) | _storm(tally, asker, limit.max_errors)
    standings = fullest_first(standings)
    refusals = {one.id: _spent(one) for one in standings if one.is_spent} | refusals
    cause, reason = next(iter(refusals.items()), (None, None))
    left = [max(round(one.max - one.used, 9), 0) for one in standings if one.measure == "usd"]
    warnings = [
        f"{one.label}: {one.text}. Give every model a price under [prices] in tailspend.toml."
        for one in standings
        if one.unpriced_tokens > 0
    ]
    return Verdict(not refusals, reason, min(left, default=None), standings, warnings, cause)


def ways_on(standing: Standing) -> str:
    ways = [f"raise max_{standing.measure} in tailspend.toml"]
    if standing.resets_on:
        ways.append(f"wait until {standing.resets_on}")
    elif standing.per == "run" or standing.scope == "session":
        ways.append(f"start a new {'run' if standing.per == 'run' else 'session'}")
    if standing.scope == "model":
        ways.append("start a session on another model")
    return f"To go on, {' or '.join(ways)}."


def _spent(standing: Standing) -> str:
    return f"{standing.label}: {standing.text}. {ways_on(standing)}"


def _pending_subagents(tally: Tally, asker: Asker) -> int:
    """Those that have been asked for, but have yet to make a call."""
    if not asker.spawns:
        return 0
    calls = LIVE.format(sessions=":session")
    sql = f"select total(subagents) from ({calls}) where at_ms >= :run_started_ms"
    return max(asker.spawns - int(tally.store.execute(sql, vars(asker)).fetchone()[0]), 0)


def _rows(tally: Tally, gauge: Gauge, asker: Asker) -> tuple[str, dict[str, Any]]:
    """The SQL for the spend that a limit counts against an asker, and its parameters."""
    limit, column = gauge.limit, COLUMNS[gauge.limit.scope]
    params = vars(asker) | {"name": asker.name(limit.scope)}
    whose = f"{column} = :name"
    if limit.name and limit.scope in ("model", "project"):
        tally.store.create_function("covers", 1, gauge.covers)
        whose = f"{column} in (select name from (select distinct {column} as name from spend"
        whose += f" where {gauge.in_period} limit -1) where covers(name))"
    if limit.scope == "job":  # a session keeps its first job, even if another one resumes it
        whose = "(job = :name or session_id = :session)"
    if gauge.per != "run":
        return f"from spend where {whose} and {gauge.in_period}", params
    live = LIVE.format(sessions=":session" if limit.scope == "session" else SESSIONS_OF_RUN)
    calls = f"(select *, null as job from ({live}) where at_ms >= :run_started_ms)"
    return f"from {calls} where {whose if limit.scope == 'model' else 'true'}", params


def _use(tally: Tally, gauge: Gauge, asker: Asker) -> Use:
    rows, params = _rows(tally, gauge, asker)
    return Use(*tally.store.execute(f"select {SUMS}, max(day) {rows}", params).fetchone())


def _unpriced(tally: Tally, gauge: Gauge, asker: Asker) -> dict[str, str]:
    """A dollar limit stops those whose own spend it cannot count. Others only get a warning."""
    rows, params = _rows(tally, gauge, asker)
    own = "(session_id = :session or job = :job or model = :model)"
    sql = f"select model {rows} and {own} group by model having total(unpriced_tokens) > 0"
    return {
        f"unpriced:{model}:{gauge.start or ''}": (
            f"{model} has no price, so max_usd cannot be held. To go on, give it one under "
            f'[prices."{model}"] in tailspend.toml, or set allow_unpriced = true on the limit.'
        )
        for (model,) in tally.store.execute(sql, params)
    }


def _loop(tally: Tally, asker: Asker, most: int | None) -> dict[str, str]:
    if not most:
        return {}
    latest = tally.store.execute(
        "select action from calls where session_id = ? and thread_id = ? and at_ms >= ?"
        " order by at_ms desc limit ?",
        (asker.session, asker.thread, asker.run_started_ms, most),
    ).fetchall()
    if len(latest) < most or len(set(latest)) > 1 or not (action := latest[0][0]):
        return {}
    return {
        f"loop:{asker.session}@{asker.run_started_ms}": (
            f"A loop: {action.split()[0]} was called with the same input {most} times running. "
            "To go on, send a new prompt or raise max_repeats in tailspend.toml."
        )
    }


def _storm(tally: Tally, asker: Asker, most: int | None) -> dict[str, str]:
    if not most or asker.run_started_ms is None:
        return {}
    params = {"session": asker.session, "thread": asker.thread, "since": asker.run_started_ms}
    count, call_ms = max(
        tally.store.execute(STORMS, params), key=lambda row: row[0], default=(0, None)
    )
    if (count := max(count, asker.retries)) < most:
        return {}
    return {
        f"storm:{asker.session}@{call_ms}": (
            f"A retry storm: {words.count(count, 'API error')} running. "
            "To go on, send a new prompt or raise max_errors in tailspend.toml."
        )
    }
