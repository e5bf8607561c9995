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
)

select
    session_id, project, job, is_scheduled, cost_usd,
    count(*) over () as all_sessions,
    sum(cost_usd) over () as all_usd
from sessions
where calls > 0 and cost_usd > 0
qualify sum(calls) over (order by cost_usd desc, session_id) - calls < {budget}
order by cost_usd desc, session_id
