-- One row is one call, set against the previous call of its thread.
with threads as (
    -- One number sorts much faster than two names.
    select session_id, thread_id, min(call_id) as thread_key
    from calls
    group by session_id, thread_id
),

threaded as (
    select
        calls.call_id, threads.thread_key, calls.at_ms, calls.position,
        calls.is_time_estimated, calls.is_reset, calls.context_tokens, calls.input_tokens,
        calls.output_tokens, models.model,
        case when calls.tools = '' then 0
            else 1 + length(calls.tools) - length(replace(calls.tools, ' ', '')) end as tool_calls,
        -- Only Anthropic says how long a cache write lives.
        case when calls.cache_write_tokens > 0 and models.model like 'claude%' then
            case when 2 * calls.cache_write_1h_tokens >= calls.cache_write_tokens
                then 3600000 else 300000 end
        end as written_lifetime_ms
    from calls
    inner join models on calls.model_id = models.model_id
    -- This leaves out the calls whose thread is unknown.
    inner join threads
        on calls.session_id = threads.session_id and calls.thread_id = threads.thread_id
),

paired as (
    select
        call_id, thread_key, at_ms, is_time_estimated, context_tokens, output_tokens, tool_calls,
        row_number() over thread as step,
        lag(context_tokens) over thread as previous_context_tokens,
        lag(input_tokens) over thread as previous_input_tokens,
        lag(tool_calls) over thread as previous_tool_calls,
        model <> lag(model) over thread as is_model_switch,
        is_reset or 2 * context_tokens < lag(context_tokens) over thread as is_reset,
        case when not is_time_estimated and not lag(is_time_estimated) over thread
            then at_ms - lag(at_ms) over thread end as gap_ms,
        last_value(written_lifetime_ms ignore nulls) over (
            partition by thread_key order by at_ms, position, call_id
            rows between unbounded preceding and 1 preceding
        ) as lifetime_ms
    from threaded
    window thread as (partition by thread_key order by at_ms, position, call_id)
)

select
    call_id, thread_key, at_ms, is_time_estimated, output_tokens, tool_calls, step,
    previous_input_tokens, is_model_switch, gap_ms, lifetime_ms,
    step > 1 and is_reset as is_reset,
    case when step = 1 or is_reset then 0 else least(context_tokens, previous_context_tokens) end
        as carried_tokens,
    -- Where tools are hidden, only a pause can mark a wake-up.
    coalesce(step = 1 or previous_tool_calls = 0 or (tool_calls is null and gap_ms >= 60000), false)
        as is_turn_start
from paired
