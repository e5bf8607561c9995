"""The pieces that pages are made of. All text reaches the page through here, and stays text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from typing import Generic, Literal, TypeVar

import streamlit as st
from jinja2 import Environment, StrictUndefined
from jinja2.environment import TemplateModule

from tailspend.analytics import words
from tailspend.analytics.serialise import to_csv
from tailspend.analytics.usage import TokenShares
from tailspend.dashboard.terms import TERMS
from tailspend.ledger.records import stable_id

ASSETS = Path(__file__).with_name("assets")

T = TypeVar("T")
Tone = Literal["", "good", "bad", "plain", "alarm"]


@dataclass(frozen=True)
class Text:
    text: str
    detail: str = ""  # a quieter second line
    href: str = ""
    tone: Tone = ""


@dataclass(frozen=True)
class Bar:
    """A bar from zero, stacked by bucket if it has shares, with its value written beside it."""

    label: str
    size: float | None
    full: float | None  # the size that fills the column
    shares: TokenShares | None = None
    tone: Tone = ""


@dataclass(frozen=True)
class Spark:
    """A tiny bar chart: each bar's size and colour, and its tooltip and link."""

    marks: list[tuple[float, str, Text]]


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    meaning: str
    change: Text | None = None


@dataclass(frozen=True)
class Column(Generic[T]):
    label: str
    cell: Callable[[T], str | Text | Bar | Spark]
    # A phone leaves out the minor numbers, and puts bars and prose under their row's name.
    kind: Literal["name", "prose", "number", "minor", "bar", "spark"] = "number"


def show(macro: str, *args: object, width: Literal["stretch", "content"] = "stretch") -> None:
    """Draw a macro of `assets/parts.html.j2`."""
    st.html(str(getattr(_macros(), macro)(*args)), width=width)


def finding(context: str, headline: str, *more: str) -> None:
    """A page's opening. The headline's first sentence is its title."""
    first, stop, rest = headline.partition(". ")
    show("finding", context, first + stop.strip(), " ".join([rest, *more]).strip())


def section(title: str, explanation: str = "") -> None:
    show("section", title, explanation)


def callout(message: Text, action: Text | None = None) -> None:
    show("callout", message, action)


def quiet(*sentences: str) -> None:
    if sentences:
        show("quiet", sentences)


def figures(*tiles: Figure) -> None:
    show("figures", tiles)


def legend(colours: Mapping[str, str]) -> None:
    show("legend", colours, width="content")


def table(name: str, columns: Sequence[Column[T]], rows: Iterable[T]) -> None:
    cells = [[column.cell(row) for column in columns] for row in rows]
    # Bars start from one line, after the longest of their labels.
    labels = [cell.label for row in cells for cell in row if isinstance(cell, Bar)]
    show("table", name, columns, cells, max(map(len, labels), default=0))


def choice(label: str, options: Mapping[str, T], key: str, is_labelled: bool = False) -> T:
    """A row of buttons, of which the first is the default. The choice lives in the URL."""
    chosen = st.segmented_control(
        label,
        list(options),
        default=next(iter(options)),
        required=True,
        key=key,
        bind="query-params",
        label_visibility="visible" if is_labelled else "collapsed",
    )
    return options[chosen]


def download(name: str, rows: Callable[[], Iterable[object]], label: str = "Download CSV") -> None:
    """A button for a table's CSV. `rows` is called on a click, and gives all of them."""
    st.download_button(
        label,
        lambda: to_csv(rows()),
        f"tailspend-{name}.csv",
        "text/csv",
        key=f"download-{name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


@contextmanager
def toolbar(title: str, explanation: str = "") -> Iterator[None]:
    """A section's heading, with controls beside it."""
    with st.container(horizontal=True, vertical_alignment="bottom", key=f"toolbar-{title}"):
        section(title, explanation)
        yield


@dataclass
class Page:
    offset: int
    size: int
    count: int = 0  # of all the rows; set it once they are fetched

    def cut(self, rows: Sequence[T]) -> Sequence[T]:
        """This page of rows that are all at hand."""
        self.count = len(rows)
        return rows[self.offset : self.offset + self.size]


@contextmanager
def paged(subject: str, size: int) -> Iterator[Page]:
    """Puts page buttons under some rows. A new subject starts from the first page."""
    key = f"page-{stable_id(subject)}"
    page = Page((st.session_state.get(key, 1) - 1) * size, size)
    yield page
    if page.count > size or page.offset:
        st.pagination(ceil(max(page.count, page.offset + 1) / size), key=key)


def glossary(*terms: str) -> None:
    show("glossary", terms)


@cache
def asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


@cache
def _macros() -> TemplateModule:
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return jinja.from_string(asset("parts.html.j2"), {"words": words, "TERMS": TERMS}).module
