-- One row is one session's usage of one model in one quarter of an hour.
-- Every time zone cuts its days at a quarter hour, so reports need nothing finer.
with sized as (
    select
        *,
        case when kind = 'charge' then 'billed' else 'logged' end as basis,
        at_ms - at_ms % 900000 as slot_ms,
        input_tokens + cache_write_tokens + cache_read_tokens + output_tokens as tokens
    from {usage}
)

select
    basis, session_id, slot_ms, source, model, provider, project, job, user_name, machine, api_key,
    workspace,
    min(at_ms) as started_ms,
    max(at_ms) as ended_ms,
    max(wake_period_ms) as wake_period_ms,
    cast(sum(calls) as bigint) as calls,
    cast(sum(input_tokens) as bigint) as input_tokens,
    cast(sum(cache_write_tokens) as bigint) as cache_write_tokens,
    cast(sum(cache_read_tokens) as bigint) as cache_read_tokens,
    cast(sum(output_tokens) as bigint) as output_tokens,
    cast(sum(reread_tokens) as bigint) as reread_tokens,
    cast(sum(case when miss_cause = 'expired' then reread_tokens - cache_read_tokens else 0 end)
        as bigint) as expired_tokens,
    cast(sum(case when cost_usd is null then tokens else 0 end) as bigint) as unpriced_tokens,
    sum(cost_usd) as cost_usd,
    sum(input_usd) as input_usd,
    sum(cache_write_usd) as cache_write_usd,
    sum(cache_read_usd) as cache_read_usd,
    sum(output_usd) as output_usd,
    sum(case when miss_cause = 'expired' then miss_usd end) as expired_usd,
    sum(case when is_estimate then cost_usd end) as estimated_usd,
    sum(notional_usd) as notional_usd,
    count(case when is_subagent and step = 1 then 1 end) as subagents,
    count(case when is_idle and is_turn_start then 1 end) as idle_wakes,
    bool_or(calls = 0 and (tokens > 0 or cost_usd <> 0)) as has_uncounted_calls,
    bool_or(step is null and tokens > 0) as has_unthreaded_tokens,
    bool_or(is_partial) as has_partial_output,
    bool_or(is_time_estimated) as has_estimated_time,
    bool_or(is_unclear) as has_unclear_run,
    bool_or(
        is_estimate and model like 'claude%'
        and cache_write_tokens > 0 and cache_write_1h_tokens is null
    ) as has_unsplit_writes
from sized
-- A cost row whose money has moved onto token rows is no group of its own.
where not (
    kind = 'charge' and tokens = 0 and calls = 0 and coalesce(cost_usd, 0) = 0
    and notional_usd is null
)
group by
    basis, session_id, slot_ms, source, model, provider, project, job, user_name, machine, api_key,
    workspace, kind = 'charge' and tokens = 0  -- `reconcile` needs money without tokens apart
