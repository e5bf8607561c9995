"""A session's context and cost, call by call."""

from tailspend.analytics import words
from tailspend.analytics.call_chart import CONTEXT_BUCKETS, Span, main_thread, spans
from tailspend.analytics.explain import CallPoint
from tailspend.dashboard import charts, parts
from tailspend.dashboard.view import View

EXPIRY = {"type": "point", "shape": "triangle-down", "filled": True, "size": 40, "yOffset": -6}


def context_chart(view: View, calls: list[CallPoint]) -> None:
    thread = main_thread(calls)
    found = list(spans(thread))
    whose = "each call" if len(thread) == len(calls) else "each call of the main agent"
    parts.section("Context per call", f"Everything that was sent on {whose}.")
    rows = [
        {"x": span.calls_before, "x2": span.last_call, "y": tokens, "place": place}
        | _tip(view, span)
        | {"Part": words.BUCKET_LABELS[bucket], "Tokens": words.tokens(tokens)}
        for span in found
        for place, (bucket, tokens) in enumerate(span.tokens.items())
    ]
    expiries = [{"x": s.last_call, "y": s.context_tokens} for s in found if s.has_expiry]
    resets = [{"x": span.calls_before} for span in found if span.has_reset]
    colours = {words.BUCKET_LABELS[one]: words.BUCKET_COLOURS[one] for one in CONTEXT_BUCKETS}
    marks = {"Expired": charts.ALARM} if expiries else {}
    parts.legend(colours | marks | ({"Compaction": charts.QUIET} if resets else {}))
    charts.draw(
        "The context of each call, stacked by bucket",
        charts.layer(
            rows,
            {"type": "bar", "orient": "vertical", "x2Offset": 0.6, "cornerRadius": 0},
            x=charts.axis("Call", charts.COUNT, nice=False),
            x2={"field": "x2"},
            y=charts.axis("Tokens", charts.TOKENS) | {"stack": "zero"},
            **charts.stacked(colours),
        ),
        charts.layer(resets, charts.GUIDE | {"type": "rule"}),
        charts.layer(expiries, EXPIRY | {"color": charts.ALARM, "opacity": 1}),
    )


def cost_chart(view: View, calls: list[CallPoint]) -> None:
    parts.section("Cost so far", "A curve that bends upward means that calls grow dearer.")
    rows = [
        {"x": span.last_call, "y": span.cumulative_usd}
        | _tip(view, span)
        | {"Cost": words.usd(span.cumulative_usd)}
        for span in spans(calls)
    ]
    origin = {"x": 0, "y": 0}
    parts.legend({"This session": charts.ACCENT, "If every call cost the same": charts.QUIET})
    charts.draw(
        "The cumulative cost, against a straight line",
        charts.layer(
            [origin, *rows],
            charts.LINE,
            x=charts.axis("Call", charts.COUNT, nice=False),
            y=charts.axis("Dollars", charts.USD),
        ),
        charts.layer([origin, rows[-1]], charts.GUIDE),
        charts.layer(rows, charts.HOVER),
    )


def _tip(view: View, span: Span) -> dict[str, object]:
    return {"Call": f"{span.last_call:,}", "Time": view.time(span.at)}
