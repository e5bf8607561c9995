"""Kinds of option value whose help and errors read plainly."""

from collections.abc import Callable
from datetime import date

import click

MAX_COUNT = 10**9


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a day such as 2026-10-05.") from None


def count_from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        number: int = click.INT.convert(text, None, None)
        if not least <= number <= MAX_COUNT:
            raise click.BadParameter(f"give a number from {least} to {MAX_COUNT:,}.")
        return number

    return count


def one_of(*choices: str) -> "click.Choice[str]":
    return click.Choice(choices, case_sensitive=False)
