-- One row is one session's net change. Spend that only moved in time nets to nothing here,
-- so it is not news a second time. What is not new usage is a correction.
with netted as (
    select
        basis,
        session_id,
        coalesce(sum(tokens) filter (not is_repriced), 0) as added_tokens,
        coalesce(sum(cost_usd) filter (not is_repriced), 0) as added_usd,
        coalesce(sum(tokens) filter (not is_repriced and is_late), 0) as early_tokens,
        coalesce(sum(cost_usd) filter (not is_repriced and is_late), 0) as early_usd,
        bool_or(tokens <> 0) as has_token_change,
        sum(cost_usd) as net_usd
    from changed_slots
    group by basis, session_id
),

judged as (
    select
        *,
        added_usd >= 0 and (added_tokens > 0 or added_usd > 0 and not has_token_change) as is_new
    from netted
)

select
    basis,
    session_id,
    is_new,
    if(is_new, added_tokens, 0) as tokens,
    if(is_new, added_usd, 0) as cost_usd,
    if(is_new, greatest(least(early_tokens, added_tokens), 0), 0) as late_tokens,
    if(is_new, greatest(least(early_usd, added_usd), 0), 0) as late_usd,
    if(is_new, 0, added_tokens) as corrected_tokens,
    net_usd - if(is_new, added_usd, 0) as corrected_usd
from judged
