-- One row is one file, over all its versions. Files that need attention come first.
with counted as (
    select file_id, count(*) as used from usage where kind <> 'remainder' group by file_id
    union all
    select file_id, count(distinct run_id) as used from runs group by file_id
),

used as (
    select file_id, sum(used) as used from counted group by file_id
),

noted as (
    select file_id, count(*) as problems from problems group by file_id
),

merged as (
    select
        path,
        member,
        arg_max(file_id, version) as file_id,
        arg_max(format, version) as format,
        arg_max_null(refusal, version) as refusal,
        arg_max_null(unfinished_line, version) as unfinished_line,
        arg_max(rejected, version) as rejected,
        arg_max(coalesce(problems, 0), version) as problems,
        sum(lines) as lines,
        sum(records) as records,
        least(coalesce(sum(used), 0), sum(records)) as used
    from files
    left join used using (file_id)
    left join noted using (file_id)
    group by path, member
)

select
    *,
    count(*) over () as all_files,
    count(refusal) over () as refused_files,
    sum(rejected) over () as rejected_lines
from merged
order by refusal is null, problems = 0 and unfinished_line is null, path, member
{page}
