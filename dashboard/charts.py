"""Charts, as plain Vega-Lite: building them with Altair would take longer than their queries."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.calendar import Period
from tailspend.analytics.usage import Usage

Spec = dict[str, Any]

INK = "currentColor"
QUIET = "#8A94A1"
ACCENT = "#2B8CC9"
ALARM = "#D55E00"
# Paul Tol's muted palette, for values that are not buckets.
PALETTE = ("#6F63C2", "#44AA99", "#DDCC77", "#CC6677", "#88CCEE", "#999933", "#AA4499")
USD = {
    "labelExpr": "format(datum.value, "
    "datum.value % 1 == 0 ? '$,.0f' : abs(datum.value) < 0.1 ? '$.2~r' : '$,.2f')"
}
TOKENS = {"labelExpr": "replace(format(datum.value, '~s'), 'G', 'B')"}
PERCENT = {"format": ".0%"}
COUNT = {"format": ",d", "tickMinStep": 1}

AREA: Spec = {"type": "area", "color": ACCENT, "opacity": 0.15, "line": {"color": ACCENT}}
LINE: Spec = {"type": "line", "color": ACCENT}
GUIDE: Spec = {"type": "line", "color": QUIET, "strokeDash": [4, 4], "strokeWidth": 1.5}
DOT: Spec = {"type": "circle", "color": ACCENT, "size": 80, "opacity": 1}
HOVER: Spec = {"type": "circle", "size": 250, "opacity": 0}  # something to point at, for a tooltip

CONFIG = {
    "background": "transparent",
    "axis": {
        "labelColor": INK,
        "labelOpacity": 0.7,
        "labelFontSize": 12,
        "labelOverlap": "parity",
        "labelSeparation": 12,
        "titleColor": INK,
        "titleOpacity": 0.7,
        "titleFontSize": 13,
        "titlePadding": 8,
        "gridColor": QUIET,
        "gridOpacity": 0.2,
    },
    "axisX": {"grid": False, "labelAngle": 0},
    "text": {"color": INK, "fontSize": 13},
}


def draw(description: str, *layers: Spec, height: int = 260) -> None:
    padding = {"left": 2, "right": 12, "top": 12, "bottom": 2}
    spec = {"layer": [one for one in layers if one], "config": CONFIG, "padding": padding}
    st.vega_lite_chart(spec=spec, height=height, width="stretch", alt=description)


def layer(rows: Sequence[Mapping[str, object]], mark: Spec, **encoding: Spec) -> Spec:
    """Rows hold `x` and `y`. Any text under a capitalised name makes the tooltip."""
    if not rows:
        return {}
    tips = [{"field": name} for name in rows[0] if name.istitle()]
    channels = {name: {"field": name, "type": "quantitative"} for name in "xy" if name in rows[0]}
    for name, more in encoding.items():
        channels[name] = channels.get(name, {}) | more
    return {
        "data": {"values": list(rows)},
        "mark": mark,
        "encoding": channels | ({"tooltip": tips} if tips else {}),
    }


def axis(title: str | None, style: Mapping[str, object] = {}, **scale: object) -> Spec:
    return {"title": title, "axis": {"tickCount": 5, **style}, "scale": scale}


def calendar_axis(starts: Sequence[date], period: Period) -> Spec:
    written = "%b %Y" if period == "month" else "%b %-d"
    style = {"labelExpr": f"utcFormat(toDate(datum.value), '{written}')"}
    title = "Week starting" if period == "week" else None
    return axis(title, style, domain=list(map(str, starts)), paddingInner=0.2) | {"type": "ordinal"}


def bucket_colours(usage: Usage | None = None) -> dict[str, str]:
    """By label. Other charges are left out unless this usage has some."""
    return {
        label: words.BUCKET_COLOURS[name]
        for name, label in words.BUCKET_LABELS.items()
        if name != "other" or (usage and usage.cost_shares.other)
    }


def stacked(colours: Mapping[str, str]) -> dict[str, Spec]:
    """The channels that colour and stack rows by their `Part`."""
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {
        "color": {"field": "Part", "scale": scale, "legend": None},
        "order": {"field": "place", "type": "quantitative"},
    }
