-- What each file showed. Analytics derives everything else from these tables and can rebuild it.
-- The columns of the seen_* tables are described in records.py.

-- One row is one version of a file: appending continues a version, rewriting starts the next.
create table files (
    file_id bigint not null,
    path varchar not null,
    member varchar not null,  -- the entry of an archive or the sheet of a workbook, else ''
    version integer not null,
    size bigint not null,
    stamp bigint not null,  -- changes whenever the file does; -1 once this version is past
    reader_version bigint not null,
    format varchar,
    position bigint not null,  -- unpacked bytes read so far
    content_hash varchar not null,  -- of those bytes
    state varchar,  -- what the reader must remember to go on
    lines bigint not null,
    records bigint not null,
    rejected bigint not null,
    refusal varchar,  -- why the file could not be read
    unfinished_line bigint  -- where a half-written record starts
);

-- One row is one rejected line, or a warning about a whole file.
create table problems (file_id bigint not null, line bigint, reason varchar not null);

-- One row is a file that stays out, and the path that the user named to forget it.
create table forgotten (path varchar not null, named varchar not null);

create table seen_calls (
    file_id bigint not null,
    position bigint not null,
    call_id bigint not null,
    request_key bigint,
    source varchar not null,
    priority tinyint not null,
    session_id varchar not null,
    copied_into varchar,
    thread_id varchar,
    at_ms bigint not null,
    is_time_estimated boolean not null,
    model_id varchar not null,
    mode varchar not null,
    provider varchar,
    input_tokens bigint not null,
    cache_write_tokens bigint not null,
    cache_write_1h_tokens bigint,
    cache_read_tokens bigint not null,
    output_tokens bigint not null,
    context_tokens bigint,
    web_searches bigint not null,
    stated_usd decimal(28, 12),
    is_partial boolean not null,
    is_reset boolean not null,
    tools varchar,
    tool_inputs varchar,
    project varchar,
    user_name varchar,
    machine varchar,
    api_key varchar
);

create table seen_results (
    file_id bigint not null,
    position bigint not null,
    run_id bigint not null,
    source varchar not null,
    session_id varchar not null,
    job varchar,
    at_ms bigint not null,
    time_source tinyint not null,
    model_id varchar not null,
    mode varchar not null,
    provider varchar,
    input_tokens bigint not null,
    cache_write_tokens bigint not null,
    cache_write_1h_tokens bigint,
    cache_read_tokens bigint not null,
    output_tokens bigint not null,
    web_searches bigint not null,
    stated_usd decimal(28, 12),
    is_delta boolean not null,
    own_input_tokens bigint not null,
    own_cache_write_tokens bigint not null,
    own_cache_read_tokens bigint not null,
    own_output_tokens bigint not null,
    total_key bigint,
    before_key bigint,
    is_error boolean not null,
    outcome varchar,
    turns bigint,
    duration_ms bigint,
    project varchar,
    user_name varchar,
    machine varchar,
    api_key varchar
);

create table seen_charges (
    file_id bigint not null,
    position bigint not null,
    charge_id bigint,
    source varchar not null,
    is_subset boolean not null,
    at_ms bigint not null,
    model_id varchar not null,
    mode varchar not null,
    provider varchar not null,
    has_tokens boolean not null,
    input_tokens bigint not null,
    cache_write_tokens bigint not null,
    cache_write_1h_tokens bigint,
    cache_read_tokens bigint not null,
    output_tokens bigint not null,
    context_tokens bigint not null,
    web_searches bigint not null,
    calls bigint not null,
    bucket varchar,
    stated_usd decimal(28, 12),
    notional_usd decimal(28, 12),
    workspace varchar,
    project varchar,
    user_name varchar,
    machine varchar,
    api_key varchar
);

create table seen_errors (
    file_id bigint not null,
    position bigint not null,
    error_id bigint not null,
    session_id varchar not null,
    thread_id varchar,
    at_ms bigint not null
);

-- What must be derived again, noted in the same transaction as the change to its rows.
create table stale_sessions (session_id varchar not null, changed_rows bigint not null);
create table stale_days (day bigint not null, changed_rows bigint not null);  -- UTC, since 1970

create table meta (name varchar not null, value varchar not null);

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
