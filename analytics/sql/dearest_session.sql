-- The one row is the dearest session of the job or project that is called $place.
select session_id
from totals
where basis = 'logged' and $place in (job, project, parse_filename(project))
group by session_id
order by sum(cost_usd) desc nulls last, session_id
limit 1
