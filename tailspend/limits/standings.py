"""How full every limit is, for reports and alerts."""

from collections.abc import Iterator
from datetime import date, datetime

from tailspend.home import Home
from tailspend.ledger.records import to_ms
from tailspend.ledger.store import Db
from tailspend.limits.gauge import COLUMNS, Gauge, Standing, Use, fullest_first
from tailspend.limits.state import copy_ledger
from tailspend.limits.tally import SUMS, Tally, open_tally
from tailspend.settings import Settings

ACTIVE_DAYS = 7  # a session that has been quiet for longer is taken to be over


def standings(db: Db, home: Home, settings: Settings, now: datetime) -> list[Standing]:
    """Each budget of each holder, fullest first. A budget per run has none between runs."""
    if not settings.limits:
        return []
    with open_tally(home, settings) as tally:
        copy_ledger(db, tally)
        today = tally.day(to_ms(now))
        gauges = [Gauge(limit, today) for limit in settings.limits if limit.per != "run"]
        found = {
            standing.id: standing
            for gauge in gauges
            for name, use in _holders(tally, gauge, today)
            for standing in gauge.standings(name, use)
        }
    return fullest_first(list(found.values()))


def _holders(tally: Tally, gauge: Gauge, today: date) -> Iterator[tuple[str, Use]]:
    limit = gauge.limit
    column = COLUMNS[limit.scope]
    rows = f"from spend where {gauge.in_period}"
    if limit.name or limit.scope == "all":
        tally.store.create_function("covers", 1, gauge.covers)
        sql = f"select {SUMS}, max(day) {rows} and covers({column})"
        yield limit.name or "", Use(*tally.store.execute(sql).fetchone())
        return
    since = today.toordinal() - ACTIVE_DAYS if limit.scope == "session" else 0
    sql = f"select {column}, {SUMS}, max(day) {rows} and {column} is not null group by {column}"
    for name, *use in tally.store.execute(f"{sql} having max(day) >= {since}"):
        yield name, Use(*use)
