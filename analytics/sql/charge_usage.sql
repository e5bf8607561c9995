-- One row is one charge with its cost. Its key or user takes the place of a session.
with priced as ({priced})

select
    'charge' as kind, file_id, source, at_ms, false as is_time_estimated,
    coalesce(api_key, user_name, workspace, provider) as session_id,
    model_id, mode, model, provider, coalesce(project, workspace) as project,
    user_name, machine, api_key, workspace, calls,
    input_tokens, cache_write_tokens, cache_write_1h_tokens, cache_read_tokens, output_tokens,
    cache_read_tokens as reread_tokens,
    cost_usd, is_estimate,
    -- A plan's usage whose worth the export does not give is worth its list price.
    case when notional_usd = 0 then coalesce(list_usd, 0) else notional_usd end as notional_usd,
    case when bucket = 'input' then cost_usd else input_usd end as input_usd,
    case when bucket = 'cache_write' then cost_usd else cache_write_usd end as cache_write_usd,
    case when bucket = 'cache_read' then cost_usd else cache_read_usd end as cache_read_usd,
    case when bucket = 'output' then cost_usd else output_usd end as output_usd
from priced
