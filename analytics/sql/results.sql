-- One row is one model's line of one result, from the file that knows the result best.
with best_copies as (
    select run_id, file_id, position, min(job) over (partition by run_id) as any_job
    from picked_results
    qualify row_number() over (
        partition by run_id order by time_source, at_ms, is_delta desc, file_id, position
    ) = 1
),

lines as (
    select seen.* exclude (job), coalesce(seen.job, best.any_job) as job, models.model
    from picked_results as seen
    inner join best_copies as best
        on seen.run_id = best.run_id and seen.file_id = best.file_id
        and seen.position = best.position
    inner join models on seen.model_id = models.model_id
),

sized as (
    select
        *,
        sum(case when not is_delta then stated_usd end) over run as run_usd,
        sum(input_tokens + cache_write_tokens + cache_read_tokens + output_tokens) over run
            as run_tokens,
        bool_or(is_delta) over run as has_delta,
        min(file_id) over whole_session = max(file_id) over whole_session as is_one_file,
        max(time_source) over whole_session < 5 as is_dated
    from lines
    window run as (partition by run_id), whole_session as (partition by session_id)
)

select
    *,
    dense_rank() over (
        partition by session_id
        order by
            case when is_one_file then position when is_dated then at_ms end,
            run_usd, run_tokens, run_id
    ) as run_number
from sized
