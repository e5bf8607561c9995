-- One row is the new usage of one day, week or month.
select
    cast(date_trunc('{period}', day) as date) as start,
    sum(if(kind = 'new', {tokens}, 0)) as new_tokens,
    sum(if(kind = 'new', cost_usd, 0)) as new_usd,
    sum(if(kind = 'late', {tokens}, 0)) as late_tokens,
    sum(if(kind = 'late', cost_usd, 0)) as late_usd,
    sum({tokens}) as whole_tokens,
    sum(cost_usd) as whole_usd
{chosen}
group by start
having whole_tokens <> 0 or whole_usd <> 0
order by start
