"""Reports as JSON and as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def to_json(report: object) -> bytes:
    return msgspec.json.encode(report)


def to_csv(rows: Iterable[object]) -> str:
    """One line a row, with nested fields as `outer_inner`. No cell can become a formula."""
    flat = [dict(_cells(msgspec.to_builtins(row))) for row in rows]
    text = io.StringIO()
    names = dict.fromkeys(name for row in flat for name in row)
    # Quoting all text keeps a semicolon in a name from starting a cell in some locales.
    writer = csv.DictWriter(text, list(names), lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    text.write(",".join(names) + "\n" if names else "")
    writer.writerows(flat)
    return text.getvalue()


def _cells(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{name}_")
        elif isinstance(value, list | tuple | bool):
            yield prefix + name, to_json(value).decode()
        elif isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
            yield prefix + name, f"'{value}"
        else:
            yield prefix + name, value
