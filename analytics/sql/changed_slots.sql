-- One row is how much one session's spend in one quarter of an hour differs from what the
-- delivered reports said. `held_slots` is the spend as it stands.
with told as (
    select *
    from reported
    where report_id in (select report_id from reports where {is_running})
    qualify row_number() over (partition by basis, session_id, slot_ms order by report_id desc) = 1
),

compared as (
    select
        basis, session_id, slot_ms,
        {differences},
        coalesce(held.has_uncounted_calls, false) as has_uncounted_calls,
        coalesce(held.has_unthreaded_tokens, false) as has_unthreaded_tokens,
        coalesce(held.tokens, 0) as held_tokens
    from held_slots as held
    full join told using (basis, session_id, slot_ms)
)

select
    *,
    {tokens} as tokens,
    {tokens} = 0 and held_tokens > 0 as is_repriced,
    -- A provider's total is for a whole day, so it is on time until that day has ended.
    slot_ms + case when basis = 'billed' then 86400000 else 900000 end <= $since_ms as is_late
from compared
where {differs}
