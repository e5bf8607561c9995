"""The sentences and charts of a report and of a batch of alerts, for every format alike."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime

from tailspend.analytics import words
from tailspend.analytics.alerts import Alert
from tailspend.analytics.findings import REPLAY_CAVEAT
from tailspend.analytics.groups import noun
from tailspend.analytics.overview import cost_notes
from tailspend.analytics.scope import zone_named
from tailspend.analytics.sessions import rereads
from tailspend.analytics.trend import Amount
from tailspend.analytics.unreported import Change, ChangedPeriod, ChangedSession
from tailspend.notify.digest import Digest
from tailspend.notify.page import Cell, Figure, Fill, Line, Page, Point, Section

SLATE, LATE, ALARM = "#3D4F66", "#A9B7C9", "#D55E00"
LISTED = 8  # of limits, stops, jobs or models
LISTED_ALERTS = 20


def report_page(found: Digest) -> Page:
    kicker = f"tailspend report · {_period(found)}"
    standing = [_jobs(found), _limits(found), _gaps(found)]
    if not found.changes:
        return Page(kicker=kicker, headline=found.headline, sections=_filled(standing))
    main, *others = found.changes
    return Page(
        kicker=kicker,
        headline=found.headline,
        summary=[" ".join(_findings(main)), *_amendments(main)],
        figures=_figures(main),
        sections=_filled([*_charts(main), _savings(found), *standing, *map(_other_basis, others)]),
        footer=list(_footer(found)),
    )


def alert_page(alerts: Sequence[Alert], zone: str) -> Page:
    first, others = alerts[0].text.partition(". ")[0].rstrip("."), len(alerts) - 1
    points = [Point(one.text, _moment(one.at, zone)) for one in alerts]
    return Page(
        kicker="tailspend alert",
        headline=first + (f", and {words.count(others, 'more alert')}" if others else ""),
        sections=[Section(points=_cut(points, LISTED_ALERTS))],
        footer=[f"Each alert is sent once. Times are in {zone}."],
    )


def _filled(sections: list[Section]) -> list[Section]:
    return [section for section in sections if section.lines or section.points]


def _cut(points: list[Point], most: int = LISTED) -> list[Point]:
    return points[:most] + _more(len(points) - most)


def _more(left_out: int) -> list[Point]:
    return [Point(f"And {left_out:,} more.")] if left_out > 0 else []


def _day(day: date) -> str:
    return f"{day:%b} {day.day}"


def _moment(moment: datetime, zone: str) -> str:
    local = moment.astimezone(zone_named(zone))
    return f"{_day(local)}, {local:%H:%M}"


def _period(found: Digest) -> str:
    scope = found.scope
    if found.since:
        return f"{_moment(found.since, scope.tz)} to {_moment(found.made_at, scope.tz)}"
    days = sorted(day for one in found.changes[:1] for day in (one.first_day, one.last_day) if day)
    span = " to ".join(f"{_day(day)}, {day.year}" for day in dict.fromkeys(days))
    parts = [span or _moment(found.made_at, scope.tz), scope.project, scope.model]
    return " · ".join(filter(None, parts))


def _findings(change: Change) -> Iterator[str]:
    totals = change.totals
    if not change.count:
        return
    if change.trend:
        yield change.trend.sentence
    if totals.reread_ratio:
        yield rereads(totals).strip()
    if totals.expired_usd >= 0.01:
        yield f"Rewriting expired caches cost {words.usd(totals.expired_usd)}."


def _amendments(change: Change) -> Iterator[str]:
    if change.late:
        yield f"Includes {change.late.written} that arrived late, from before the last report."
    if change.corrected_sessions:
        whose = words.count(change.corrected_sessions, noun("session", change.basis))
        yield (
            f"Spend already reported for {whose} is corrected by {change.corrections.signed}, "
            "as when prices change or a file is replaced or forgotten. "
            f"The net change is {change.net.signed}."
        )


def _figures(change: Change) -> list[Figure]:
    totals, kind = change.totals, noun("session", change.basis)
    if not change.count:
        return []
    size = words.usd(totals.cost_usd) if change.by_cost else words.tokens(totals.total_tokens)
    figures = [Figure(size, f"{change.basis} {'spend' if change.by_cost else 'tokens'}")]
    if change.count > len(change.top):
        top = f"top {len(change.top)} {kind}s" if change.top[1:] else f"top {kind}"
        figures.append(Figure(words.percent(change.top_share), f"from the {top}"))
    if totals.reread_ratio is not None:
        bound = "≥" if totals.reread_is_lower_bound and totals.reread_ratio < 0.995 else ""
        figures.append(Figure(bound + words.percent(totals.reread_ratio), "reread ratio"))
    return figures


def _charts(change: Change) -> list[Section]:
    return [_top(change), _buckets(change), _periods(change)] if change.count else []


def _periods(change: Change) -> Section:
    def size(amount: Amount) -> float:
        return max(amount.cost_usd if change.by_cost else amount.tokens, 0)

    def line(one: ChangedPeriod) -> Line:
        bar = [Fill(size(one.on_time) / most, SLATE), Fill(size(one.late) / most, LATE)]
        label = {"day": f"{one.start:%a} {_day(one.start)}", "week": f"From {_day(one.start)}"}
        detail = f"{one.late.written} of it arrived late" if size(one.late) and one.on_time else ""
        name = label.get(change.period, f"{one.start:%b %Y}") + " (late)" * (not one.on_time)
        return Line(name, [Cell(one.whole.written, bar)], detail)

    most = max((size(one.on_time) + size(one.late) for one in change.periods), default=0) or 1
    return Section(
        title=f"By {change.period}",
        columns=[change.period.title(), "Spend"],
        lines=[line(one) for one in change.periods if change.periods[1:] or one.late],
    )


def _buckets(change: Change) -> Section:
    def cell(shares: object, bucket: str) -> Cell:
        part = getattr(shares, bucket, None)
        return Cell(words.percent(part, 1), [Fill(part or 0, words.BUCKET_COLOURS[bucket])])

    totals = change.totals
    return Section(
        title="Where it went",
        intro=f"{words.tokens(totals.total_tokens)} tokens in all.",
        columns=["Bucket", "Of tokens", "Of cost"],
        lines=[
            Line(label, [cell(totals.token_shares, bucket), cell(totals.cost_shares, bucket)])
            for bucket, label in words.BUCKET_LABELS.items()
            if bucket != "other" or totals.cost_shares.other
        ],
    )


def _top(change: Change) -> Section:
    kind = noun("session", change.basis)
    return Section(
        title=f"Top {kind}s",
        columns=[kind.title(), "Spend"],
        lines=[_session(one, kind == "key") for one in change.top],
        is_for_chat=True,
    )


def _session(one: ChangedSession, is_key: bool) -> Line:
    """A session is best known by its place, and a key by its name."""
    name = words.short_id(one.session_id)
    label, aside = (name, one.place) if is_key or not one.place else (one.place, name)
    facts = [
        aside,
        f"{words.percent(one.share)} share",
        f"{words.tokens(one.total_tokens)} tokens" if one.total_tokens and one.cost_usd else "",
        f"{words.percent(one.reread_ratio)} reread" if one.reread_ratio else "",
        f"{one.late.written} arrived late" if one.late else "",
        "partly unpriced" if one.unpriced_tokens and one.cost_usd else "",
    ]
    amount = Amount(one.total_tokens, one.cost_usd or 0).written
    cell = Cell(amount, [Fill(one.share or 0, SLATE)])
    return Line(label, [cell], " · ".join(filter(None, facts)))


def _other_basis(change: Change) -> Section:
    return Section(
        title="Billed by providers",
        intro="From their exports. It overlaps the logged spend above, so the two are never added.",
        points=[Point(" ".join(_amendments(change)), f"{change.headline}.")],
    )


def _savings(found: Digest) -> Section:
    if not (advice := found.savings):
        return Section()
    return Section(
        title="Best savings",
        intro=advice.headline + " Only the dearest sessions were replayed." * advice.is_bounded,
        points=[
            Point(
                f"{one.evidence} {one.change}",
                f"{one.target.label}: {one.title}, to save {words.usd(one.saving_usd)}.",
            )
            for one in advice.remedies
        ],
    )


def _jobs(found: Digest) -> Section:
    return Section(title="Jobs", points=_cut([Point(one.text) for one in found.job_findings]))


def _limits(found: Digest) -> Section:
    lines = [
        Line(
            one.label,
            [Cell(words.percent(one.share), [Fill(one.share, ALARM if one.is_spent else SLATE)])],
            one.text + (f" · starts again on {_day(one.resets_on)}" if one.resets_on else ""),
        )
        for one in found.limits[:LISTED]
    ]
    stops = [Point(stop.text, _moment(stop.at, found.scope.tz)) for stop in found.stops]
    return Section(
        title="Limits",
        columns=["Limit", "Used"],
        lines=lines,
        is_for_chat=True,
        points=_more(len(found.limits) - LISTED) + _cut(stops),
    )


def _gaps(found: Digest) -> Section:
    points = [
        Point(
            f"They are not in the {change.basis} cost ({', '.join(change.unpriced_models)}). "
            "Give their rates under [prices] in the settings.",
            f"{words.tokens(change.totals.unpriced_tokens)} tokens are unpriced.",
        )
        for change in found.changes
        if change.totals.unpriced_tokens > 0
    ]
    if found.file_trouble:
        points.append(Point('"tailspend files" says which and why.', found.file_trouble))
    points += [Point(f"{one.name}: {one.reason}") for one in found.refusals]
    return Section(title="Missing from the totals", points=points)


def _footer(found: Digest) -> Iterator[str]:
    main = found.changes[0]
    if found.since:
        yield "This report covers all that has changed since the last one that was delivered."
    if found.savings:
        yield REPLAY_CAVEAT
    yield from cost_notes(main.basis, main.totals)
    yield f"Days are cut in {found.scope.zone(main.basis)}."
