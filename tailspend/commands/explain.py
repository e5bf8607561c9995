"""`tailspend explain`."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import click

from tailspend.analytics import words
from tailspend.analytics.explain import Explanation, explain
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Policy
from tailspend.analytics.scope import zone_named
from tailspend.analytics.what_if import Curve, WhatIf
from tailspend.terminal import output
from tailspend.terminal.advice import show_remedies, this_minute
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


def _size(flag: str, name: str, text: str) -> Any:
    return click.option(flag, name, callback=_tokens, metavar="TOKENS", help=text)


@click.command("explain")
@click.argument("prefix", metavar="ID")
@_size("--cap", "cap_tokens", "Replay with a restart at this context size.")
@_size("--note", "note_tokens", "The size of the hand-off note at a restart.")
@click.option("--cache", type=click.Choice(["5m", "1h"], False), help="Replay with this lifetime.")
@click.option("--skip-idle", "skips_idle_wakes", is_flag=True, help="Replay without idle wake-ups.")
@click.option("--fresh", "fresh_each_wake", is_flag=True, help="Replay each wake-up afresh.")
@_size("--trim", "fixed_cut_tokens", "Replay with this much less fixed context.")
@click.option("--as-model", metavar="MODEL", help="Replay at this model's prices.")
@click.option("--tz", metavar="ZONE", help="The time zone in which times are shown.")
@report_command(scoped=False)
def command(
    request: Request, prefix: str, cache: str | None, as_model: str | None, **changes: Any
) -> None:
    """Say why a session cost what it did, and what would have cost less.

    ID is any unique start of the session's id. Replay options combine. --csv lists every call.
    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    policy = Policy(cache_lifetime_s=LIFETIMES[cache], model=as_model, **changes)
    report = request.answer(explain, prefix, request.settings.rules, this_minute(), policy)
    if request.print_data(report, report.series[: request.limit]):
        return
    zone = request.scope.tz
    _show_findings(report, zone)
    output.bucket_table(report.session)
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
        _time(session.started_at, zone) + (f", for {words.duration(length)}" if length else ""),
    ]
    output.say(" · ".join(filter(None, facts)), dim=True)
    click.echo()
    for finding in report.findings:
        output.say(finding.text, indent="- ")
    if report.remedies:
        show_remedies(report.remedies, names_target=False)
    if (count := sum(remedy.is_in_total for remedy in report.remedies)) > 1:
        but = ", without the alternatives," if count < len(report.remedies) else ""
        output.say(
            f"Together{but} they would have saved {words.usd(report.saving_usd)}.", bold=True
        )
    elif report.what_ifs and not report.remedies:
        click.echo()
        output.say("No change would have saved enough to advise.", bold=True)


def _table(title: str, figures: Sequence[str], rows: list[list[str]]) -> None:
    if rows:
        output.table([Column(title, True), *map(Column, figures)], rows)


def _show_details(report: Explanation, limit: int) -> None:
    misses = [
        [
            m.cause.replace("_", " ").capitalize(),
            f"{m.calls:,}",
            words.tokens(m.tokens),
            words.usd(m.cost_usd),
        ]
        for m in report.misses
    ]
    _table("Cache misses", ("Calls", "Tokens", "Extra cost"), misses)
    tools = [
        [
            t.tool,
            f"{t.uses:,}",
            *map(words.tokens, (t.added_tokens, t.carried_tokens)),
            words.usd(t.cost_usd),
        ]
        for t in report.tools[:limit]
    ]
    _table("Tool results", ("Uses", "Added", "Resent", "Cost"), tools)
    subagents = [
        [
            s.thread_id,
            s.model or words.UNKNOWN,
            f"{s.calls:,}",
            words.usd(s.cost_usd),
            words.percent(s.share),
        ]
        for s in report.subagents[:limit]
    ]
    title = f"Subagents ({len(report.subagents):,})"
    _table(title, ("Model", "Calls", "Cost", "Share"), subagents)


def _change(cost_usd: float, before_usd: float) -> list[str]:
    percent = round(100 * (cost_usd / before_usd - 1)) if before_usd else 0
    return [words.usd(cost_usd), f"{percent:+,}%" if percent else "0%"]


def _show_what_ifs(report: Explanation, zone: str) -> None:
    cost, curve, chosen = report.session.cost_usd or 0, report.curve, report.chosen
    rows = [[one.label, *_change(one.cost_usd, cost)] for one in report.what_ifs]
    _table("What if", ("Cost", "Change"), rows)
    if curve:
        output.say(curve.text + _restarts(curve.best, zone))
        click.echo()
        _table("Cap", ("Restarts", "Cost", "Change"), _curve_rows(curve) if curve.best else [])
    if chosen:
        output.say(chosen.text + _restarts(chosen, zone), bold=True)
        click.echo()


def _restarts(what_if: WhatIf | None, zone: str) -> str:
    if not (what_if and what_if.restarts):
        return ""
    first = ", ".join(f"{one.step:,} ({_time(one.at, zone)})" for one in what_if.restarts[:3])
    rest = f" and {len(what_if.restarts) - 3:,} more" if what_if.restarts[3:] else ""
    return f" Restart before call {first}{rest}."


def _curve_rows(curve: Curve) -> list[list[str]]:
    best = curve.best and curve.best.policy.cap_tokens
    stride = -(-len(curve.points) // CURVE_ROWS)
    return [
        [
            words.tokens(point.cap_tokens) + (" (best)" if point.cap_tokens == best else ""),
            f"{point.restarts:,}",
            *_change(point.cost_usd, curve.uncapped_usd),
        ]
        for at, point in enumerate(curve.points)
        if at % stride == 0 or point.cap_tokens == best
    ]
