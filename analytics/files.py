"""What was read, and what was refused."""

from collections.abc import Container
from dataclasses import dataclass

from tailspend.analytics import words
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.scope import page
from tailspend.ledger.files import UNFINISHED, full_name
from tailspend.ledger.store import Row


@dataclass(frozen=True)
class FileProblem:
    line: int | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class FileRow:
    path: str
    format: str | None
    is_refused: bool
    used: int  # records that count
    repeats: int  # records that say what another already does
    ignored: int  # lines that hold no spend
    rejected: int
    problems: list[FileProblem]


@dataclass(frozen=True, kw_only=True)
class FilesReport:
    headline: str
    count: int
    refused_files: int
    rejected_lines: int
    forgotten: list[str]
    files: list[FileRow]


def files(db: Engine, limit: int | None = None, offset: int = 0) -> FilesReport:
    db.stage("listed_files", sql("files", page=page(limit, offset)))
    rows = db.rows("select * from listed_files")
    problems: dict[int, list[FileProblem]] = {}
    listed = "file_id in (select file_id from listed_files)"
    for row in db.rows(f"select distinct * from problems where {listed} order by line nulls first"):
        problems.setdefault(row["file_id"], []).append(FileProblem(row["line"], row["reason"]))
    first = rows or db.rows(sql("files", page=page(1)))  # an empty page has no counts
    count, refused, rejected = (
        first[0][name] if first else 0 for name in ("all_files", "refused_files", "rejected_lines")
    )
    finding = trouble(db) or "Nothing was refused."
    return FilesReport(
        headline=f"{words.count(count - refused, 'file')} read. {finding}",
        count=count,
        refused_files=refused,
        rejected_lines=rejected,
        forgotten=[row["path"] for row in db.rows("select path from forgotten order by path")],
        files=[_file(row, problems.get(row["file_id"], [])) for row in rows],
    )


def refusals(db: Engine, paths: Container[str]) -> dict[str, str]:
    """Why each of these files was refused, if it was."""
    rows = db.rows("select * from files where refusal is not null order by path, member")
    return {
        full_name(row["path"], row["member"]): row["refusal"]
        for row in rows
        if row["path"] in paths
    }


def trouble(db: Engine) -> str | None:
    """A sentence on what is missing from the totals, if anything is."""
    counts = db.rows(
        """
        select
            count(refusal) as refused,
            coalesce(sum(rejected), 0) as rejected,
            count(case when file_id in (select file_id from problems where line is null) then 1 end)
                as warned
        from files
        where stamp >= 0
        """
    )[0]
    parts = [
        f"{words.count(counts[name], noun)} {verb}"
        for name, noun, verb in (
            ("refused", "file", "refused"),
            ("rejected", "line", "rejected"),
            ("warned", "file", "with a warning"),
        )
        if counts[name]
    ]
    return ", ".join(parts) + "." if parts else None


def _file(row: Row, problems: list[FileProblem]) -> FileRow:
    if row["refusal"]:
        problems = [FileProblem(None, row["refusal"]), *problems]
    elif row["unfinished_line"]:
        problems = [*problems, FileProblem(row["unfinished_line"], UNFINISHED)]
    return FileRow(
        path=full_name(row["path"], row["member"]),
        format=row["format"],
        is_refused=row["refusal"] is not None,
        used=row["used"],
        repeats=row["records"] - row["used"],
        ignored=max(row["lines"] - row["records"] - row["rejected"], 0),
        rejected=row["rejected"],
        problems=problems,
    )
