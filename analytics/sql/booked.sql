-- One row is what one run itself spent on one model: its line, less any total that it carries on.
with amounts as (
    select
        run_id, is_delta, model,
        min(model_id) as model_id,
        min(mode) as mode,
        min(provider) as provider,
        sum(input_tokens) as input_tokens,
        sum(cache_write_tokens) as cache_write_tokens,
        sum(cache_write_1h_tokens) as cache_write_1h_tokens,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(output_tokens) as output_tokens,
        sum(web_searches) as web_searches,
        sum(stated_usd) as stated_usd
    from results
    group by run_id, is_delta, model
),

heads as (
    select distinct
        run_id, file_id, source, session_id, run_number, job, at_ms, time_source, is_error, outcome,
        turns, duration_ms, project, user_name, machine, api_key, has_delta, run_tokens,
        own_input_tokens, own_cache_write_tokens, own_cache_read_tokens, own_output_tokens
    from results
),

neighbours as (
    -- A result without tokens, such as a crash's, neither has a base nor is one.
    select
        run_id, session_id,
        lag(run_id) over (partition by session_id order by run_number) as previous_id
    from heads
    where run_tokens > 0
),

first_with_total as (
    select total_key, min(run_id) as run_id from results group by total_key
),

candidates as (
    -- Best is an earlier run whose counts match exactly, then the run just before,
    -- then, for a session's first run, the result of the session that it was forked from.
    select later.run_id, 1 as preference, max_by(earlier.run_id, earlier.run_number) as base_id
    from results as later
    inner join results as earlier
        on later.session_id = earlier.session_id and later.before_key = earlier.total_key
        and earlier.run_number < later.run_number
    group by later.run_id
    union all
    select run_id, 2 as preference, previous_id from neighbours where previous_id is not null
    union all
    select results.run_id, 3 as preference, min(parent.run_id)
    from results
    inner join neighbours on results.run_id = neighbours.run_id and neighbours.previous_id is null
    inner join first_with_total as parent
        on results.before_key = parent.total_key and results.run_id <> parent.run_id
    group by results.run_id
),

copied as (
    select
        coalesce(seen.copied_into, seen.session_id) as fork_id,
        counted.session_id as parent_id,
        max(counted.at_ms) as last_copied_ms
    from picked_calls as seen
    inner join picked_usage as counted on seen.call_id = counted.call_id
    where coalesce(seen.copied_into, seen.session_id) <> counted.session_id
    group by coalesce(seen.copied_into, seen.session_id), counted.session_id
),

bases as (
    select
        candidates.run_id, candidates.preference, base.model, base.input_tokens,
        base.cache_write_tokens, base.cache_write_1h_tokens, base.cache_read_tokens,
        base.output_tokens, base.web_searches, base.stated_usd
    from candidates
    inner join amounts as base on candidates.base_id = base.run_id and not base.is_delta
    union all
    -- Failing those, a fork inherited its parent's calls up to the last one that it copied.
    select
        neighbours.run_id, 4 as preference, parent.model, sum(parent.input_tokens),
        sum(parent.cache_write_tokens), sum(parent.cache_write_1h_tokens),
        sum(parent.cache_read_tokens), sum(parent.output_tokens), 0, sum(parent.cost_usd)
    from neighbours
    inner join copied on neighbours.session_id = copied.fork_id
    inner join picked_usage as parent
        on copied.parent_id = parent.session_id and parent.at_ms <= copied.last_copied_ms
    where neighbours.previous_id is null
    group by neighbours.run_id, parent.model
),

base_totals as (
    select
        base.run_id,
        base.preference,
        bool_and(coalesce(
            own.input_tokens >= base.input_tokens
            and own.cache_write_tokens >= base.cache_write_tokens
            and own.cache_read_tokens >= base.cache_read_tokens
            and own.output_tokens >= base.output_tokens,
            false
        )) as is_contained,
        sum(base.input_tokens) as input_tokens,
        sum(base.cache_write_tokens) as cache_write_tokens,
        sum(base.cache_read_tokens) as cache_read_tokens,
        sum(base.output_tokens) as output_tokens
    from bases as base
    left join amounts as own
        on base.run_id = own.run_id and base.model = own.model and not own.is_delta
    group by base.run_id, base.preference
),

room as (
    -- What a result holds beyond its own main loop, which is the most that it can have carried.
    select
        run_id,
        sum(input_tokens) - max(own_input_tokens) as input_tokens,
        sum(cache_write_tokens) - max(own_cache_write_tokens) as cache_write_tokens,
        sum(cache_read_tokens) - max(own_cache_read_tokens) as cache_read_tokens,
        sum(output_tokens) - max(own_output_tokens) as output_tokens,
        count(before_key) > 0 as has_excess
    from results
    where not has_delta
    group by run_id
),

chosen as (
    select base.run_id, min(base.preference) as preference
    from base_totals as base
    inner join room on base.run_id = room.run_id
    where base.is_contained
        and base.input_tokens <= room.input_tokens
        and base.cache_write_tokens <= room.cache_write_tokens
        and base.cache_read_tokens <= room.cache_read_tokens
        and base.output_tokens <= room.output_tokens
    group by base.run_id
)

select
    heads.run_id, heads.file_id, heads.source, heads.session_id, heads.run_number, heads.job,
    heads.at_ms, heads.time_source, heads.is_error, heads.outcome, heads.turns, heads.duration_ms,
    heads.project, heads.user_name, heads.machine, heads.api_key,
    own.model_id, own.mode, own.provider,
    -- A run stopped by its budget leaves its last call out of its own count.
    coalesce(
        room.has_excess and coalesce(chosen.preference, 2) = 2
        and heads.outcome is distinct from 'error_max_budget_usd',
        false
    ) as is_unclear,
    own.input_tokens - coalesce(base.input_tokens, 0) as input_tokens,
    own.cache_write_tokens - coalesce(base.cache_write_tokens, 0) as cache_write_tokens,
    own.cache_write_1h_tokens
    - least(coalesce(base.cache_write_1h_tokens, 0), own.cache_write_1h_tokens)
        as cache_write_1h_tokens,
    own.cache_read_tokens - coalesce(base.cache_read_tokens, 0) as cache_read_tokens,
    own.output_tokens - coalesce(base.output_tokens, 0) as output_tokens,
    greatest(own.web_searches - coalesce(base.web_searches, 0), 0) as web_searches,
    cast(case
        when base.model is null then own.stated_usd
        when own.stated_usd >= base.stated_usd
            then cast(own.stated_usd as decimal(28, 12)) - cast(base.stated_usd as decimal(28, 12))
    end as decimal(28, 12)) as stated_usd
from heads
inner join amounts as own on heads.run_id = own.run_id and heads.has_delta = own.is_delta
left join room on heads.run_id = room.run_id
left join chosen on heads.run_id = chosen.run_id
left join bases as base
    on chosen.run_id = base.run_id and chosen.preference = base.preference
    and own.model = base.model
