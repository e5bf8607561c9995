-- One row is a session outside picked_sessions whose spend depends on one inside, or the reverse:
-- they show the same call, or a result of one carries on from a result of the other.
with calls as (
    select session_id, copied_into, call_id, request_key
    from seen_calls
    where session_id in (select session_id from picked_sessions)
        or copied_into in (select session_id from picked_sessions)
),

call_keys as (
    select call_id as link from calls
    union all
    select request_key from calls where request_key is not null
),

results as (
    select total_key, before_key
    from seen_results
    where session_id in (select session_id from picked_sessions)
),

linked as (
    select session_id, copied_into from seen_calls where call_id in (select link from call_keys)
    union
    select session_id, copied_into from seen_calls where request_key in (select call_id from calls)
    union
    select session_id, null from seen_results where total_key in (select before_key from results)
    union
    select session_id, null from seen_results where before_key in (select total_key from results)
)

select unnest([session_id, coalesce(copied_into, session_id)]) as session_id from linked
except
select session_id from picked_sessions
