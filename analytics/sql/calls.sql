-- One row is one API request, however many files show it.
with request_ids as (
    -- Telemetry knows a call only by the request id that its transcript also gives.
    select request_key, min(call_id) as call_id
    from picked_calls
    where request_key in (select call_id from picked_calls where request_key is null)
    group by request_key
),

views as not materialized (
    select seen.* exclude (call_id), coalesce(request_ids.call_id, seen.call_id) as call_id
    from picked_calls as seen
    left join request_ids on seen.call_id = request_ids.request_key
),

repeated as (
    select
        call_id,
        coalesce(min(case when not is_time_estimated then at_ms end), min(at_ms)) as at_ms,
        max(output_tokens) as output_tokens,
        max(web_searches) as web_searches,
        max(stated_usd) as stated_usd,
        bool_and(is_time_estimated) as is_time_estimated,
        bool_and(is_partial) as is_partial,
        bool_or(is_reset) as is_reset,
        max(tools) as tools,
        max(tool_inputs) as tool_inputs,
        min(user_name) as user_name,
        min(machine) as machine,
        min(api_key) as api_key,
        min(source) <> max(source) as joins_sources
    from views
    where call_id in (select call_id from views group by call_id having count(*) > 1)
    group by call_id
),

session_ends as (
    select session_id, max(at_ms) as ended_ms from picked_calls group by session_id
),

believed as (
    -- A copy belongs to the session that it names, else to the session that ended first.
    select views.*
    from views
    inner join session_ends on views.session_id = session_ends.session_id
    where views.call_id in (select call_id from repeated)
    qualify row_number() over (
        partition by views.call_id
        order by
            views.priority, views.copied_into is null, session_ends.ended_ms, views.session_id,
            views.input_tokens + views.cache_write_tokens + views.cache_read_tokens desc,
            views.output_tokens desc, views.at_ms, views.position, views.file_id
    ) = 1
),

merged as not materialized (
    select
        call_id, file_id, position, source, session_id, thread_id, model_id, mode, provider,
        project, input_tokens, cache_write_tokens, cache_write_1h_tokens, cache_read_tokens,
        context_tokens, at_ms, output_tokens, web_searches, stated_usd, is_time_estimated,
        is_partial, is_reset, tools, tool_inputs, user_name, machine, api_key
    from views
    where not exists (select 1 from repeated where repeated.call_id = views.call_id)
    union all
    select
        b.call_id, b.file_id, b.position, b.source, b.session_id, b.thread_id, b.model_id, b.mode,
        b.provider, b.project, b.input_tokens, b.cache_write_tokens, b.cache_write_1h_tokens,
        b.cache_read_tokens, b.context_tokens, r.at_ms, r.output_tokens, r.web_searches,
        r.stated_usd, r.is_time_estimated, r.is_partial, r.is_reset, r.tools, r.tool_inputs,
        r.user_name, r.machine, r.api_key
    from believed as b
    inner join repeated as r on b.call_id = r.call_id
),

joined_sources as (
    select distinct session_id, source
    from views
    where call_id in (select call_id from repeated where joins_sources)
),

source_sizes as (
    select
        session_id,
        source,
        sum(input_tokens + cache_write_tokens + cache_read_tokens + output_tokens) as tokens
    from merged
    group by session_id, source
),

source_groups as (
    select
        sizes.session_id,
        sizes.source,
        sizes.tokens,
        case when joined.source is null then sizes.source else '' end as source_group
    from source_sizes as sizes
    left join joined_sources as joined
        on sizes.session_id = joined.session_id and sizes.source = joined.source
),

group_sizes as (
    select *, sum(tokens) over (partition by session_id, source_group) as group_tokens
    from source_groups
),

standing_sources as (
    -- Sources of one session that no id joins do not add: the larger stands.
    select session_id, source
    from group_sizes
    qualify session_id = '(no session)'
        or rank() over (partition by session_id order by group_tokens desc, source_group) = 1
)

select
    merged.* exclude (context_tokens),
    coalesce(context_tokens, input_tokens + cache_write_tokens + cache_read_tokens)
        as context_tokens
from merged
inner join standing_sources as standing
    on merged.session_id = standing.session_id and merged.source = standing.source
