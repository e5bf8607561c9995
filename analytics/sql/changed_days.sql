-- One row is one kind of change to one session's spend on one day.
select
    basis,
    day,
    session_id,
    case
        when is_repriced or not sessions.is_new then 'correction'
        when is_late then 'late'
        else 'new'
    end as kind,
    sum(input_tokens) as input_tokens,
    sum(cache_write_tokens) as cache_write_tokens,
    sum(cache_read_tokens) as cache_read_tokens,
    sum(output_tokens) as output_tokens,
    sum(unpriced_tokens) as unpriced_tokens,
    sum(slots.cost_usd) as cost_usd
from changed_slots as slots
inner join changed_sessions as sessions using (basis, session_id)
inner join slot_days using (basis, slot_ms)
group by all
having bool_or(
    input_tokens <> 0 or cache_write_tokens <> 0 or cache_read_tokens <> 0 or output_tokens <> 0
    or unpriced_tokens <> 0 or slots.cost_usd <> 0
)
