-- One row is one failed request of a session: its thread and its time.
with errors as (
    select distinct
        coalesce(files.format, '') as format, coalesce(thread_id, '') as thread_id, at_ms
    from seen_errors
    left join files on seen_errors.file_id = files.file_id
    where session_id = $session
        -- A resumed session's file repeats the errors of the one that it continues.
        and (
            at_ms >= $started_ms
            or at_ms not in (select at_ms from seen_errors where session_id <> $session)
        )
)

select thread_id, at_ms
from errors
-- No id joins a transcript's errors to those of telemetry, so the fuller view stands.
where format = (select format from errors group by format order by count(*) desc, format limit 1)
order by thread_id, at_ms
