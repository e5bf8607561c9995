"""Kinds of option value whose help and errors read plainly."""

from collections.abc import Callable
from contextlib import suppress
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
        with suppress(ValueError):
            if least <= (number := int(text)) <= MAX_COUNT:
                return number
        raise click.BadParameter(f"give a whole number from {least} to {MAX_COUNT:,}.")

    return count


def one_of(*choices: str) -> "click.Choice[str]":
    return click.Choice(choices, case_sensitive=False)
