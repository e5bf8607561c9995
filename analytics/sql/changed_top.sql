-- One row is one of the sessions with the most new usage.
with largest as (
    select basis, session_id, {measure} as amount, tokens, late_tokens, late_usd
    from changed_sessions
    where basis = $basis and is_new
    order by amount desc, tokens desc, session_id
    limit {top:d}
),

summed as (
    select session_id, {sums}
    from new_slots
    semi join largest using (basis, session_id)
    group by session_id
),

places as (
    select session_id, min(project) as project, min(job) as job
    from totals
    semi join largest using (basis, session_id)
    group by session_id
)

select *
from largest
inner join summed using (session_id)
inner join places using (session_id)
order by amount desc, tokens desc, session_id
