-- The derived tables. They hold nothing that the seen_* tables and the prices cannot give again.

-- One row is one span of one model's prices; see ledger/rates.py.
create or replace table rates (
    model_id varchar, mode varchar, model varchar, provider varchar, is_override boolean,
    from_ms bigint, until_ms bigint, from_day_ms bigint, until_day_ms bigint,
    above_tokens bigint, up_to_tokens bigint,
    input_rate decimal(20, 12), cache_write_rate decimal(20, 12),
    cache_write_1h_rate decimal(20, 12), cache_read_rate decimal(20, 12),
    output_rate decimal(20, 12), web_search_rate decimal(20, 12)
);

-- One row is spend that counts, once.
create or replace table usage (
    kind varchar,  -- 'call' or 'remainder' (logged spend), or 'charge' (billed spend)
    file_id bigint,  -- the file whose record was used
    source varchar,
    session_id varchar,  -- for a charge, its key or user
    at_ms bigint,
    is_time_estimated boolean,
    model_id varchar,
    mode varchar,
    model varchar,
    provider varchar,
    project varchar,
    job varchar,
    user_name varchar,
    machine varchar,
    api_key varchar,
    workspace varchar,
    calls bigint,
    input_tokens bigint,
    cache_write_tokens bigint,
    cache_write_1h_tokens bigint,
    cache_read_tokens bigint,
    output_tokens bigint,
    reread_tokens bigint,
    cost_usd decimal(28, 12),  -- null where unpriced
    input_usd decimal(28, 12),
    cache_write_usd decimal(28, 12),
    cache_read_usd decimal(28, 12),
    output_usd decimal(28, 12),
    is_estimate boolean,  -- the cost comes from a price list, not from the record
    notional_usd decimal(28, 12),
    is_unclear boolean,  -- a remainder that may hold an earlier run's spend

    -- The rest is known only for calls.
    call_id bigint,
    thread_id varchar,
    step bigint,  -- 1 for a thread's first call
    is_subagent boolean,
    context_tokens bigint,
    carried_tokens bigint,
    is_reset boolean,
    gap_ms bigint,  -- since the thread's previous call
    lifetime_ms bigint,  -- of the cache that this call met
    miss_cause varchar,  -- 'expired', 'model_switch' or 'changed_prefix'
    miss_usd decimal(28, 12),
    is_partial boolean,
    tools varchar,
    tool_inputs varchar,
    is_turn_start boolean,
    is_idle boolean,  -- a call of an idle wake-up
    wake_period_ms bigint  -- of its thread, if that is scheduled
);

-- One row is what one headless run itself spent on one model. It overlaps `usage`: never add them.
create or replace table runs (
    run_id bigint,
    file_id bigint,
    source varchar,
    session_id varchar,
    run_number bigint,  -- within the session
    job varchar,
    at_ms bigint,  -- when it ended
    time_source tinyint,
    is_error boolean,
    outcome varchar,
    turns bigint,
    duration_ms bigint,
    is_unclear boolean,
    model_id varchar,
    mode varchar,
    model varchar,
    provider varchar,
    project varchar,
    user_name varchar,
    machine varchar,
    api_key varchar,
    input_tokens bigint,
    cache_write_tokens bigint,
    cache_write_1h_tokens bigint,
    cache_read_tokens bigint,
    output_tokens bigint,
    web_searches bigint,
    stated_usd decimal(28, 12),
    cost_usd decimal(28, 12)
);
