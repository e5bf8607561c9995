-- One row is one call of a thread that a timer wakes.
with intervals as (
    select thread_key, at_ms - lag(at_ms) over (partition by thread_key order by step) as interval_ms
    from steps
    where is_turn_start and not is_time_estimated
),

periods as (
    select thread_key, median(interval_ms) as period_ms
    from intervals
    group by thread_key
    having count(interval_ms) >= {min_intervals} and median(interval_ms) >= {min_period_ms}
),

scheduled as (
    select periods.thread_key, periods.period_ms
    from periods
    inner join intervals on periods.thread_key = intervals.thread_key
    group by periods.thread_key, periods.period_ms
    having 3 * sum(case when abs(interval_ms - period_ms) <= {tolerance} * period_ms then 1 end)
        >= 2 * count(interval_ms)
),

turns as (
    select
        steps.*,
        scheduled.period_ms,
        sum(case when steps.is_turn_start then 1 else 0 end)
            over (partition by steps.thread_key order by steps.step) as turn
    from steps
    inner join scheduled on steps.thread_key = scheduled.thread_key
)

select
    call_id,
    cast(floor(period_ms) as bigint) as wake_period_ms,
    turn > 1
    and sum(tool_calls) over whole_turn <= {idle_tool_calls}
    and sum(output_tokens) over whole_turn < {idle_output_tokens} as is_idle
from turns
window whole_turn as (partition by thread_key, turn)
