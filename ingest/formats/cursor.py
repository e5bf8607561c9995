"""Cursor's usage export. A row is a whole agent turn, and its four counts never overlap."""

import polars as pl

from tailspend.ingest.table import Fields, Table, TableFormat, marked_by, row_ids
from tailspend.ledger.records import Charge

WRITES, RAW = "input_w_cache_write", "input_w_o_cache_write"
# What Kind or Cost says of a turn that Cursor does not bill. A user's own key is billed elsewhere.
UNBILLED = r"(?i)included|free|no charge|not charged|user api key"


def _read(table: Table) -> Fields:
    at_ms, model, user = table.time("date"), table.text("model"), table.text("user")
    # A personal export names no user. Times to the millisecond tell turns apart without one.
    owner = [] if (at_ms % 1000 > 0).any() else [user]
    return {
        "source": "cursor",
        "provider": "cursor",
        "charge_id": row_ids(table.parts, at_ms, model, *owner),
        "at_ms": at_ms,
        "model_id": model,
        "user_name": user,
        "input_tokens": table.count(RAW),
        "cache_write_tokens": table.count(WRITES),
        "cache_read_tokens": table.count("cache_read"),
        "output_tokens": table.count("output_tokens", "output"),
        **_money(table),
    }


def _money(table: Table) -> Fields:
    """The Cost of a turn that a plan includes is only its worth."""
    cell = table.text("cost")
    words = table.text("kind").str.normalize("NFKC").fill_null("") + " " + cell.fill_null("")
    if table.find("cost"):
        table.put("cost", cell.set(cell.str.contains(f"{UNBILLED}|^-$").fill_null(False), None))
    cost = pl.lit(table.money("cost"))
    return {
        "stated_usd": pl.when(words.str.contains(UNBILLED)).then(0).otherwise(cost),
        "notional_usd": pl.when(words.str.contains("(?i)included")).then(cost.fill_null(0)),
    }


USAGE = TableFormat("Cursor usage", Charge, marked_by(WRITES, RAW), _read)
