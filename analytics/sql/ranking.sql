-- One row is one group and its size by the chosen measure. Wholly unpriced groups have none.
select {key} as key, sum({measure}) as amount, sum({tokens}) as tokens
from totals
where {chosen}
group by {key}
