"""Finding sessions by what a person remembers of them."""

from dataclasses import dataclass

from tailspend.analytics.engine import Engine
from tailspend.analytics.groups import Ranking, group_fields
from tailspend.analytics.sessions import Session

NAMES = "lower(concat_ws(' ', session_id, project, job, model, user_name, machine))"


@dataclass(frozen=True)
class Matches:
    count: int  # whatever the page
    sessions: list[Session]


def search(
    db: Engine, ranking: Ranking, text: str, limit: int | None = None, offset: int = 0
) -> Matches:
    """The sessions whose id, project, job, models, user and machine hold every word of `text`."""
    count = ranking.stage(db)
    if wanted := text.split():
        db.stage(
            "ranking",
            f"""
            select * from ranking where key in (
                select session_id from totals where {ranking.scope.totals(ranking.basis)}
                group by session_id
                having list_bool_and(
                    list_transform($wanted, lambda word: contains(string_agg({NAMES}), lower(word)))
                )
            )
            """,
            wanted=wanted,
            **ranking.scope.params,
        )
        count = db.rows("select count(*) as found from ranking")[0]["found"]
    rows = ranking.rows(db, count if limit is None else limit, offset)
    return Matches(count, [Session(session_id=row["key"], **group_fields(row)) for row in rows])
