-- One row is one row of a provider's export that no other export replaces.
-- Tokens and money come in separate exports, so each competes only with its own kind.
with named as (
    select
        charges.*,
        models.model,
        cast(floor(charges.at_ms / 86400000) as bigint) as day,
        charges.input_tokens + charges.cache_write_tokens + charges.cache_read_tokens
        + charges.output_tokens as tokens
    from picked_charges as charges
    inner join models on charges.model_id = models.model_id
),

per_call as (
    select *
    from named
    where charge_id is not null
    qualify row_number() over (
        partition by provider, charge_id order by tokens desc, stated_usd desc nulls last, file_id
    ) = 1
),

buckets as (
    select *, case when has_tokens then tokens else stated_usd end as amount
    from named
    where charge_id is null
    -- A report on one product is a part of any whole export of its day.
    qualify not is_subset or bool_and(is_subset) over (partition by provider, day)
),

exports as (
    select
        provider, day, has_tokens, source, file_id,
        count(workspace) > 0 as has_workspace,
        count(api_key) > 0 as has_key,
        count(user_name) > 0 as has_user,
        max(model_id) <> '' or max(bucket) is not null as has_model
    from buckets
    group by provider, day, has_tokens, source, file_id
),

grains as (
    -- Exports are compared by the dimensions that all of them have.
    select
        provider, day, has_tokens, source,
        bool_and(has_workspace) as by_workspace,
        bool_and(has_key) as by_key,
        bool_and(has_user) as by_user,
        bool_and(has_model) as by_model
    from exports
    group by provider, day, has_tokens, source
),

celled as (
    select
        buckets.*,
        concat_ws(
            '|',
            coalesce(case when by_workspace then workspace end, ''),
            coalesce(case when by_key then api_key end, ''),
            coalesce(case when by_user then user_name end, ''),
            coalesce(case when by_model then model end, '')
        ) as cell
    from buckets
    inner join grains using (provider, day, has_tokens, source)
),

cell_totals as (
    select
        provider, day, has_tokens, source, cell, file_id,
        sum(amount) as amount,
        count(*) as detail,
        min(content_hash) as content_hash
    from celled
    inner join files using (file_id)
    group by provider, day, has_tokens, source, cell, file_id
),

cell_winners as (
    select *
    from cell_totals
    qualify row_number() over (
        partition by provider, day, has_tokens, source, cell
        order by amount desc, detail desc, content_hash, file_id
    ) = 1
),

family_totals as (
    select *, sum(amount) over (partition by provider, day, has_tokens, source) as family_amount
    from cell_winners
),

winners as (
    -- One family names keys and another gives their ids, so a day takes only the larger family.
    select provider, day, has_tokens, source, cell, file_id
    from family_totals
    qualify rank() over (
        partition by provider, day, has_tokens order by family_amount desc, source
    ) = 1
),

standing as (
    select file_id, position, 0 as is_bucket from per_call
    union
    select file_id, position, 1 as is_bucket
    from celled
    inner join winners using (provider, day, has_tokens, source, cell, file_id)
)

select named.* exclude (model)
from named
inner join standing on named.file_id = standing.file_id and named.position = standing.position
