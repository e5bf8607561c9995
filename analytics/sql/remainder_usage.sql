-- One row is one remainder with its cost. Without single calls, rereads are just the cache reads.
with priced as ({priced})

select
    'remainder' as kind, file_id, source, session_id, at_ms, is_time_estimated, model_id, mode,
    model, provider, project, job, user_name, machine, api_key, 0 as calls,
    input_tokens, cache_write_tokens, cache_write_1h_tokens, cache_read_tokens, output_tokens,
    cache_read_tokens as reread_tokens,
    cost_usd, input_usd, cache_write_usd, cache_read_usd, output_usd, is_estimate, is_unclear
from priced
