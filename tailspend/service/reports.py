"""`GET /api/<report>`: the object that the command of the same name prints with `--json`."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from tailspend.analytics.explain import Explanation, explain
from tailspend.analytics.files import FilesReport, files
from tailspend.analytics.jobs import JobsReport, jobs
from tailspend.analytics.reconcile import ReconcileReport, reconcile
from tailspend.analytics.savings import SavingsReport, savings
from tailspend.analytics.sessions import SessionsReport, sessions
from tailspend.analytics.spend import SpendReport, spend
from tailspend.analytics.tail import TailReport, tail
from tailspend.ledger.errors import TailspendError
from tailspend.limits.budget import budget
from tailspend.limits.guarded import cannot_check, limit_settings
from tailspend.limits.verdict import Verdict
from tailspend.service import queries
from tailspend.service.answers import Answers
from tailspend.service.failures import documented
from tailspend.terminal.advice import this_minute

router = APIRouter(prefix="/api", tags=["Reports"], responses=documented(422))


async def _answers(request: Request) -> Answers:
    answers: Answers = request.app.state.answers
    return answers


Answer = Annotated[Answers, Depends(_answers)]


@router.get("/sessions", response_model=SessionsReport)
def get_sessions(query: Annotated[queries.Listing, Query()], answer: Answer) -> Response:
    """Sessions, dearest first."""
    return answer(sessions, answer.scope(query), query.limit, query.offset)


@router.get("/tail", response_model=TailReport)
def get_tail(query: Annotated[queries.TailQuery, Query()], answer: Answer) -> Response:
    """How much the largest few sessions make of the total. Without `limit`, it lists the top."""
    ranking = query.top, query.by, query.measure
    return answer(tail, answer.scope(query), *ranking, query.limit, query.offset)


@router.get("/spend", response_model=SpendReport)
def get_spend(query: Annotated[queries.SpendQuery, Query()], answer: Answer) -> Response:
    """Totals by period, in order, or by a dimension, dearest first."""
    return answer(spend, answer.scope(query), query.by, query.split, query.limit, query.offset)


@router.get("/explain/{id:path}", response_model=Explanation, responses=documented(404))
def get_explain(
    id: queries.Name, query: Annotated[queries.ExplainQuery, Query()], answer: Answer
) -> Response:
    """Why a session cost what it did, and what would have cost less. `id` is any unique start."""
    return answer(explain, id, answer.service.rules, this_minute(), query.policy())


@router.get("/savings", response_model=SavingsReport)
def get_savings(query: Annotated[queries.Listing, Query()], answer: Answer) -> Response:
    """The changes that would have saved the most, each with its setting."""
    return answer(savings, answer.scope(query), answer.service.rules, query.limit, query.offset)


@router.get("/jobs", response_model=JobsReport)
def get_jobs(query: Annotated[queries.Listing, Query()], answer: Answer) -> Response:
    """Scheduled jobs, with their failures, missed and idle runs, spikes, creep and overlaps."""
    now = None if answer.service.is_demo else this_minute()  # sample jobs are never overdue
    return answer(jobs, answer.scope(query), answer.service.rules, now, query.limit, query.offset)


@router.get("/reconcile", response_model=ReconcileReport)
def get_reconcile(query: Annotated[queries.ReconcileQuery, Query()], answer: Answer) -> Response:
    """Logged against billed spend, for each UTC day and model. Pages go from the largest gap."""
    bills = tuple(query.key), tuple(query.workspace)
    return answer(reconcile, answer.scope(query), *bills, query.limit, query.offset)


@router.get("/files", response_model=FilesReport)
def get_files(query: Annotated[queries.Paged, Query()], answer: Answer) -> Response:
    """What was read or refused, and why. Files that need attention come first."""
    return answer(files, query.limit, query.offset)


@router.get("/budget")
def get_budget(query: Annotated[queries.BudgetQuery, Query()], answer: Answer) -> Verdict:
    """Whether a new run may start. A limit on something that is left out does not apply."""
    home = answer.service.workspace.home
    try:
        settings = limit_settings(home)  # not the earlier ones, which the service keeps on a fault
    except (TailspendError, OSError) as error:
        return Verdict(False, cannot_check(error), left_usd=None, limits=[], warnings=[])
    with answer.service.open() as db:
        return budget(db, home, settings, datetime.now(UTC), **query.model_dump())
