-- One row is one row of the input, with its model's name, its rates and its cost by bucket.
with listed as (
    select
        spend.* exclude (provider),
        rates.model,
        coalesce(spend.provider, rates.provider) as provider,
        rates.input_rate,
        rates.cache_read_rate,
        cast(spend.input_tokens as decimal(16, 0)) * rates.input_rate as input_list_usd,
        cast(spend.cache_write_tokens - coalesce(spend.cache_write_1h_tokens, 0) as decimal(16, 0))
        * rates.cache_write_rate
        + cast(coalesce(spend.cache_write_1h_tokens, 0) as decimal(16, 0))
        * rates.cache_write_1h_rate as cache_write_list_usd,
        cast(spend.cache_read_tokens as decimal(16, 0)) * rates.cache_read_rate
            as cache_read_list_usd,
        cast(spend.output_tokens as decimal(16, 0)) * rates.output_rate as output_list_usd,
        cast(spend.web_searches as decimal(16, 0)) * rates.web_search_rate as other_list_usd,
        -- The user's own price outranks a client's estimate, but not a provider's bill.
        spend.stated_usd is null
        or ({is_logged} and rates.is_override and rates.input_rate is not null) as is_estimate
    from ({rows}) as spend
    left join rates  -- one always fits; an inner join would make DuckDB expect next to no rows
        on spend.model_id = rates.model_id and spend.mode = rates.mode
        and spend.at_ms >= rates.from_ms and spend.at_ms < rates.until_ms
        and spend.at_ms % 86400000 >= rates.from_day_ms
        and spend.at_ms % 86400000 < rates.until_day_ms
        and spend.context_tokens > rates.above_tokens
        and spend.context_tokens <= rates.up_to_tokens
),

summed as (
    select
        *,
        cast(input_list_usd as decimal(28, 12)) + cast(cache_write_list_usd as decimal(28, 12))
        + cast(cache_read_list_usd as decimal(28, 12)) + cast(output_list_usd as decimal(28, 12))
        + cast(other_list_usd as decimal(28, 12)) as list_usd
    from listed
),

scaled as (
    -- A stated cost is split over the buckets in proportion to list rates.
    select
        *,
        cast(stated_usd as double) / nullif(cast(list_usd as double), 0) as scale,
        is_estimate or stated_usd = list_usd as is_at_list
    from summed
)

select
    *,
    case when is_estimate then list_usd else stated_usd end as cost_usd,
    case when is_at_list then input_list_usd
        else cast(input_list_usd * scale as decimal(28, 12)) end as input_usd,
    case when is_at_list then cache_write_list_usd
        else cast(cache_write_list_usd * scale as decimal(28, 12)) end as cache_write_usd,
    case when is_at_list then cache_read_list_usd
        else cast(cache_read_list_usd * scale as decimal(28, 12)) end as cache_read_usd,
    case when is_at_list then output_list_usd
        else cast(output_list_usd * scale as decimal(28, 12)) end as output_usd
from scaled
