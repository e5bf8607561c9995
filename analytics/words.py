"""How numbers and names are written, in every front end."""

import re

BUCKET_LABELS = {
    "cache_read": "Cache read",
    "cache_write": "Cache write",
    "input": "Raw input",
    "output": "Output",
    "other": "Other",
}
# From Okabe and Ito's palette, which stays distinct with every common colour blindness.
BUCKET_COLOURS = {
    "cache_read": "#0072B2",
    "cache_write": "#E69F00",
    "input": "#009E73",
    "output": "#CC79A7",
    "other": "#999999",
}
UNKNOWN = "–"


def usd(amount: float | None) -> str:
    if amount is None:
        return "unpriced"
    sign, size = "-" if amount < 0 else "", abs(amount)
    if 0 < size < 0.0001:
        return f"{sign}<$0.0001"
    return f"{sign}${size:.4f}" if 0 < size < 0.01 else f"{sign}${size:,.2f}"


def tokens(count: float) -> str:
    """Three significant digits: 950, 12.7k, 508M."""
    for size, unit in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(count) >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return f"{count:.0f}"


def percent(share: float | None, digits: int = 0) -> str:
    """Never rounded to all or nothing unless it is so."""
    if share is None:
        return UNKNOWN
    step = 10.0 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    if 1 - step / 2 <= share < 1 - 1e-12:
        return f">{1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size * 0.99:
            amount = round(seconds / size, 1 if seconds < 10 * size else 0)
            return f"{amount:g} {unit}{'' if amount == 1 else 's'}"
    return count(round(seconds), "second")


def short_id(session_id: str) -> str:
    """The first part of a UUID is enough to tell it apart. Any other id stays whole."""
    return session_id[:8] if re.fullmatch(r"[\da-f]{8}(-[\da-f]+){4}", session_id) else session_id


def short_project(project: str) -> str:
    return re.split(r"[/\\]", project.rstrip("/\\"))[-1] or project
