-- One row is the spend of one period, of one value of a dimension, or of one of each.
with periods (period, from_ms, until_ms) as (
    values {periods}
),

slots as materialized (
    select slots.slot_ms, periods.period
    from (select distinct slot_ms from totals where {chosen}) as slots
    inner join periods on slots.slot_ms >= periods.from_ms and slots.slot_ms < periods.until_ms
),

keyed as (
    select {key} as key, cast({part} as varchar) as part, totals.*
    from totals
    inner join slots using (slot_ms)
    where {chosen}
),

summed as (
    select key, part, {sums} from keyed group by key, part
)

select *, count(*) over () as all_rows
from summed
order by {order} cost_usd desc nulls last, {tokens} desc, key nulls last, part nulls last
{page}
