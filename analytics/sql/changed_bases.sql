-- One row is all the change on one basis, if there is any to tell.
select
    basis,
    count(*) filter (is_new) as count,
    count(*) filter (corrected_tokens <> 0 or corrected_usd <> 0) as corrected_sessions,
    sum(tokens) as tokens,
    sum(cost_usd) as cost_usd,
    sum(late_tokens) as late_tokens,
    sum(late_usd) as late_usd,
    sum(corrected_tokens) as corrected_tokens,
    sum(corrected_usd) as corrected_usd,
    sum(tokens + corrected_tokens) as net_tokens,
    sum(cost_usd + corrected_usd) as net_usd
from changed_sessions
group by basis
having count > 0 or corrected_sessions > 0
order by basis desc
