-- One row is one session to replay: the dearest first, until the budget of calls is used up.
with sessions as (
    select
        session_id,
        min(project) as project,
        min(job) as job,
        max(wake_period_ms) is not null as is_scheduled,
        sum(calls) as calls,
        sum(case when {counted} then cost_usd end) as cost_usd
    from totals
    where basis = 'logged'
    group by session_id
),

ranked as (
    select
        *,
        sum(calls) over (order by cost_usd desc, session_id rows unbounded preceding) - calls
        < {budget} as is_picked
    from sessions
    where calls > 0 and cost_usd > 0
),

skipped as (
    select project, job is null and not is_scheduled as is_ordinary, count(*) as sessions,
        sum(cost_usd) as cost_usd
    from ranked
    where not is_picked
    group by project, is_ordinary
)

select
    session_id, project, job, is_scheduled, calls,
    exists (from skipped where is_ordinary and skipped.project = ranked.project)
        as is_project_partial,
    (select coalesce(sum(sessions), 0) from skipped) as skipped_sessions,
    (select cast(coalesce(sum(cost_usd), 0) as double) from skipped) as skipped_usd
from ranked
where is_picked
order by cost_usd desc, session_id
