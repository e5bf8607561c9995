-- One row is one session, or one group of another kind, with what makes it recognisable.
with chosen as (
    select {key} as key, * from totals where {chosen}
),

by_model as (
    select key, model, sum(cost_usd) as cost_usd, sum(output_tokens) as output_tokens
    from chosen
    group by key, model
),

main_models as (
    select key, model
    from by_model
    qualify row_number() over (
        partition by key order by cost_usd desc nulls last, output_tokens desc, model
    ) = 1
),

grouped as (
    select
        key,
        {sums},
        min(project) as project,
        min(job) as job,
        min(user_name) as user_name,
        min(started_ms) as started_ms,
        max(ended_ms) as ended_ms,
        sum(subagents) as subagents,
        sum(idle_wakes) as idle_wakes,
        max(wake_period_ms) as wake_period_ms
    from chosen
    group by key
)

select grouped.* exclude ({money}), {money_as_text}, {measure} as amount, main_models.model
from grouped
inner join main_models on grouped.key is not distinct from main_models.key
order by amount desc nulls last, {tokens} desc, grouped.key nulls last
