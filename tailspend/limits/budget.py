"""The verdict for agents and gateways that ask over the API."""

from datetime import datetime

from tailspend.home import Home
from tailspend.ledger.store import Db
from tailspend.limits.state import copy_ledger
from tailspend.limits.tally import open_tally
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
        its_project, its_job, its_user = tally.labels(session or "")
        asker = Asker(
            session=session,
            job=job or its_job,
            project=project or its_project,
            user=user or its_user,
            model=model,
        )
        return judge(tally, asker, now)
