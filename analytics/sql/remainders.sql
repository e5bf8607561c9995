-- One row is what one run spent on one model beyond the calls that are known singly.
-- A session's calls pay off its runs in order.
with spent as (
    select *, input_tokens + cache_write_tokens + cache_read_tokens + output_tokens as tokens
    from runs
    where session_id in (select session_id from booked)
),

pooling as (
    -- A run that names no model can only be compared with the session's totals.
    select
        session_id,
        bool_or(model_id = '' and (tokens > 0 or stated_usd > 0)) as is_pooled,
        min(project) as project
    from spent
    group by session_id
),

known as (
    select
        calls.session_id,
        case when pooling.is_pooled then '' else calls.model end as pool,
        sum(calls.input_tokens) as input_tokens,
        sum(calls.cache_write_tokens) as cache_write_tokens,
        sum(calls.cache_write_1h_tokens) as cache_write_1h_tokens,
        sum(calls.cache_read_tokens) as cache_read_tokens,
        sum(calls.output_tokens) as output_tokens,
        sum(calls.cost_usd) as cost_usd,
        count(calls.cost_usd) < count(*) as has_unpriced
    from picked_usage as calls
    inner join pooling on calls.session_id = pooling.session_id
    where not (calls.source = 'codex' and calls.is_subagent)  -- `codex exec` leaves those out
    group by calls.session_id, case when pooling.is_pooled then '' else calls.model end
),

projects as (
    select session_id, min(project) as project from picked_usage group by session_id
),

pooled as (
    select
        spent.* exclude (project),
        coalesce(projects.project, spent.project, pooling.project) as project,
        case when pooling.is_pooled then '' else spent.model end as pool
    from spent
    inner join pooling on spent.session_id = pooling.session_id
    left join projects on spent.session_id = projects.session_id
),

ahead as (
    -- How far the runs so far are ahead of the calls.
    select
        run.*,
        coalesce(known.has_unpriced, false) as has_unpriced,
        known.pool is not null as has_calls,
        sum(run.input_tokens) over so_far - coalesce(known.input_tokens, 0) as input_ahead,
        sum(run.cache_write_tokens) over so_far - coalesce(known.cache_write_tokens, 0)
            as write_ahead,
        sum(run.cache_write_1h_tokens) over so_far - coalesce(known.cache_write_1h_tokens, 0)
            as write_1h_ahead,
        sum(run.cache_read_tokens) over so_far - coalesce(known.cache_read_tokens, 0) as read_ahead,
        sum(run.output_tokens) over so_far - coalesce(known.output_tokens, 0) as output_ahead,
        cast(sum(run.cost_usd) over so_far as decimal(28, 12))
        - cast(coalesce(known.cost_usd, 0) as decimal(28, 12)) as usd_ahead
    from pooled as run
    left join known on run.session_id = known.session_id and run.pool = known.pool
    window so_far as (partition by run.session_id, run.pool order by run.run_number, run.model)
),

excess as (
    select
        file_id, source, session_id, at_ms, time_source = 5 as is_time_estimated, model_id, mode,
        provider, project, job, user_name, machine, api_key, is_unclear,
        0 as context_tokens,
        case when has_calls then 0 else web_searches end as web_searches,
        greatest(least(input_tokens, input_ahead), 0) as input_tokens,
        greatest(least(cache_write_tokens, write_ahead), 0) as cache_write_tokens,
        case when cache_write_1h_tokens is not null then greatest(
            least(cache_write_1h_tokens, write_1h_ahead, cache_write_tokens, write_ahead), 0
        ) end as cache_write_1h_tokens,
        greatest(least(cache_read_tokens, read_ahead), 0) as cache_read_tokens,
        greatest(least(output_tokens, output_ahead), 0) as output_tokens,
        case
            when not has_calls then stated_usd
            when stated_usd is not null and usd_ahead > 0.000000001 then least(stated_usd, usd_ahead)
        end as stated_usd,
        tokens = 0 or has_unpriced as is_compared_in_dollars
    from ahead
    -- Codex prints a fork's total with its parent's in it, and a rollout misses no call.
    where not (source = 'codex' and has_calls)
)

select *
from excess
where input_tokens + cache_write_tokens + cache_read_tokens + output_tokens > 0
    or (is_compared_in_dollars and stated_usd > 0)
