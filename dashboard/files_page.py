"""What was read, refused or unpriced; an upload box; and the next report."""

import streamlit as st

from tailspend.analytics import words
from tailspend.analytics.choices import unpriced_models
from tailspend.analytics.files import FileRow, files
from tailspend.dashboard import parts
from tailspend.dashboard.backend import Backend
from tailspend.dashboard.parts import Column, Text
from tailspend.dashboard.view import View
from tailspend.ledger.errors import TailspendError

ROWS = 12
SHOWN_PROBLEMS = 5


def draw(view: View) -> None:
    report = view.reports.get(files, ROWS, 0)
    headline = report.headline if report.count else "No files yet."
    parts.finding(
        "", headline, "Only counts, times and names are kept: never a prompt or an answer."
    )
    _upload_box(view.backend)
    if unpriced := view.reports.get(unpriced_models):
        parts.section("Unpriced models", "Give their rates under [prices] in the settings.")
        parts.table("Unpriced models", UNPRICED_COLUMNS, unpriced)
    if report.count:
        _listing(view)
    if report.forgotten:
        forgotten = words.count(len(report.forgotten), "forgotten file")
        parts.quiet(f"Left out until you ingest them by name: {forgotten}.")
    view.reports.release()
    _next_report(view)
    parts.glossary("Used", "Repeats", "Rejected", "Unpriced")


def name(file: FileRow) -> str:
    return words.short_project(file.path)


def _upload_box(backend: Backend) -> None:
    parts.section("Add files", f"Upload them here, or drop them in {backend.inbox}")
    # A new key empties the box, which frees the files' memory.
    key = f"upload-{st.session_state.get('uploads', 0)}"
    st.file_uploader(
        "Logs, usage tables or providers' exports",
        accept_multiple_files=True,
        key=key,
        on_change=lambda: _load(backend, key),
        label_visibility="collapsed",
    )
    with st.container(key="uploaded"):
        for outcome in st.session_state.get("uploaded", ()):
            parts.callout(outcome)


def _load(backend: Backend, key: str) -> None:
    outcomes = []
    for file in st.session_state[key]:
        try:
            reasons = list(backend.upload(file.name, file).values())
        except TailspendError as error:
            reasons = [str(error)]
        if reasons:
            outcomes.append(Text(file.name, f"was not read in full. {reasons[0]}"))
        else:
            outcomes.append(Text(file.name, "is loaded.", tone="good"))
    st.session_state.update(uploaded=outcomes, uploads=st.session_state.get("uploads", 0) + 1)


def _listing(view: View) -> None:
    with parts.toolbar("Every file", "Those that need attention come first."):
        parts.download("files", lambda: view.reports.fresh(files).files)
    with parts.paged("files", ROWS) as page:
        report = view.reports.get(files, ROWS, page.offset)
        page.count = report.count
        parts.table("Every file", FILE_COLUMNS, report.files)


def _next_report(view: View) -> None:
    at = view.backend.next_report()
    plan = "None is scheduled. Add [mail] or a webhook to tailspend.toml to send it regularly."
    with parts.toolbar("The report", f"It goes out next on {view.time(at)}." if at else plan):
        is_shown = st.toggle("Preview", key="preview", bind="query-params")
    if is_shown:
        st.iframe(view.backend.report_preview(), alt="The next report")


def _outcome(file: FileRow) -> Text:
    lines = [
        f"Line {problem.line}: {problem.reason}" if problem.line else problem.reason
        for problem in file.problems[:SHOWN_PROBLEMS]
    ]
    if file.problems[SHOWN_PROBLEMS:]:
        lines.append("The CSV lists more.")
    label = "Refused" if file.is_refused else file.format or "No spend"
    return Text(label, "\n".join(lines), tone="bad" if lines else "")


FILE_COLUMNS: list[Column[FileRow]] = [
    Column("File", lambda file: Text(name(file), file.path.removesuffix(name(file))), "name"),
    Column("Read as", _outcome, "prose"),
    Column("Used", lambda file: f"{file.used:,}"),
    Column("Repeats", lambda file: f"{file.repeats:,}"),
    Column("Rejected", lambda file: f"{file.rejected:,}"),
]
UNPRICED_COLUMNS: list[Column[tuple[str, int]]] = [
    Column("Model", lambda row: Text(row[0]), "name"),
    Column("Tokens", lambda row: words.tokens(row[1])),
]
