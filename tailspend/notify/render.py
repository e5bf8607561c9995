"""Setting a page as HTML, Markdown, plain text or a chat message. Users' text stays text."""

import re
import textwrap
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tailspend.analytics.scope import Scope
from tailspend.notify.digest import digest
from tailspend.notify.page import Cell, Line, Page, Point, Section
from tailspend.notify.wording import report_page
from tailspend.terminal.output import plain
from tailspend.workspace import Workspace

if TYPE_CHECKING:
    from jinja2 import Template

TEXT_WIDTH = 78
BAR_CHARACTERS = 12
LONGEST_TEXT = 600  # a name can be of any length, and Gmail cuts a mail short at about 100 kB
LONGEST_SUBJECT = 160
LONGEST_LABEL = 48

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#&~$@]|^[-+]|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.")


def preview_html(workspace: Workspace, now: datetime) -> str:
    """The next report, as it would be sent now. Nothing is recorded."""
    settings = workspace.settings
    with workspace.open() as db:
        found = digest(db, workspace.home, settings, Scope(tz=settings.zone_name), now)
    return as_html(report_page(found))


def as_html(page: Page) -> str:
    return _template().render(page=page)


def as_subject(page: Page) -> str:
    return _one_line(f"tailspend: {page.headline}", LONGEST_SUBJECT)


def as_text(page: Page) -> str:
    blocks = [f"{_wrap(page.kicker)}\n{_wrap(page.headline)}", *map(_wrap, page.summary)]
    for section in page.sections:
        blocks += ["\n".join(_text_lines(section))]
    blocks.append("\n".join(map(_wrap, page.footer)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_markdown(page: Page) -> str:
    blocks = [f"# {_escape(page.headline)}", *map(_escape, [page.kicker, *page.summary])]
    for section in page.sections:
        blocks += [
            section.title and f"## {_escape(section.title)}",
            _escape(section.intro),
            "\n".join(_markdown_table(section)),
            "\n".join(map(_markdown_point, section.points)),
        ]
    blocks += ["---", *map(_escape, page.footer)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_chat(page: Page) -> str:
    """The findings without the charts, since a chat's font does not line up."""
    lines = [" ".join(map(_one_line, page.summary))]
    for section in page.sections:
        charted = [
            f"{_label(line.label)}: {line.cells[0].text} ({line.detail})"
            for line in section.lines
            if section.is_for_chat
        ]
        if points := [*charted, *map(_sentence, section.points)]:
            lines += ["", section.title, *(f"• {_one_line(point)}" for point in points)]
    return "\n".join(lines).strip() or _one_line(page.headline)


def _one_line(text: str, longest: int = LONGEST_TEXT) -> str:
    text = plain(" ".join(text.split()))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _label(text: str) -> str:
    return _one_line(text, LONGEST_LABEL)


def _sentence(point: Point) -> str:
    return f"{_lead(point)} {point.text}".strip()


def _lead(point: Point) -> str:
    """As it reads with the text on the same line."""
    return point.lead if point.lead[-1:] in "." else f"{point.lead}:"


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(
        _one_line(text),
        TEXT_WIDTH,
        initial_indent=indent,
        subsequent_indent=" " * len(indent),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _text_lines(section: Section) -> Iterator[str]:
    if section.title:
        yield section.title.upper()
    if section.intro:
        yield _wrap(section.intro)
    if section.lines:
        yield from _text_table(section)
    yield from (_wrap(_sentence(point), "- ") for point in section.points)


def _text_table(section: Section) -> Iterator[str]:
    heading = Line(section.columns[0], [Cell(title) for title in section.columns[1:]])
    lines = [heading, *section.lines]
    labels = [_label(line.label) for line in lines]
    width = max(section.cell_characters, *map(len, section.columns[1:]))
    for label, line in zip(labels, lines, strict=True):
        cells = (f"{cell.text:>{width}} {_text_bar(cell):<{BAR_CHARACTERS}}" for cell in line.cells)
        yield f"  {label:<{max(map(len, labels))}}  {'  '.join(cells)}".rstrip()
        if line.detail:
            yield _wrap(line.detail, "    ")


def _text_bar(cell: Cell) -> str:
    return "█" * round(min(sum(fill.share for fill in cell.bar), 1) * BAR_CHARACTERS)


def _escape(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _markdown_table(section: Section) -> Iterator[str]:
    if not section.lines:
        return
    has_details = any(line.detail for line in section.lines)
    yield f"| {' | '.join(section.columns)} |" + " |" * has_details
    yield "|---|" + "---:|" * (len(section.columns) - 1) + "---|" * has_details
    for line in section.lines:
        cells = [line.label, *(cell.text for cell in line.cells), *[line.detail] * has_details]
        yield f"| {' | '.join(map(_escape, cells))} |"


def _markdown_point(point: Point) -> str:
    lead = point.lead and f"**{_escape(_lead(point))}** "
    return f"- {lead}{_escape(point.text)}".rstrip()


def _percent(share: float) -> int:
    """Whole numbers, for Outlook. Anything above nothing shows."""
    return min(max(round(share * 100), 1), 100) if share > 0 else 0


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: _one_line(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": _percent, "label": _label}
    path = Path(__file__).with_name("page.html.j2")
    return environment.from_string(path.read_text(encoding="utf-8"))
