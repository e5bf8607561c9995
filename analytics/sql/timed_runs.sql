-- One row is one row of `booked`. A result without a better time takes it from its transcript:
-- that of the last call which the session's runs so far have paid for.
with run_sizes as (
    select
        session_id, run_id, run_number,
        sum(input_tokens + cache_write_tokens + cache_read_tokens) as tokens
    from booked
    group by session_id, run_id, run_number
),

marks as (
    select
        session_id, run_id, run_number, null as call_ms,
        sum(tokens) over (partition by session_id order by run_number) as reached_tokens
    from run_sizes
    union all
    select
        session_id, null as run_id, 0 as run_number, at_ms as call_ms,
        sum(input_tokens + cache_write_tokens + cache_read_tokens)
            over (partition by session_id order by at_ms) as reached_tokens
    from picked_usage
    where not is_time_estimated and session_id in (select session_id from booked)
),

reached as (
    select
        session_id, run_id, run_number,
        max(call_ms) over (partition by session_id order by reached_tokens, run_number) as call_ms,
        max(call_ms) over (partition by session_id) as last_call_ms
    from marks
),

times as (
    select
        run_id,
        last_call_ms,
        -- A run that reaches no further call is not in the transcript.
        nullif(call_ms, lag(call_ms) over (partition by session_id order by run_number)) as call_ms
    from reached
    where run_id is not null
),

borrowed as (
    select
        booked.*,
        case
            when booked.time_source = 5 then coalesce(times.call_ms, times.last_call_ms)
            when booked.time_source > 2 then times.call_ms
        end as borrowed_ms,
        times.call_ms is not null as is_in_transcript
    from booked
    inner join times on booked.run_id = times.run_id
)

select
    * exclude (at_ms, time_source),
    coalesce(borrowed_ms, at_ms) as at_ms,
    case when is_in_transcript then least(time_source, 2) else time_source end as time_source,
    0 as context_tokens  -- a sum cannot prove a long-context tier
from borrowed
