-- One row is a path that a service has not acknowledged as it now stands, up to about $records
-- records in all. What other machines pushed here is not passed on.
with signed as (
    select
        path,
        bit_xor(hash(file_id, content_hash, reader_version)) as signature,
        sum(records) as records
    from files
    where records > 0 and path not in (select path from restored where carrier is null)
    group by path
)

select path, signature
from signed
anti join (select * from pushed where service_id = $service_id) as sent using (path, signature)
qualify sum(records) over (order by path) - records < $records
