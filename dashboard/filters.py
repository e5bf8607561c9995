"""The controls that every page shares. Their values live in the URL."""

from datetime import date, datetime

import streamlit as st

from tailspend.analytics.choices import Choices, named_periods
from tailspend.analytics.scope import Scope, zone_named

ALL_TIME, CUSTOM = "All time", "Choose days"
WIDTH = 160
FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(2099, 12, 31)


def filters(choices: Choices, timezone: str, now: datetime) -> Scope:
    with st.container(horizontal=True, key="filters", vertical_alignment="center"):
        since, until = _days(now.astimezone(zone_named(timezone)).date())
        project, model = _name("project", choices.projects), _name("model", choices.models)
        basis = None
        if len(choices.bases) > 1:
            basis = st.segmented_control(
                "Basis",
                choices.bases,
                default="logged",
                required=True,
                format_func=str.capitalize,
                key="basis",
                bind="query-params",
                label_visibility="collapsed",
            )
    return Scope(since=since, until=until, tz=timezone, basis=basis, project=project, model=model)


def _days(today: date) -> tuple[date | None, date | None]:
    periods = named_periods(today)
    period = st.selectbox(
        "Period",
        [ALL_TIME, *periods, CUSTOM],
        key="period",
        bind="query-params",
        label_visibility="collapsed",
        width=WIDTH,
    )
    if period == CUSTOM:
        since = _day("First day", "since")
        st.html("to", width="content")
        return since, _day("Last day", "until")
    return periods.get(period, (None, None))


def _day(label: str, key: str) -> date | None:
    return st.date_input(
        label,
        None,
        FIRST_DAY,
        LAST_DAY,
        format="YYYY-MM-DD",
        key=key,
        bind="query-params",
        label_visibility="collapsed",
        width=WIDTH,
    )


def _name(key: str, names: list[str]) -> str | None:
    return st.selectbox(
        key.capitalize(),
        names,
        index=None,
        placeholder=f"All {key}s",
        accept_new_options=True,
        key=key,
        bind="query-params",
        label_visibility="collapsed",
        width=WIDTH,
    )
