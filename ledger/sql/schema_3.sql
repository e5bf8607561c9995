-- What has come from other ledgers, and what has gone to them.

-- One row is a path of `files` that another ledger's export brought.
create table restored (
    path varchar not null,
    carrier varchar,  -- the path of that export; null if it was pushed
    ledger_id varchar not null,
    exported_ms bigint not null
);

-- One row is a path of `files`, as a team's service last acknowledged it.
create table pushed (service_id bigint not null, path varchar not null, signature ubigint not null);

alter table stale_days add column changed_rows bigint default 1;
