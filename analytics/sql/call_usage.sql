-- One row is one call with its cost, its rereads and the cause of any cache miss.
with calls as materialized ({calls}),

steps as materialized ({steps}),

wakes as ({wakes}),

priced as ({priced}),

firsts as (
    select session_id, min(at_ms) as started_ms from calls group by session_id
),

sessions as (
    select calls.session_id, min(calls.project) as project, min(calls.thread_id) as first_thread_id
    from calls
    inner join firsts on calls.session_id = firsts.session_id and calls.at_ms = firsts.started_ms
    group by calls.session_id
),

jobs as (
    select session_id, min(job) as job from picked_results group by session_id
),

missed as (
    select
        priced.* exclude (is_reset, project),
        -- An agent changes directory as it works; its project is where it started.
        case when priced.source = 'claude' then coalesce(sessions.project, priced.project)
            else coalesce(priced.project, sessions.project) end as project,
        jobs.job,
        coalesce(
            priced.thread_id <> '' and priced.thread_id not like 'acompact%'
            and (priced.source <> 'plain' or priced.thread_id <> sessions.first_thread_id),
            false
        ) as is_subagent,
        steps.step, steps.is_reset, steps.gap_ms, steps.lifetime_ms, steps.is_turn_start,
        steps.is_model_switch, steps.previous_input_tokens, steps.carried_tokens,
        greatest(coalesce(steps.carried_tokens, 0) - priced.cache_read_tokens, 0) as missed_tokens,
        wakes.wake_period_ms,
        coalesce(wakes.is_idle, false) as is_idle
    from priced
    left join sessions on priced.session_id = sessions.session_id
    left join jobs on priced.session_id = jobs.session_id
    left join steps on priced.call_id = steps.call_id
    left join wakes on priced.call_id = wakes.call_id
),

caused as (
    select
        *,
        case
            when missed_tokens = 0 then null
            when gap_ms > lifetime_ms then 'expired'
            when missed_tokens <= previous_input_tokens then null
            when is_model_switch then 'model_switch'
            else 'changed_prefix'
        end as miss_cause,
        least(missed_tokens, cache_write_tokens) as rewritten_tokens
    from missed
)

select
    'call' as kind, file_id, source, session_id, at_ms, is_time_estimated, model_id, mode, model,
    provider, project, job, user_name, machine, api_key, 1 as calls,
    input_tokens, cache_write_tokens, cache_write_1h_tokens, cache_read_tokens, output_tokens,
    cache_read_tokens + missed_tokens as reread_tokens,
    cost_usd, input_usd, cache_write_usd, cache_read_usd, output_usd, is_estimate,
    call_id, thread_id, step, is_subagent, context_tokens, carried_tokens, is_reset, gap_ms,
    lifetime_ms, miss_cause,
    -- Missed tokens were paid for as writes, and beyond those as raw input, instead of as reads.
    case when miss_cause is not null then cast(
        (
            rewritten_tokens * cast(cache_write_list_usd as double) / greatest(cache_write_tokens, 1)
            + (missed_tokens - rewritten_tokens) * cast(input_rate as double)
            - missed_tokens * cast(cache_read_rate as double)
        ) * case when is_at_list then 1 else scale end as decimal(28, 12)
    ) end as miss_usd,
    is_partial, tools, tool_inputs, is_turn_start, is_idle, wake_period_ms
from caused
