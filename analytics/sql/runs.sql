-- One row is what one run itself spent on one model, priced.
with priced as ({priced})

select
    run_id, file_id, source, session_id, run_number, job, at_ms, time_source, is_error, outcome,
    turns, duration_ms, is_unclear, model_id, mode, model, provider, project, user_name, machine,
    api_key, input_tokens, cache_write_tokens, cache_write_1h_tokens, cache_read_tokens,
    output_tokens, web_searches, stated_usd, cost_usd
from priced
