-- One row is two sessions from different kinds of file that used the very same tokens.
with sessions as (
    select
        session_id,
        min(source) as source,
        sum(input_tokens) as input_tokens,
        sum(cache_write_tokens) as cache_write_tokens,
        sum(cache_read_tokens) as cache_read_tokens
    from totals
    where {chosen}
    group by session_id
)

select min(session_id) as first_id, max(session_id) as second_id
from sessions
where input_tokens + cache_write_tokens + cache_read_tokens >= 1000
group by input_tokens, cache_write_tokens, cache_read_tokens
having min(source) <> max(source)
order by first_id
limit 1
