"""From what files showed to spend that counts once: the steps, in order, on any engine.

The inputs are `picked_calls`, `picked_results` and `picked_charges`: rows of the seen_* tables
that depend on no others. `picked_usage` must show the `usage` rows of the picked sessions.
"""

from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.rules import Rules, Thresholds


def derive_logged(db: Engine, rules: Rules) -> None:
    """Add the picked sessions' calls, runs and remainders."""
    if add_rates(db, "picked_calls", rules):
        parts = {name: db.reused(name, sql(name)) for name in ("calls", "steps")}
        parts |= {"wakes": wakes(rules.thresholds), "priced": priced("select * from calls")}
        db.add("usage", sql("call_usage", **parts))
    if add_rates(db, "picked_results", rules):
        db.stage("results", sql("results"))
        db.stage("booked", sql("booked"))
        db.add("runs", sql("runs", priced=priced(sql("timed_runs"))))
        db.add("usage", sql("remainder_usage", priced=priced(sql("remainders"))))


def derive_billed(db: Engine, rules: Rules) -> None:
    """Add the picked days' charges."""
    if add_rates(db, "picked_charges", rules):
        db.stage("charges", sql("joined_charges", priced=priced(sql("charges"), is_logged=False)))
        db.add("usage", sql("charge_usage", priced=priced("from charges", is_logged=False)))


def wakes(limits: Thresholds) -> str:
    """The one step that any threshold changes."""
    return sql(
        "wakes",
        min_intervals=limits.schedule_intervals,
        min_period_ms=limits.schedule_min_seconds * 1000,
        tolerance=limits.schedule_tolerance,
        idle_tool_calls=limits.idle_tool_calls,
        idle_output_tokens=limits.idle_output_tokens,
    )


def priced(rows: str, is_logged: bool = True) -> str:
    """A query that prices the rows of another."""
    return sql("price", rows=rows, is_logged=is_logged)


def add_rates(db: Engine, table: str, rules: Rules) -> bool:
    """Look up the models of a table that `rates` lacks. False if the table is empty."""
    models = db.rows(
        f"""
        select distinct wanted.model_id, wanted.mode, rates.model is null as is_new
        from (select distinct model_id, mode from {table}) as wanted
        left join rates on wanted.model_id = rates.model_id and wanted.mode = rates.mode
        """
    )
    if new := [(row["model_id"], row["mode"]) for row in models if row["is_new"]]:
        from tailspend.ledger.prices import rates_for  # slow to import, and seldom needed

        db.add_rows("rates", [rate for key in new for rate in rates_for(*key, rules.prices)])
    if models:
        db.view("models", "select distinct model_id, model from rates")
    return bool(models)
