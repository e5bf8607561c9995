-- One row is one UTC day, provider and model, as the logs and the bill each show it.
with spend as (
    select
        basis, provider, model, cost_usd, estimated_usd, notional_usd, unpriced_tokens,
        cast(floor(slot_ms / 86400000) as bigint) as day,
        {tokens} as tokens
    from totals
    where {logged} or {billed}
),

exports as (
    select
        provider,
        cast(floor(min(at_ms) / 86400000) as bigint) as first_day,
        cast(floor(max(at_ms) / 86400000) as bigint) as last_day
    from usage
    where kind = 'charge'
    group by provider, file_id
),

billed_days as (
    select provider, day, bool_or(model <> 'unknown') as has_models
    from spend
    where basis = 'billed'
    group by provider, day
),

routed as (
    select distinct day, model from spend where basis = 'billed' and provider = 'openrouter'
),

addressed as (
    -- Logs name a model's maker, who sends no bill for what went through OpenRouter.
    select
        spend.* exclude (provider),
        case when billed_days.day is null and routed.day is not null then 'openrouter'
            else spend.provider end as provider
    from spend
    left join billed_days on spend.provider = billed_days.provider and spend.day = billed_days.day
    left join routed on spend.model = routed.model and spend.day = routed.day
),

named as (
    -- A bill that names no models can only be set against the whole day.
    select
        addressed.* exclude (model),
        case when billed_days.has_models is distinct from false then addressed.model end as model
    from addressed
    left join billed_days
        on addressed.provider = billed_days.provider and addressed.day = billed_days.day
),

paired as (
    select
        day, provider, model,
        bool_or(basis = 'logged') as is_logged,
        bool_or(basis = 'billed') as is_billed,
        sum(case when basis = 'logged' then tokens else 0 end) as logged_tokens,
        sum(case when basis = 'billed' then tokens else 0 end) as billed_tokens,
        sum(case when basis = 'logged' then cost_usd end) as logged_usd,
        sum(case when basis = 'billed' then cost_usd end) as billed_usd,
        coalesce(sum(case when basis = 'billed' then estimated_usd end), 0) as estimated_usd,
        sum(case when basis = 'billed' and tokens = 0 and cost_usd > 0 then cost_usd else 0 end)
            as tokenless_usd,
        count(notional_usd) > 0 as is_in_plan,
        -- Both sides show the same tokens, so they do not add.
        greatest(
            sum(case when basis = 'logged' then unpriced_tokens else 0 end),
            sum(case when basis = 'billed' then unpriced_tokens else 0 end)
        ) as unpriced_tokens
    from named
    group by day, provider, model
),

coverage as (
    select days.provider, days.day, max(exports.last_day) = days.day as is_last_day
    from (select distinct provider, day from paired) as days
    inner join exports
        on days.provider = exports.provider
        and days.day between exports.first_day and exports.last_day
    group by days.provider, days.day
)

select
    paired.*,
    coverage.day is not null as is_covered,
    coalesce(coverage.is_last_day, false) as is_last_day,
    bool_or(is_logged) over (partition by paired.provider, paired.day) as has_logs
from paired
left join coverage on paired.provider = coverage.provider and paired.day = coverage.day
order by paired.day, paired.provider, paired.model
