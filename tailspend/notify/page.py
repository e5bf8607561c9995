"""What a message says, apart from how any format sets it."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Fill(NamedTuple):
    """One stretch of a bar."""

    share: float
    colour: str


@dataclass(frozen=True)
class Cell:
    text: str
    bar: list[Fill] = field(default_factory=list)


@dataclass(frozen=True)
class Line:
    label: str
    cells: list[Cell]
    detail: str = ""


@dataclass(frozen=True)
class Point:
    text: str
    lead: str = ""  # set in bold before it


@dataclass(frozen=True, kw_only=True)
class Section:
    title: str = ""
    intro: str = ""
    columns: list[str] = field(default_factory=list)  # that of the labels, then those of the cells
    lines: list[Line] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    is_for_chat: bool = False  # a chat gets these lines too, and not just the points

    @property
    def cell_characters(self) -> int:
        return max(len(cell.text) for line in self.lines for cell in line.cells)


class Figure(NamedTuple):
    value: str
    label: str


@dataclass(frozen=True, kw_only=True)
class Page:
    """Every string is plain text, and may hold a user's names."""

    kicker: str
    headline: str
    summary: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    footer: list[str] = field(default_factory=list)
