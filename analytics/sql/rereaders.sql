-- One row is a session, over its whole life, that has reread much and was at work lately.
select
    session_id,
    sum(reread_tokens) as reread_tokens,
    sum(cost_usd) as cost_usd,
    max(ended_ms) as ended_ms,
    min(project) as project,
    min(job) as job
from totals
where basis = 'logged'
    and session_id <> $no_session
    and session_id in (select session_id from totals where ended_ms >= $since_ms)
group by session_id
having sum(reread_tokens) >= $threshold
order by reread_tokens desc, session_id
