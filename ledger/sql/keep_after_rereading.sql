-- What reading a file again must not change. earlier_calls and earlier_results hold its old rows.

-- A record without a time keeps that of the file when it was first seen there.
update seen_results as seen set at_ms = earlier.at_ms
from earlier_results as earlier
where seen.file_id = earlier.file_id and seen.run_id = earlier.run_id
    and seen.time_source = earlier.time_source;

update seen_calls as seen set at_ms = earlier.at_ms
from earlier_calls as earlier
where seen.file_id = earlier.file_id and seen.call_id = earlier.call_id
    and seen.is_time_estimated and earlier.is_time_estimated;

-- A plain row's id is its content, so another time zone gives it another id.
-- Its copies follow, or those whose files are gone would count beside it.
update seen_calls as other set call_id = seen.call_id, at_ms = seen.at_ms
from earlier_calls as earlier
inner join seen_calls as seen
    on earlier.file_id = seen.file_id and earlier.position = seen.position
where other.call_id = earlier.call_id and seen.call_id <> earlier.call_id and seen.source = 'plain'
    and other.output_tokens = seen.output_tokens
    and other.file_id in (select file_id from files where reader_version <> $reader_version)
