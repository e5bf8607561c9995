-- What has been said to the user. No row is ever updated and nothing here is summed, so the
-- union of two ledgers' rows is as good as either.

-- One row is a report that a server accepted. Ids rise, even if the clock is set back.
create table reports (
    report_id bigint not null,
    made_ms bigint not null,
    delivered_ms bigint not null
);

-- One row is all that one session had spent in one quarter of an hour, as a report knew it.
-- A report writes only the rows that changed; that of the latest report in `reports` stands.
-- Quarter hours, unlike days, stay the same when the time zone is changed.
create table reported (
    report_id bigint not null,
    basis varchar not null,
    session_id varchar not null,
    slot_ms bigint not null,
    calls bigint not null,
    input_tokens bigint not null,
    cache_write_tokens bigint not null,
    cache_read_tokens bigint not null,
    output_tokens bigint not null,
    reread_tokens bigint not null,
    expired_tokens bigint not null,
    unpriced_tokens bigint not null,
    cost_usd decimal(28, 12) not null,
    input_usd decimal(28, 12) not null,
    cache_write_usd decimal(28, 12) not null,
    cache_read_usd decimal(28, 12) not null,
    output_usd decimal(28, 12) not null,
    expired_usd decimal(28, 12) not null,
    estimated_usd decimal(28, 12) not null,
    notional_usd decimal(28, 12) not null
);

-- One row is an alert that has fired. Its topic fires again only at a higher level.
create table alerts (
    topic varchar not null,
    level bigint not null,
    at_ms bigint not null,
    text varchar not null
);
