-- One row is one run of a job: the job, then the fields of a job_runs.Run.
select
    min(job) as job,
    min(session_id) as session_id,
    max(at_ms) - coalesce(max(duration_ms), 0) as started_ms,
    max(at_ms) as ended_ms,
    max(time_source) as time_source,
    cast(case
        when sum(input_tokens + cache_write_tokens + cache_read_tokens + output_tokens) > 0
            then sum(cost_usd)
        else coalesce(sum(cost_usd), 0)  -- a run that used nothing is free, not unpriced
    end as double) as cost_usd,
    coalesce(bool_or(is_error), false) as is_error,
    coalesce(
        not bool_or(is_error) and max(turns) <= {idle_turns}
        and sum(output_tokens) between 1 and {idle_output_tokens} - 1,
        false
    ) as is_idle,
    coalesce(bool_or(is_unclear), false) as is_unclear,
    bool_or({counted}) as is_counted
from runs
where job is not null and {known}
group by run_id
order by job, started_ms, min(run_number), run_id
