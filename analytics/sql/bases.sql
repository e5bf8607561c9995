-- One row is all the chosen spend of one basis, with what a reader should know about it.
select
    basis,
    {sums},
    min(started_ms) as started_ms,
    max(ended_ms) as ended_ms,
    min(source) <> max(source) as has_several_sources,
    bool_or(has_partial_output) as has_partial_output,
    bool_or(has_estimated_time) as has_estimated_time,
    bool_or(has_unclear_run) as has_unclear_run,
    bool_or(has_unsplit_writes) as has_unsplit_writes
from totals
where {chosen}
group by basis
