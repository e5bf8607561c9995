"""`tailspend explain`."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

import click

from tailspend.analytics import words
from tailspend.analytics.explain import Explanation, explain
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Policy
from tailspend.analytics.scope import zone_named
from tailspend.analytics.what_if import Curve, WhatIf
from tailspend.terminal import output
from tailspend.terminal.advice import change, show_remedies, this_minute
from tailspend.terminal.option_types import one_of
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, report_command

LIFETIMES = {"5m": SHORT_CACHE_S, "1h": LONG_CACHE_S, None: None}
SHOWN = 5
CURVE_ROWS = 8


def _tokens(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (
        size := re.fullmatch(r"(\d{1,10}(?:\.\d+)?) ?([km]?)", re.sub("[,_]", "", text.lower()))
    ):
        raise click.BadParameter("give a number of tokens, such as 80000 or 80k.")
    return round(float(size[1]) * {"": 1, "k": 1000, "m": 10**6}[size[2]])


_size = partial(click.option, callback=_tokens, metavar="TOKENS")


@click.command("explain")
@click.argument("prefix", metavar="ID")
@_size("--cap", "cap_tokens", help="Replay with a restart at this context size, as 80k.")
@_size("--note", "note_tokens", help="The size of the hand-off note at a restart.")
@click.option("--cache", type=one_of("5m", "1h"), help="Replay with this cache lifetime.")
@click.option("--skip-idle", "skips_idle_wakes", is_flag=True, help="Replay without idle wake-ups.")
@click.option("--fresh", "fresh_each_wake", is_flag=True, help="Replay each wake-up afresh.")
@_size("--trim", "fixed_cut_tokens", help="Replay with this much less fixed context.")
@click.option("--as-model", metavar="MODEL", help="Replay at this model's prices.")
@click.option("--tz", metavar="ZONE", help="The time zone in which times are shown.")
@report_command(scoped=False)
def command(
    request: Request, prefix: str, cache: str | None, as_model: str | None, **changes: Any
) -> None:
    """Say why a session cost what it did, and what would have cost less.

    ID is any unique start of the session's id, or a job or project for its dearest session.
    Replay options combine. --csv lists every call.
    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    policy = Policy(cache_lifetime_s=LIFETIMES[cache], model=as_model, **changes)
    report = request.answer(explain, prefix, request.settings.rules, this_minute(), policy)
    if request.print_data(report, report.series[: request.limit]):
        return
    zone = request.scope.tz
    _show_findings(report, zone)
    output.bucket_table(report.session)
    if report.session.cost_usd is not None:
        _show_details(report, SHOWN if request.limit is None else request.limit)
    _show_what_ifs(report, zone)
    output.notes(report.notes)


def _time(moment: datetime, zone: str) -> str:
    return f"{moment.astimezone(zone_named(zone)):%b %d %H:%M}"


def _show_findings(report: Explanation, zone: str) -> None:
    session = report.session
    output.say(report.headline, bold=True)
    length = (session.ended_at - session.started_at).total_seconds()
    facts = [
        session.place,
        session.model,
        words.count(session.calls, "call") if session.calls else "",
        _time(session.started_at, zone)
        + (f", for {words.duration(length)}" if length >= 1 else ""),
    ]
    output.say(" · ".join(filter(None, facts)), dim=True)
    if report.findings:
        click.echo()
    for finding in report.findings:
        output.say(finding.text, indent="- ")
    show_remedies(report.remedies, names_target=False)
    if report.what_ifs and not report.remedies:
        click.echo()
        output.say("No change would have saved enough to advise.", bold=True)


def _table(caption: str, titles: Sequence[str], rows: list[list[str]]) -> None:
    if rows:
        output.say(caption)
        output.table([Column(titles[0], True), *map(Column, titles[1:])], rows)


def _show_details(report: Explanation, limit: int) -> None:
    _table(
        "Misses of the cache, and what they cost beyond reading it:",
        ("Cause", "Calls", "Tokens", "Cost"),
        [
            [
                miss.cause.replace("_", " ").capitalize(),
                f"{miss.calls:,}",
                words.tokens(miss.tokens),
                words.usd(miss.cost_usd),
            ]
            for miss in report.misses
        ],
    )
    _table(
        "What tools added to the context, and what later calls paid to resend it:",
        ("Tool", "Uses", "Added", "Resent", "Cost"),
        [
            [
                tool.tool,
                f"{tool.uses:,}",
                words.tokens(tool.added_tokens),
                words.tokens(tool.carried_tokens),
                words.usd(tool.cost_usd),
            ]
            for tool in report.tools[:limit]
        ],
    )
    count = len(report.subagents)
    _table(
        f"The dearest {limit} of {count:,} subagents:" if limit < count else "Its subagents:",
        ("Subagent", "Model", "Calls", "Cost", "Share"),
        [
            [
                one.thread_id,
                one.model or words.UNKNOWN,
                f"{one.calls:,}",
                words.usd(one.cost_usd),
                words.percent(one.share),
            ]
            for one in report.subagents[:limit]
        ],
    )


def _cost_cells(cost_usd: float, before_usd: float) -> list[str]:
    return [words.usd(cost_usd), change(cost_usd / before_usd if before_usd else 1)]


def _show_what_ifs(report: Explanation, zone: str) -> None:
    cost, curve, chosen = report.session.cost_usd or 0, report.curve, report.chosen
    rows = [[one.label, *_cost_cells(one.cost_usd, cost)] for one in report.what_ifs]
    _table("The session replayed with one change at a time:", ("What if", "Cost", "Change"), rows)
    if curve and curve.best:
        caption = curve.text + _restarts(curve.best, zone)
        _table(caption, ("Cap", "Restarts", "Cost", "Change"), _curve_rows(curve))
    elif curve:
        output.say(curve.text)
        click.echo()
    if chosen:
        output.say(chosen.text + _restarts(chosen, zone), bold=True)
        click.echo()


def _restarts(what_if: WhatIf | None, zone: str) -> str:
    if not (what_if and what_if.restarts):
        return ""
    first = [
        f"{one.step:,}{f' of {one.thread_id}' if one.thread_id else ''} ({_time(one.at, zone)})"
        for one in what_if.restarts[:3]
    ]
    rest = f" and {len(what_if.restarts) - 3:,} more" if what_if.restarts[3:] else ""
    return f" The restarts would come before call{'s' * (len(first) > 1)} {', '.join(first)}{rest}."


def _curve_rows(curve: Curve) -> list[list[str]]:
    best = curve.best and curve.best.policy.cap_tokens
    stride = -(-len(curve.points) // CURVE_ROWS)
    return [
        [
            words.tokens(point.cap_tokens) + (" (best)" if point.cap_tokens == best else ""),
            f"{point.restarts:,}",
            *_cost_cells(point.cost_usd, curve.uncapped_usd),
        ]
        for at, point in enumerate(curve.points)
        if at % stride == 0 or point.cap_tokens == best
    ]
