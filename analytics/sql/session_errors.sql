-- One row is one failed request of a session: its thread and its time.
select coalesce(min(thread_id), '') as thread_id, min(at_ms) as at_ms
from seen_errors
where error_id in (select error_id from seen_errors where session_id = $session)
group by error_id
-- A resumed session's file repeats the errors of the one that it continues.
having min(at_ms) >= $started_ms or min(session_id) = max(session_id)
order by thread_id, at_ms
