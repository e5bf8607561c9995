-- The state file of the limits, in SQLite. Days are ordinals, in the zone of the settings.

create table if not exists meta (name text primary key, value text not null);

-- One row is the prices of one model in one mode, as JSON; see ledger/rates.py.
create table if not exists rates (model_id text, mode text, spans blob, primary key (model_id, mode));

-- One row is how far the hook has read one transcript.
create table if not exists files (
    path text primary key, session_id text, stamp text, progress blob
);
create index if not exists files_of_session on files (session_id);

-- One row is one call that the hook or the wrapper saw. The last four columns are derived.
create table if not exists calls (
    call_id integer primary key, priority integer, session_id text, thread_id text, at_ms integer,
    model_id text, mode text, context_tokens integer, input_tokens integer,
    cache_write_tokens integer, cache_write_1h_tokens integer, cache_read_tokens integer,
    output_tokens integer, web_searches integer,
    action text,  -- its tools and the hashes of their inputs
    day integer, model text, tokens integer,
    nano_usd integer  -- null where unpriced
);
create index if not exists calls_of_thread on calls (session_id, thread_id, at_ms);

-- One row is one failed request that has not yet led to a stop.
create table if not exists errors (
    error_id integer primary key, session_id text, thread_id text, at_ms integer
);
create index if not exists errors_of_thread on errors (session_id, thread_id);

-- One row is one session that the hook or the wrapper saw.
create table if not exists sessions (
    session_id text primary key, project text, job text, user text,
    run_started_ms integer,
    run_spawns integer default 0,  -- the subagents that this run has been allowed to start
    run_blind_batches integer default 0  -- its tool batches that no transcript showed
);
create index if not exists sessions_of_run on sessions (run_started_ms);

-- One row is one session of the ledger.
create table if not exists published (
    session_id text primary key,
    fingerprint text,
    until_ms integer  -- the ledger holds none of its calls after this
);

-- One row is one session's use of one model on one day: as the ledger has it or, if `is_live`,
-- what must be added to that. Limits are sums over this table.
create table if not exists spend (
    session_id text, is_live integer, project text, job text, user text, model text, day integer,
    nano_usd integer, calls integer, tokens integer, subagents integer, unpriced_tokens integer
);
create index if not exists spend_of_session on spend (session_id);
create index if not exists spend_of_day on spend (day);

-- One row is one cause that stopped one session, or that refused a run (then the session is '').
create table if not exists stops (
    id text, session_id text, first_ms integer, last_ms integer, text text,
    primary key (id, session_id)
);
