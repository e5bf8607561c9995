"""Dates and times as people and spreadsheets spell them. What cannot be read becomes null."""

import re
from contextlib import suppress
from datetime import date

import polars as pl

from tailspend.ingest.options import Refusal
from tailspend.ledger.records import DAY_MS, EARLIEST_MS, LATEST_MS

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FILLERS = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|t|utc|gmt|[年月日]")
WORDS = re.compile(r"[0-9]{1,9}|[^\W0-9_]+")
CLOCK = (
    r"(?i)(?<hour>\d{1,2}):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))?\s*"
    r"(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>z|utc|gmt)?\s*"
    r"(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?"
)
ISO = ("%+", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d")
EXCEL_1970 = 25_569  # a spreadsheet counts days from the end of 1899


def times(cells: pl.Series, zone: str, order: str | None) -> pl.Series:
    """Epoch milliseconds. A time without an offset is in `zone`."""
    first = cells.drop_nulls().head(1)
    layout = next((iso for iso in ISO if not _laid_out(first, iso, zone).has_nulls()), None)
    at_ms = _laid_out(cells, layout, zone) if layout else cells.clear(len(cells)).cast(pl.Int64)
    if len(others := (at_ms.is_null() & cells.is_not_null()).arg_true()):
        spellings = cells[others].unique()
        spelt = _believable(_spelt(spellings, zone, order))
        at_ms.scatter(others, cells[others].replace_strict(spellings, spelt))
    return at_ms


def _laid_out(cells: pl.Series, layout: str, zone: str) -> pl.Series:
    """The quick way, for the layouts that programs write."""
    at = cells.str.to_datetime(layout, time_unit="ms", strict=False, cache=False)
    at_ms = _believable(at.dt.epoch("ms"))
    return at_ms if layout == "%+" else pl.select(_in_zone(pl.lit(at_ms), zone)).to_series()


def _believable(at_ms: pl.Series) -> pl.Series:
    return at_ms.set(~at_ms.is_between(EARLIEST_MS, LATEST_MS - 1).fill_null(True), None)


def _spelt(cells: pl.Series, zone: str, order: str | None) -> pl.Series:
    text = cells.str.replace(
        r"^(20\d\d)(\d\d)(\d\d)[T ]?(\d\d)(\d\d)(\d\d)(\D|$)", "$1-$2-$3 $4:$5:$6$7"
    )
    text = text.str.replace(r"^(20\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
    text = text.str.replace(r"(?i)(\s\d\d?)\s*([ap]\.?m\b)", "$1:00$2")
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    text = text.set(number.is_not_null(), None)
    dates = text.str.replace(CLOCK, " ")
    days = _days(dates.drop_nulls().unique().sort().to_list(), order)
    parts = (
        text.str.extract_groups(CLOCK)
        .struct.unnest()
        .with_columns(
            day=dates.replace_strict(days, default=None, return_dtype=pl.Int64), number=number
        )
    )
    wall_ms = pl.coalesce(
        pl.col("day") * DAY_MS + _clock_ms(),
        pl.when(pl.col("number") < 1e5).then(((pl.col("number") - EXCEL_1970) * DAY_MS).round()),
    ).cast(pl.Int64, strict=False)
    wall_ms = pl.when(wall_ms.is_between(0, LATEST_MS)).then(wall_ms)
    offset_ms = (_number("hours") * 60 + _number("minutes")) * 60_000
    at_ms = (
        pl.when(pl.col("number") >= 1e5)
        .then(_epoch_ms(pl.col("number")))
        .when(pl.col("sign") == "-")
        .then(wall_ms + offset_ms)
        .when(pl.col("sign").is_not_null() | pl.col("zone").is_not_null())
        .then(wall_ms - offset_ms)
        # A time that the clocks skipped is read as if they had not yet changed.
        .otherwise(pl.coalesce(_in_zone(wall_ms, zone), _in_zone(wall_ms + 3_600_000, zone)))
    )
    return parts.select(at_ms.cast(pl.Int64, strict=False)).to_series()


def _number(part: str) -> pl.Expr:
    return (
        pl.col(part).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)
    )


def _clock_ms() -> pl.Expr:
    half, hour = pl.col("half").str.to_lowercase(), _number("hour")
    hour = pl.when(half.is_not_null()).then(hour % 12 + (half == "p") * 12).otherwise(hour)
    seconds = hour * 3600 + _number("minute") * 60 + _number("second")
    return pl.when(seconds <= 86_400).then((seconds * 1000 + 1e-4).floor())


def _epoch_ms(number: pl.Expr) -> pl.Expr:
    """Only one of seconds, milli-, micro- and nanoseconds gives a year that we believe."""
    scaled = (number * scale for scale in (1e3, 1, 1e-3, 1e-6))
    return pl.coalesce(pl.when(ms < LATEST_MS).then((ms + 1e-3).floor()) for ms in scaled)


def _in_zone(wall_ms: pl.Expr, zone: str) -> pl.Expr:
    local = wall_ms.cast(pl.Datetime("ms"))
    return local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.epoch(
        "ms"
    )


def _days(spellings: list[str], order: str | None) -> dict[str, int]:
    """Days since 1970 for each spelling that is a date."""
    words = {
        text: [word for word in WORDS.findall(text.lower()) if not FILLERS.fullmatch(word)]
        for text in spellings
    }
    dates = {text: parts for text, parts in words.items() if len(parts) == 3}
    short = [parts for parts in dates.values() if re.fullmatch(r"\d\d \d+ \d\d?", " ".join(parts))]
    # No usage is from before 2020, so 26/10/14 has its year first.
    if min((int(parts[0]) for parts in short), default=0) >= 20 > min(int(p[2]) for p in short):
        for parts in short:
            parts[0] = f"20{parts[0]}"
    is_day_first = _is_day_first(dates, order)
    days = {}
    for text, parts in dates.items():
        with suppress(ValueError, OverflowError):
            days[text] = (_date(parts, is_day_first) - date(1970, 1, 1)).days
    return days


def _date(parts: list[str], is_day_first: bool) -> date:
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif parts[0].isalpha() or not (is_day_first or parts[1].isalpha()):
        month, day, year = parts
    else:
        day, month, year = parts
    number = MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
    return date(int(year) + (2000 if len(year) == 2 else 0), number, int(day))


def _is_day_first(dates: dict[str, list[str]], order: str | None) -> bool:
    """What the dates themselves show, else what the settings say."""
    pairs = {
        text.strip(" ,"): (int(parts[0]), int(parts[1]))
        for text, parts in dates.items()
        if "".join(parts).isdecimal() and len(parts[0]) < 4
    }
    shown = {first > 12 for first, second in pairs.values() if (first > 12) != (second > 12)}
    if len(shown) == 1:
        return shown.pop()
    unclear = [
        text for text, (first, second) in pairs.items() if first != second and first <= 12 >= second
    ]
    if order or not (unclear or shown):
        return order != "month-first"
    if not shown and all("." in text for text in unclear):
        return True  # nobody writes the month first with dots
    raise Refusal(
        f"the date {(unclear or list(pairs))[0]} could have its day or its month first. "
        'Set date_order = "day-first" or "month-first" in the settings.'
    )
