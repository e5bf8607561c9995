"""Anyone's own usage table, as CSV or JSON lines: one call a row."""

import polars as pl

from tailspend.ingest.json_reader import CHAT_ROLES, PROSE
from tailspend.ingest.options import PlainColumn, ReadOptions, Refusal
from tailspend.ingest.table import Fields, Table, TableFormat, call_ids, column_name, stable_ids
from tailspend.ledger.records import MAIN_THREAD, NO_SESSION, Call, Priority

# OpenAI's names for the cached part. Beside one of them, the input count includes the cache.
CACHED_WITHIN = (
    "cached_tokens cached_input_tokens input_cached_tokens prompt_tokens_details_cached_tokens "
    "input_tokens_details_cached_tokens cached_prompt_tokens"
)
CACHE_COLUMNS: tuple[PlainColumn, ...] = ("cache_read_tokens", "cache_write_tokens")
SPELLINGS: dict[PlainColumn, str] = {
    "timestamp": "time datetime date_time created_at created ts date timestamp_utc",
    "session_id": "session sessionid conversation_id conversation",
    "model": "model_id model_name",
    "input_tokens": "input inputtokens uncached_input_tokens tokens_in",
    "prompt_tokens": "prompttokens",
    "cache_write_tokens": "cache_write cache_writes cachewritetokens cache_creation_input_tokens "
    "cache_creation_tokens cache_write_input_tokens input_cache_write_tokens "
    "prompt_tokens_details_cache_write_tokens input_tokens_details_cache_write_tokens",
    "cache_write_1h_tokens": "cache_write1h_tokens ephemeral_1h_input_tokens "
    "cache_creation_ephemeral_1h_input_tokens cache_creation_1h_tokens",
    "cache_read_tokens": "cache_read cache_reads cachereadtokens cache_read_input_tokens "
    + CACHED_WITHIN,
    "output_tokens": "output outputtokens completion_tokens tokens_out",
    "request_id": "requestid message_id response_id",
    "thread_id": "thread agent_id",
    "cost_usd": "costusd total_cost_usd cost",
    "project": "project_name",
    "user": "user_name user_id username",
}


def _names(column: PlainColumn, options: ReadOptions) -> list[str]:
    """The user's own name for a column, then ours and the usual others, also within `usage`."""
    own = {ours: column_name(theirs) for ours, theirs in options.columns.items()}
    usual = [column, *SPELLINGS[column].split()]
    usual += [f"usage_{name}" for name in usual if "tokens" in name]
    return [*([own[column]] if column in own else []), *(n for n in usual if n not in own.values())]


def _recognises(header: set[str], options: ReadOptions) -> bool:
    """Near misses count too, so that we can say which column they lack."""
    found = {column for column in SPELLINGS if header.intersection(_names(column, options))}
    has_counts = any("token" in name for name in header) or found >= {
        "input_tokens",
        "output_tokens",
    }
    return len(found) >= 3 and has_counts


def _read(table: Table) -> Fields:
    names = {column: _names(column, table.options) for column in SPELLINGS}
    _check_columns(table, names)
    raw, writes, reads = _inputs(table, names)
    long_writes = table.optional_count(*names["cache_write_1h_tokens"])
    table.reject(long_writes > writes, "its 1-hour cache writes are more than all its cache writes")
    at_ms = _time(table, names["timestamp"])
    session, thread = _id(table, names["session_id"]), _id(table, names["thread_id"])
    model = table.text(*names["model"]).fill_null("")
    output = table.count(*names["output_tokens"], required=True)
    thread = thread.set(((thread == session) | (thread == "main")).fill_null(True), MAIN_THREAD)
    given, named = table.text(*names["request_id"]), session.fill_null(NO_SESSION)
    return {
        "call_id": call_ids(
            table, given, named, [raw, writes, reads], output, at_ms, model, thread
        ),
        "source": "plain",
        "priority": pl.when(session.is_null())
        .then(Priority.NO_SESSION)
        .otherwise(Priority.TELEMETRY),
        "session_id": named,
        "thread_id": thread.set(session.is_null(), None),
        "at_ms": at_ms,
        "model_id": model,
        "input_tokens": raw,
        "cache_write_tokens": writes,
        "cache_write_1h_tokens": long_writes,
        "cache_read_tokens": reads,
        "output_tokens": output,
        "stated_usd": _cost(table, names["cost_usd"]),
        "project": table.text(*names["project"]),
        "user_name": _user(table, names["user"]),
    }


def _check_columns(table: Table, names: dict[PlainColumn, list[str]]) -> None:
    needed: list[PlainColumn] = ["timestamp", "session_id", "model", "output_tokens"]
    if not table.find(*names["prompt_tokens"]):
        needed.append("input_tokens")
    for column in needed:
        if not table.find(*names[column]):
            raise Refusal(
                f'it has no "{column}" column. Add one, or give its name under [columns] in the '
                f'settings, as {column} = "…".'
            )
    # A cache column under a name that we do not know would otherwise count as nothing.
    known = {name for spellings in names.values() for name in spellings}
    lacking = [column for column in CACHE_COLUMNS if not table.find(*names[column])]
    for name in table.columns if lacking else ():
        is_strange = "cach" in name and name not in known
        if is_strange and table.text(name).str.contains(r"^[1-9][\d,. ]{2,}$").any():
            raise Refusal(
                f'its column "{name:.60}" may be {" or ".join(lacking)}. Rename it, or say so '
                f'under [columns] in the settings, as {lacking[0]} = "{name:.60}".'
            )


def _inputs(table: Table, names: dict[PlainColumn, list[str]]) -> list[pl.Series]:
    writes = table.count(*names["cache_write_tokens"])
    reads = table.count(*names["cache_read_tokens"])
    given = table.count(*names["input_tokens"], *names["prompt_tokens"], required=True)
    read_name = (table.find(*names["cache_read_tokens"]) or "").removeprefix("usage_")
    input_name = (table.find(*names["input_tokens"]) or "").removeprefix("usage_")
    is_openai_style = read_name in CACHED_WITHIN.split() and input_name == "input_tokens"
    if input_name and (not is_openai_style or "input_tokens" in table.options.columns):
        return [given, writes, reads]
    return [table.uncached(given, writes + reads), writes, reads]


def _time(table: Table, names: list[str]) -> pl.Series:
    is_split = table.find("date") and table.find(*names) == "time"
    if is_split and table.text("time").str.contains(r"^\d\d?:").any():
        table.put("time", table.text("date") + " " + table.text("time").fill_null(""))
    return table.time(*names, zone=table.options.timezone or "UTC")


def _id(table: Table, names: list[str]) -> pl.Series:
    """A "conversation" or a "thread" may be its very text, of which only a hash is kept."""
    cells = table.text(*names)
    if table.find(*names) not in ("conversation", "thread"):
        return cells
    return ("chat-" + stable_ids(cells).cast(pl.String)).zip_with(cells.str.contains(PROSE), cells)


def _user(table: Table, names: list[str]) -> pl.Series:
    cells = table.text(*names)
    is_said = table.find(*CHAT_ROLES) or cells.str.contains(PROSE).any()
    if table.find(*names) == "user" and is_said and "user" not in table.options.columns:
        return table.text(*(name for name in names if name != "user"))
    return cells


def _cost(table: Table, names: list[str]) -> pl.Series:
    if table.find(*names) == "cost":
        table.reject(table.text("cost").str.contains(r"[\p{Sc}--$]"), '"cost" is not in dollars')
    cost = table.money(*names)
    table.reject(cost < 0, "its cost is below zero")
    return cost


PLAIN = TableFormat("plain usage table", Call, _recognises, _read, is_editable=True)
