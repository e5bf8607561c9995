"""Sessions, dearest first."""

from dataclasses import dataclass

from tailspend.analytics import words
from tailspend.analytics.engine import Engine
from tailspend.analytics.groups import Group, Ranking, group_fields, noun
from tailspend.analytics.overview import Overview, overview
from tailspend.analytics.scope import Scope
from tailspend.analytics.usage import Usage


@dataclass(frozen=True, kw_only=True)
class Session(Group):
    session_id: str


@dataclass(frozen=True, kw_only=True)
class SessionsReport(Overview):
    headline: str
    count: int  # of all the sessions, whatever the page
    sessions: list[Session]


def sessions(db: Engine, scope: Scope, limit: int | None = None, offset: int = 0) -> SessionsReport:
    head = overview(db, scope)
    ranking = Ranking(scope, head.basis)
    count = ranking.stage(db)
    rows = ranking.rows(db, limit, offset)
    subject = words.count(count, noun("session", head.basis))
    return SessionsReport(
        **vars(head),
        headline=f"{subject} {spent(head.totals)}.{rereads(head.totals)}",
        count=count,
        sessions=[Session(session_id=row["key"], **group_fields(row)) for row in rows],
    )


def spent(usage: Usage) -> str:
    """The verb and object of a sentence about some usage."""
    if usage.total_tokens and not usage.cost_usd:
        return f"used {words.tokens(usage.total_tokens)} tokens"
    return f"cost {'at least ' if usage.unpriced_tokens else ''}{words.usd(usage.cost_usd)}"


def rereads(usage: Usage) -> str:
    """A sentence to follow a headline, where there is anything to say."""
    if not usage.reread_ratio:
        return ""
    lead = "At least " if usage.reread_is_lower_bound else ""
    return f" {lead}{words.percent(usage.reread_ratio)} of all tokens were history sent again."
