"""What surrounds every page: navigation, filters, and redrawing when the ledger changes."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import streamlit as st

from tailspend.analytics.choices import Choices, choices
from tailspend.analytics.files import files, trouble
from tailspend.analytics.scope import Scope
from tailspend.dashboard import (
    files_page,
    jobs_page,
    parts,
    savings_page,
    session_page,
    spend_page,
    tail_page,
)
from tailspend.dashboard.backend import Backend
from tailspend.dashboard.filters import filters
from tailspend.dashboard.parts import Text
from tailspend.dashboard.reports import Reports
from tailspend.dashboard.view import View, link
from tailspend.ledger.errors import TailspendError

POLL_SECONDS = 0.4
NAMED_FILES = 3


@dataclass(frozen=True)
class Page:
    draw: Callable[[View], None]
    path: str
    is_filtered: bool = True


PAGES = {
    "Tail": Page(tail_page.draw, ""),
    "Session": Page(session_page.draw, "session", is_filtered=False),
    "Spend": Page(spend_page.draw, "spend"),
    "Savings": Page(savings_page.draw, "savings"),
    "Jobs": Page(jobs_page.draw, "jobs"),
    "Files": Page(files_page.draw, "files", is_filtered=False),
}


def draw(backend: Backend) -> None:
    routes = [
        st.Page(lambda: None, title=title, url_path=page.path or "tail", default=not page.path)
        for title, page in PAGES.items()
    ]
    title = st.navigation(routes, position="hidden").title
    st.set_page_config(f"{title} · tailspend", parts.asset("icon.svg"), layout="wide")
    started = time.monotonic()
    st.session_state.update(drawn_revision=backend.revision(), rests_until=started)
    with st.container(key="machinery"):
        st.html(parts.ASSETS / "style.css")
        st.html(f"<script>{parts.asset('links.js')}</script>", unsafe_allow_javascript=True)
        st.fragment(_follow_ledger, run_every=POLL_SECONDS)(backend)
    try:
        with Reports(backend) as reports:
            _page(backend, reports, title)
    except TailspendError as error:
        parts.callout(Text(str(error)))
    # Under agents that never stop writing, rest for as long as the drawing took.
    st.session_state["rests_until"] = 2 * time.monotonic() - started
    parts.show("drawn", title)


def report_bug(_: Exception) -> bool:
    """In place of Streamlit's own message, which is about its cloud. It logs the traceback."""
    parts.callout(Text("This page met a bug. The service's log has the details."))
    return True


def _follow_ledger(backend: Backend) -> None:
    state, revision = st.session_state, backend.revision()
    if state["drawn_revision"] != revision and time.monotonic() > state["rests_until"]:
        state["drawn_revision"] = revision
        st.rerun()


def _page(backend: Backend, reports: Reports, title: str) -> None:
    page, found = PAGES[title], reports.get(choices)
    # The demo's clock stops where its logs do. Otherwise every one of its jobs would be overdue.
    now = (backend.is_demo and found.latest_at) or datetime.now(UTC).replace(
        second=0, microsecond=0
    )
    with st.container(key="top", horizontal=True, vertical_alignment="center"):
        navigation = st.container()
        try:
            scope = _scope(page, found, backend.timezone, now)
        finally:
            with navigation:
                links = [Text(name, href=link(one.path)) for name, one in PAGES.items()]
                parts.show("navigation", links, title, backend.is_demo)
    with st.container(key=f"page-{title}"):
        with st.container(key="trouble"):
            if title != "Files":
                _trouble(reports)
        page.draw(View(backend, reports, found, scope, now))


def _scope(page: Page, found: Choices, timezone: str, now: datetime) -> Scope:
    if found.bases and page.is_filtered:
        return filters(found, timezone, now)
    if found.bases:
        # Streamlit drops a control's value from the URL unless it is drawn, so draw it unseen.
        with st.container(key="unseen"), suppress(TailspendError):
            filters(found, timezone, now)
    return Scope(tz=timezone)


def _trouble(reports: Reports) -> None:
    if problem := reports.get(trouble):
        troubled = [file for file in reports.get(files, NAMED_FILES).files if file.problems]
        names = ", ".join(files_page.name(file) for file in troubled)
        more = ", …" if len(troubled) == NAMED_FILES else "."
        parts.callout(Text(problem, names + more), Text("See why", href=link("files")))
