"""The searchable table of sessions, in which a click opens one."""

from typing import Any

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.groups import Ranking, noun
from tailspend.analytics.search import search
from tailspend.analytics.sessions import Session
from tailspend.dashboard import parts, phrases
from tailspend.dashboard.parts import Column
from tailspend.dashboard.view import View

ROWS = 10


def session_table(view: View, ranking: Ranking) -> None:
    kind = noun("session", ranking.basis)
    with parts.toolbar(f"All {kind}s", "Percentages are shares of its tokens."):
        text = st.text_input(
            f"Search {kind}s",
            type="search",
            placeholder="Project, job, model, user or id",
            max_chars=200,
            live=True,
            key="search",
            bind="query-params",
            label_visibility="collapsed",
            width=260,
        )
        parts.download(f"{kind}s", lambda: view.reports.fresh(search, ranking, text).sessions)
    with parts.paged(f"{ranking} {text}", ROWS) as page:
        found = view.reports.get(search, ranking, text, ROWS, page.offset)
        page.count = found.count
        if found.sessions:
            parts.table(f"All {kind}s", _columns(view, ranking), found.sessions)
        else:
            parts.quiet(f"No {kind} matches that.")


def _columns(view: View, ranking: Ranking) -> list[Column[Session]]:
    shares = [_share(bucket) for bucket in ("cache_read", "cache_write", "input")]
    figures = [phrases.CALLS, phrases.TOKENS, *shares, phrases.REREAD, phrases.COST]
    kind = noun("session", ranking.basis).title()
    return [
        Column(kind, lambda row: view.name(row.session_id, row, ranking.basis), "name"),
        *figures,
    ]


def _share(bucket: str) -> Column[Any]:
    label = words.BUCKET_LABELS[bucket]
    return Column(label, lambda row: words.percent(getattr(row.token_shares, bucket)), "minor")
