"""The verdict for agents and gateways that ask over the API."""

from datetime import datetime

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.ledger.store import Db
from tailspend.limits.gauge import is_project
from tailspend.limits.state import copy_ledger
from tailspend.limits.tally import Tally, open_tally
from tailspend.limits.verdict import Asker, Verdict, judge
from tailspend.settings import Settings


def budget(
    db: Db,
    home: Home,
    settings: Settings,
    now: datetime,
    session: str | None = None,
    job: str | None = None,
    project: str | None = None,
    user: str | None = None,
    model: str | None = None,
) -> Verdict:
    """Whether a new run may start. A known session brings its own job, project and user."""
    if not settings.limits:
        return Verdict(allowed=True, reason=None, left_usd=None, limits=[], warnings=[])
    if model:
        from tailspend.ledger.models import identify  # slow to import

        model = identify(model).name
    with open_tally(home, settings) as tally:
        copy_ledger(db, tally)
        session = session and _full_session(tally, session)
        project = project and _full_project(tally, project)
        its_project, its_job, its_user = tally.labels(session or "")
        asker = Asker(
            session=session,
            job=job or its_job,
            project=project or its_project,
            user=user or its_user,
            model=model,
        )
        return judge(tally, asker, now)


def _full_session(tally: Tally, given: str) -> str:
    """Reports show the short form of an id, which must not pass for a new session's."""
    sql = "select distinct session_id from spend where instr(session_id, ?) = 1"
    known = [name for (name,) in tally.store.execute(sql, [given])]
    return _only([name for name in known if given in (name, words.short_id(name))], given)


def _full_project(tally: Tally, given: str) -> str:
    sql = "select distinct project from spend where project is not null"
    return _only([name for (name,) in tally.store.execute(sql) if is_project(name, given)], given)


def _only(matches: list[str], given: str) -> str:
    return matches[0] if len(matches) == 1 else given
