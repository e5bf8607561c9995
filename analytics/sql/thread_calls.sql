-- One row is one call of a thread: where it belongs, then the fields of a threads.Call.
with sized as (
    -- A call of several passes sums them in its buckets, which then exceed its context.
    select *, least(cache_read_tokens, context_tokens) as read_tokens
    from usage
    where step is not null and {sessions}
)

select
    session_id, thread_id, is_subagent, source, wake_period_ms, model_id, mode,
    step, at_ms, gap_ms, lifetime_ms, context_tokens, carried_tokens,
    least(input_tokens, context_tokens - read_tokens) as input_tokens,
    read_tokens, output_tokens,
    case when cache_write_tokens > 0 then coalesce(cache_write_1h_tokens, 0) / cache_write_tokens
        when lifetime_ms = 3600000 then 1.0 else 0.0 end as long_write_share,
    step = 1 or is_reset as starts_afresh,
    is_turn_start, is_idle, miss_cause,
    cast(coalesce(miss_usd, 0) as double) as miss_usd,
    cast(coalesce(cost_usd, 0) as double) as cost_usd,
    cast(coalesce(cost_usd, 0)
        - coalesce(input_usd + cache_write_usd + cache_read_usd + output_usd, 0) as double)
        as other_usd,
    coalesce({counted}, false) as is_counted,
    {tools}
from sized
order by session_id, thread_id, step
