"""The account of which alerts have fired, and the sessions that have reread enough for one."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from tailspend.analytics import words
from tailspend.analytics.engine import sql
from tailspend.ledger.records import NO_SESSION, from_ms, to_ms
from tailspend.ledger.store import Db


@dataclass(frozen=True, kw_only=True)
class Alert:
    topic: str
    level: int = 1  # a topic fires again only at a higher level
    at: datetime
    text: str


def reread_alerts(db: Db, threshold: int, since: datetime) -> list[Alert]:
    """The sessions at work since then that are past the threshold, at their latest doubling."""
    alerts = []
    query = sql("rereaders")
    for row in db.rows(query, threshold=threshold, since_ms=to_ms(since), no_session=NO_SESSION):
        level = threshold << ((row["reread_tokens"] // threshold).bit_length() - 1)
        place = row["job"] or words.short_project(row["project"] or "")
        name = words.short_id(row["session_id"]) + (f" ({place})" if place else "")
        cost = f" It has cost {words.usd(float(row['cost_usd']))}." if row["cost_usd"] else ""
        text = f"Session {name} has reread over {words.tokens(level)} tokens of its history.{cost}"
        topic = f"reread {row['session_id']}"
        alerts.append(Alert(topic=topic, level=level, at=from_ms(row["ended_ms"]), text=text))
    return alerts


def fire(db: Db, alerts: Iterable[Alert]) -> list[Alert]:
    """Record, and return, those that have not fired before."""
    levels = dict(db.run("select topic, max(level) from alerts group by topic").fetchall())
    new = []
    for alert in alerts:
        if alert.level > levels.get(alert.topic, 0):
            levels[alert.topic] = alert.level
            new.append(alert)
    db.add_rows("alerts", [(one.topic, one.level, to_ms(one.at), one.text) for one in new])
    return new


def recent_alerts(db: Db, limit: int = 50) -> list[Alert]:
    """The latest first."""
    query = f"""
        select topic, level, min(at_ms) as at_ms, arg_min(text, at_ms) as text
        from alerts
        group by topic, level
        order by at_ms desc, topic, level desc
        limit {limit:d}
    """
    return [
        Alert(topic=row["topic"], level=row["level"], at=from_ms(row["at_ms"]), text=row["text"])
        for row in db.rows(query)
    ]
