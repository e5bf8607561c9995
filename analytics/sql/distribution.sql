-- One row is one point of the Pareto curve: the `place` largest groups and their sum.
-- The curve keeps the first {points} places and each hundredth of the rest.
with placed as (
    select
        cast(amount as double) as amount,
        row_number() over (order by amount desc) as place,
        count(*) over () as size,
        sum(amount) over (order by amount desc rows between unbounded preceding and current row)
            as running,
        sum(amount) over () as total
    from ranking
    where amount is not null
),

summary as (
    -- Quantiles are by nearest rank, so that each is a group that exists.
    select
        median(amount) as median,
        max(case when 10 * (place - 1) >= size - size % 10 then amount end) as p90,
        max(case when 100 * (place - 1) >= size - size % 100 then amount end) as p99,
        sum(cast(running as decimal(30, 12))) as area
    from placed
)

select place, size, running, total, median, p90, p99, area
from placed
cross join summary
where place <= {points} or floor(100 * place / size) > floor(100 * (place - 1) / size)
order by place
