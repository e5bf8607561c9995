"""Kinds of option value whose help and errors read plainly."""

from datetime import date
from typing import Any

import click

MAX_COUNT = 10**9


class Day(click.ParamType):
    name = "day"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        try:
            return date.fromisoformat(str(value))
        except ValueError:
            self.fail(f"{value!r} is not a day such as 2026-10-05.", param, ctx)


class Count(click.ParamType):
    name = "count"

    def __init__(self, least: int) -> None:
        self._least = least

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        count: int = click.INT.convert(value, param, ctx)
        if not self._least <= count <= MAX_COUNT:
            self.fail(f"give a number from {self._least} to {MAX_COUNT:,}.", param, ctx)
        return count


def one_of(*choices: str) -> "click.Choice[str]":
    return click.Choice(choices, case_sensitive=False)
