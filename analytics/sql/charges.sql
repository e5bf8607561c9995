-- One row is one row of a provider's export that no other export replaces.
-- Tokens and money come in separate exports, so each competes only with its own kind.
with turns as (
    select
        file_id, position, at_ms, model_id, input_tokens, cache_write_tokens, cache_read_tokens,
        output_tokens,
        floor(at_ms / 60000) as minute_number,
        min(case when at_ms % 1000 > 0 then 1 when at_ms % 60000 > 0 then 1000 else 60000 end)
            over (partition by file_id, floor(at_ms / 86400000)) as precision_ms
    from picked_charges
    where source = 'cursor'
        and input_tokens + cache_write_tokens + cache_read_tokens + output_tokens > 0
),

coarse as (
    -- A spreadsheet may cut the time of a Cursor turn short. Its counts still tell which it is.
    select cut.file_id, cut.position
    from turns as cut
    inner join turns as fine using (
        minute_number, model_id, input_tokens, cache_write_tokens, cache_read_tokens, output_tokens
    )
    where cut.precision_ms > fine.precision_ms and abs(fine.at_ms - cut.at_ms) < cut.precision_ms
),

dated as not materialized (
    select
        *,
        cast(floor(at_ms / 86400000) as bigint) as day,
        input_tokens + cache_write_tokens + cache_read_tokens + output_tokens as tokens
    from picked_charges as seen
    where not exists (
        select 1 from coarse where coarse.file_id = seen.file_id and coarse.position = seen.position
    )
),

repeated as (
    select charge_id from dated where charge_id is not null group by charge_id having count(*) > 1
),

believed as (
    select *
    from dated
    where charge_id in (select charge_id from repeated)
    qualify row_number() over (
        partition by provider, charge_id
        order by tokens desc, stated_usd desc nulls last, user_name nulls last, file_id
    ) = 1
),

whole_days as (
    select distinct provider, day from dated where charge_id is null and not is_subset
),

buckets as not materialized (
    -- A report on one product is a part of any whole export of its day.
    select dated.*
    from dated
    left join whole_days on dated.provider = whole_days.provider and dated.day = whole_days.day
    where charge_id is null and (not is_subset or whole_days.day is null)
),

contests as (
    select provider, day, has_tokens, min(file_id) <> max(file_id) as is_contested
    from buckets
    group by provider, day, has_tokens
),

rivals as not materialized (
    select buckets.*
    from buckets
    inner join contests
        on buckets.provider = contests.provider and buckets.day = contests.day
        and buckets.has_tokens = contests.has_tokens
    where is_contested
),

exports as (
    select
        provider, day, has_tokens, source, file_id,
        count(workspace) > 0 as has_workspace,
        count(api_key) > 0 as has_key,
        count(user_name) > 0 as has_user,
        max(model_id) <> '' or max(bucket) is not null as has_model,
        case
            when count(distinct at_ms) > count(distinct floor(at_ms / 3600000)) then 60000
            when count(distinct at_ms) > 1 then 3600000
            else 86400000
        end as span_ms
    from rivals
    group by provider, day, has_tokens, source, file_id
),

grains as (
    -- Exports are compared by the dimensions that all of them have, and in the longest of their
    -- time buckets: two pages of an hourly report may each hold a part of the day.
    select
        provider, day, has_tokens, source,
        bool_and(has_workspace) as by_workspace,
        bool_and(has_key) as by_key,
        bool_and(has_user) as by_user,
        bool_and(has_model) as by_model,
        max(span_ms) as span_ms
    from exports
    group by provider, day, has_tokens, source
),

celled as not materialized (
    select
        rivals.*,
        concat_ws(
            '|',
            cast(at_ms - at_ms % span_ms as varchar),
            -- OpenAI reports these apart from completions.
            cast(rivals.has_tokens and concat(mode, rivals.model_id) like '%embedding%' as varchar),
            coalesce(case when by_workspace then workspace end, ''),
            coalesce(case when by_key then api_key end, ''),
            coalesce(case when by_user then user_name end, ''),
            coalesce(case when by_model then models.model end, '')
        ) as cell
    from rivals
    inner join grains
        on rivals.provider = grains.provider and rivals.day = grains.day
        and rivals.has_tokens = grains.has_tokens and rivals.source = grains.source
    inner join models on rivals.model_id = models.model_id
),

cell_totals as (
    select
        provider, day, has_tokens, source, cell, file_id,
        sum(case when has_tokens then tokens else stated_usd end) as amount,
        count(*) as detail,
        count(workspace) + count(api_key) + count(user_name) + count(nullif(model_id, '')) as names,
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
        order by amount desc, names desc, detail desc, content_hash, file_id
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
)

select *
from dated
where charge_id is not null
    and not exists (select 1 from repeated where repeated.charge_id = dated.charge_id)
union all
select * from believed
union all
select buckets.*
from buckets
inner join contests
    on buckets.provider = contests.provider and buckets.day = contests.day
    and buckets.has_tokens = contests.has_tokens
where not is_contested
union all
select celled.* exclude (cell)
from celled
inner join winners
    on celled.provider = winners.provider and celled.day = winners.day
    and celled.has_tokens = winners.has_tokens and celled.source = winners.source
    and celled.cell = winners.cell and celled.file_id = winners.file_id
