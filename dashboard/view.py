"""What a page draws from: the reports, the chosen scope, and links that keep it."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.choices import Choices
from tailspend.analytics.explain import NO_CHANGE, Explanation, explain
from tailspend.analytics.groups import Group
from tailspend.analytics.replay import Policy
from tailspend.analytics.scope import Basis, Scope, zone_named
from tailspend.dashboard.backend import Backend
from tailspend.dashboard.parts import Text
from tailspend.dashboard.reports import Reports

FILTERS = ("period", "since", "until", "project", "model", "basis")


@dataclass(frozen=True)
class View:
    backend: Backend
    reports: Reports
    choices: Choices
    scope: Scope
    now: datetime  # to the minute, so that reports that follow the clock can be kept

    def explain(self, session_id: str, policy: Policy = NO_CHANGE) -> Explanation:
        return self.reports.get(explain, session_id, self.backend.rules, self.now, policy)

    def time(self, moment: datetime) -> str:
        local = moment.astimezone(zone_named(self.scope.tz))
        year = "" if local.year == self.now.year else f", {local.year}"
        return f"{local:%b} {local.day}{year}, {local:%H:%M}"

    def name(self, session_id: str, group: Group, basis: Basis = "logged") -> Text:
        """A link to a session, by what makes it recognisable. A billed key has no page."""
        if basis == "billed":
            return Text(session_id or "(no key)", group.model)
        short = words.short_id(session_id)
        details = [self.time(group.started_at), group.model, *([short] if group.place else [])]
        return Text(group.place or short, " · ".join(details), link("session", id=session_id))


def link(page: str = "", **params: str) -> str:
    """The address of a page, with the filters as they stand."""
    kept = {name: st.query_params[name] for name in FILTERS if name in st.query_params}
    return f"./{page}?{urlencode(kept | params)}".removesuffix("?")
