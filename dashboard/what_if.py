"""The Session page's what-if: its controls, the curve of caps, and other single changes."""

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.explain import Explanation
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Policy
from tailspend.analytics.what_if import CAPS, Curve, WhatIf
from tailspend.dashboard import charts, parts, phrases
from tailspend.dashboard.parts import Column, Text
from tailspend.dashboard.view import View

NOTES = (1000, 2000, 5000, 10_000, 20_000, 40_000)
LIFETIMES = {"As it was": None, "5 minutes": SHORT_CACHE_S, "1 hour": LONG_CACHE_S}


def what_if(view: View, real: Explanation) -> None:
    parts.section("What if", "The same calls, priced again under the settings that you choose.")
    left, right = st.columns([1, 2], gap="large")
    with left:
        report = view.explain(real.session_id, _policy(view, real))
    with right, st.container(key="what-if"):
        if chosen := report.chosen:
            parts.callout(Text(chosen.text, tone="good" if chosen.saving_usd > 0 else "bad"))
        else:
            parts.callout(Text("Move a control to price a change.", tone="plain"))
        if report.curve:
            _curve(report.curve, chosen)
            parts.quiet(report.curve.text)
        else:
            parts.quiet("The context never grew enough for a restart to matter.")
    if real.what_ifs:
        parts.table("Other changes", COLUMNS, real.what_ifs)


def _policy(view: View, real: Explanation) -> Policy:
    peak = max(call.context_tokens for call in real.series)
    least = real.curve.points[0].cap_tokens if real.curve else peak
    caps = [cap for cap in CAPS if least <= cap < peak]
    usual = view.backend.rules.thresholds.note_tokens
    cap = _size("Context cap", "cap", [*caps, None], None) if caps else None
    note = _size("Hand-off note", "note", [*sorted({*NOTES, usual})], usual)
    lifetime = parts.choice("Cache lifetime", LIFETIMES, "cache", is_labelled=True)
    is_timed = real.schedule is not None
    return Policy(
        cap_tokens=cap,
        note_tokens=None if note == usual else note,
        cache_lifetime_s=lifetime,
        skips_idle_wakes=is_timed
        and st.toggle("No idle wake-ups", key="busy", bind="query-params"),
        fresh_each_wake=is_timed
        and st.toggle("A fresh session for each wake-up", key="fresh", bind="query-params"),
    )


def _size(label: str, key: str, sizes: list[int | None], default: int | None) -> int | None:
    names = {size: "None" if size is None else words.tokens(size) for size in sizes}
    options = {name: size for size, name in names.items()}
    chosen = st.select_slider(
        f"{label}, in tokens", list(options), names[default], key=key, bind="query-params"
    )
    return options[str(chosen)]


def _curve(curve: Curve, chosen: WhatIf | None) -> None:
    rows = {
        point.cap_tokens: {
            "x": point.cap_tokens,
            "y": point.cost_usd,
            "Cap": words.tokens(point.cap_tokens),
            "Restarts": f"{point.restarts:,}",
            "Cost": words.usd(point.cost_usd),
        }
        for point in curve.points
    }
    best, picked = (
        [rows[one.policy.cap_tokens]] if one and one.policy.cap_tokens else []
        for one in (curve.best, chosen)
    )
    x = charts.axis("Context cap, in tokens", charts.TOKENS, zero=False, nice=False, padding=24)
    uncapped = f"No cap: {words.usd(curve.uncapped_usd)}"
    parts.legend({"With a cap": charts.ACCENT, uncapped: charts.QUIET})
    charts.draw(
        "The session's cost at each context cap",
        charts.layer([*rows.values()], charts.LINE, x=x, y=charts.axis("Dollars", charts.USD)),
        charts.layer([{"y": curve.uncapped_usd}], charts.GUIDE | {"type": "rule"}),
        charts.layer(picked, {"type": "point", "color": charts.INK, "size": 220, "opacity": 1}),
        charts.layer(best, charts.DOT),
        charts.layer(best, {"type": "text", "text": "Best", "dy": 18}),
        charts.layer([*rows.values()], charts.HOVER),
        height=240,
    )


def _outcome(row: WhatIf) -> Text:
    if words.usd(row.saving_usd) == words.usd(0):
        return Text("The same")
    verb = "Saves" if row.saving_usd > 0 else "Loses"
    return Text(
        f"{verb} {words.usd(abs(row.saving_usd))}", tone="good" if verb == "Saves" else "bad"
    )


COLUMNS: list[Column[WhatIf]] = [
    Column("Other changes, one at a time", lambda row: row.label, "name"),
    phrases.COST,
    Column("Outcome", _outcome),
]
