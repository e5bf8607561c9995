-- One row is one charge. Where a cost export and a usage export cover the same spend,
-- the stated money moves onto the token rows, in proportion to their list prices.
with priced as not materialized ({priced}),

cost_days as (
    select distinct provider, cast(floor(at_ms / 86400000) as bigint) as day
    from picked_charges
    where not has_tokens
),

joinable as (
    select
        file_id, position, source, day, at_ms, model_id, model, mode, provider, project, user_name,
        machine, api_key, workspace, calls, bucket, notional_usd, input_tokens, cache_write_tokens,
        cache_write_1h_tokens, cache_read_tokens, output_tokens, context_tokens, web_searches,
        stated_usd, has_tokens,
        input_rate is null as is_unknown_model,
        -- Anthropic's Priority Tier is paid by commitment, and its cost exports leave it out.
        charge_id is null and has_tokens and stated_usd is null
        and not (provider = 'anthropic' and mode like '%priority%') as wants_money,
        charge_id is null and not has_tokens and bucket is distinct from 'other' as gives_money,
        -- A cost export gives web searches rows of their own.
        list_usd - other_list_usd as tokens_usd
    from priced
    inner join cost_days using (provider, day)
),

sides as (
    select
        provider, day, has_tokens,
        min(source) as source,
        count(workspace) > 0 as has_workspace,
        count(api_key) > 0 as has_key,
        count(user_name) > 0 as has_user,
        max(model_id) <> '' as has_model
    from joinable
    where wants_money or gives_money
    group by provider, day, has_tokens
),

grains as (
    -- Names and ids cannot be matched, so two families join only by model.
    select
        provider, day,
        bool_and(has_workspace) and min(source) = max(source) as by_workspace,
        bool_and(has_key) and min(source) = max(source) as by_key,
        bool_and(has_user) and min(source) = max(source) as by_user,
        bool_and(has_model) as by_model
    from sides
    group by provider, day
),

named as not materialized (
    select
        joinable.*,
        concat_ws(
            '|',
            coalesce(case when by_workspace then workspace end, ''),
            coalesce(case when by_key then api_key end, ''),
            coalesce(case when by_user then user_name end, ''),
            coalesce(case when by_model then model end, '')
        ) as names,
        (by_workspace and workspace is null) or (by_key and api_key is null)
        or (by_user and user_name is null) or (by_model and is_unknown_model) as is_vague
    from joinable
    left join grains using (provider, day)
),

matches as (
    select provider, day, names, bool_or(wants_money) and bool_or(gives_money) as is_matched
    from named
    group by provider, day, names
),

celled as (
    -- Money that does not say clearly what it paid for goes to the tokens that got none.
    select
        named.*,
        case when is_matched or (gives_money and not is_vague) then names else '' end as cell,
        case when wants_money then tokens_usd end as weight_usd
    from named
    inner join matches using (provider, day, names)
),

weighed as (
    select
        *,
        cast(sum(case when gives_money then stated_usd end) over whole as decimal(28, 12))
            as stated_cell_usd,
        cast(sum(weight_usd) over whole as decimal(28, 12)) as list_cell_usd,
        cast(sum(weight_usd) over whole as double) as cell_weight,
        cast(sum(weight_usd) over (
            partition by provider, day, cell
            order by at_ms, workspace, api_key, user_name, model_id, mode, weight_usd, position
            rows between unbounded preceding and current row
        ) as decimal(28, 12)) as weight_through
    from celled
    window whole as (partition by provider, day, cell)
),

capped as (
    -- Far more money than its tokens are worth also paid for tokens that the usage export lacks.
    select
        *,
        case when stated_cell_usd > 2 * cell_weight + 1 then list_cell_usd else stated_cell_usd end
            as cell_usd
    from weighed
),

shared as (
    -- Differences of running shares, so that the parts add up to the stated cost exactly.
    select
        *,
        wants_money and cell_usd is not null as is_covered,
        coalesce((stated_cell_usd - cell_usd) / nullif(stated_cell_usd, 0), 0) as kept_share,
        case when cast(weight_through as double) = cell_weight then cell_usd else cast(
            cell_usd * (cast(weight_through as double) / nullif(cell_weight, 0)) as decimal(28, 12)
        ) end - cast(
            cell_usd * (cast(weight_through - weight_usd as double) / nullif(cell_weight, 0))
            as decimal(28, 12)
        ) as share_usd
    from capped
)

select
    file_id, source, at_ms, model_id, mode, provider, project, user_name, machine, api_key,
    workspace, calls, bucket, notional_usd, input_tokens, cache_write_tokens,
    cache_write_1h_tokens, cache_read_tokens, output_tokens, context_tokens,
    case when is_covered then 0 else web_searches end as web_searches,
    cast(case
        when is_covered then case when weight_usd > 0 then share_usd else 0 end
        when gives_money and cell_weight > 0 then cast(stated_usd * kept_share as decimal(28, 12))
        else stated_usd
    end as decimal(28, 12)) as stated_usd
from shared
union all
select
    file_id, source, at_ms, model_id, mode, provider, project, user_name, machine, api_key,
    workspace, calls, bucket, notional_usd, input_tokens, cache_write_tokens,
    cache_write_1h_tokens, cache_read_tokens, output_tokens, context_tokens, web_searches,
    stated_usd
from priced
where not exists (
    select 1 from cost_days where cost_days.provider = priced.provider and cost_days.day = priced.day
)
