"""A ledger of every released format opens whole.

`ledgers/format_N.duckdb.gz` holds the synthetic sample logs, with one report and one alert.
"""

import gzip
import json
from pathlib import Path

import duckdb
import pytest

from tailspend.ledger import store
from tailspend.ledger.store import SCHEMA_VERSION

LEDGERS = Path(__file__).with_name("ledgers")
EXPECTED = json.loads((LEDGERS / "expected.json").read_text())


def opened(app, version):
    packed = LEDGERS / f"format_{version}.duckdb.gz"
    app.home.ledger.write_bytes(gzip.decompress(packed.read_bytes()))
    return app


def summary(app):
    with app.workspace().open() as db:
        rows = {table: db.value(f"select count(*) from {table}") for table in EXPECTED["rows"]}
    totals = {basis: app.totals("--basis", basis) for basis in ("logged", "billed")}
    figures = {basis: {name: totals[basis][name] for name in EXPECTED[basis]} for basis in totals}
    return {"rows": rows, **figures}


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_released_ledger_opens_with_its_totals(app, version):
    assert summary(opened(app, version)) == EXPECTED
    app.configure("[thresholds]\nidle_output_tokens = 201")  # derives everything again
    assert summary(app) == EXPECTED


def test_a_migration_happens_whole_or_not_at_all(app, monkeypatch):
    steps, read = {}, store.ledger_sql
    monkeypatch.setattr(store, "SCHEMA_VERSION", SCHEMA_VERSION + 1)
    monkeypatch.setattr(store, "ledger_sql", lambda name: steps.get(name) or read(name))
    next_step, addition = f"schema_{SCHEMA_VERSION + 1}", "create table added (id bigint);"
    steps[next_step] = f"{addition} delete from seen_calls; select error('cut short')"
    with pytest.raises(duckdb.Error, match="cut short"):
        opened(app, SCHEMA_VERSION).totals()
    steps[next_step] = addition
    assert summary(app) == EXPECTED
