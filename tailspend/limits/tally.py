"""Counting spend once, from two views of it: the ledger's, and the calls seen live.

A live call that is later than all the ledger knows of its session is new. The earlier ones may be
in the ledger under any guise (a transcript, telemetry, a result), so up to each day the larger of
the two running totals stands.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import msgspec

from tailspend.analytics.scope import zone_named
from tailspend.home import Home
from tailspend.ledger.records import ApiError, Call, Record, from_ms
from tailspend.limits.pricing import Prices, SeenCall, price_list_version
from tailspend.limits.store import Store, meta, open_store, set_meta, writing
from tailspend.settings import Settings

AMOUNTS = ("nano_usd", "calls", "tokens", "subagents", "unpriced_tokens")
SEEN = ", ".join(SeenCall._fields)
ADD_SPEND = f"insert into spend values ({', '.join('?' * (7 + len(AMOUNTS)))})"

# One row is one call of some sessions, with the columns of `spend`.
LIVE = """
    select
        session_id, model, day, at_ms, coalesce(nano_usd, 0) as nano_usd, 1 as calls, tokens,
        call_id in (
            select call_id from (
                select call_id, min(at_ms) from calls
                where session_id in ({sessions})
                    and thread_id > '' and thread_id not like 'acompact%'
                group by session_id, thread_id
            )
        ) as subagents,
        case when nano_usd is null then tokens else 0 end as unpriced_tokens
    from calls
    where session_id in ({sessions})
"""
SUMS = ", ".join(f"cast(total({name}) as integer)" for name in AMOUNTS)
# One row is what one view shows of one model on one day.
VIEWS = f"""
    select model, day, case when at_ms > :until then 'new' else 'known' end as view, {SUMS}
    from ({LIVE.format(sessions=":session")}) group by model, day, view
    union all
    select model, day, 'ledger', {SUMS}
    from spend where session_id = :session and not is_live group by model, day
"""


class Tally:
    def __init__(self, store: Store, settings: Settings, zone_name: str) -> None:
        self.store, self.settings, self.zone = store, settings, zone_named(zone_name)
        self.prices = Prices(store, settings.prices)

    def day(self, at_ms: int) -> date:
        return from_ms(at_ms).astimezone(self.zone).date()

    def add(self, records: Iterable[Record]) -> None:
        """Count calls and errors, however often they were counted before. Call while writing."""
        touched: dict[str, str | None] = {}
        for record in records:
            if isinstance(record, ApiError):
                row = (record.error_id, record.session_id, record.thread_id, record.at_ms)
                self.store.execute("insert or ignore into errors values (?, ?, ?, ?)", row)
            elif isinstance(record, Call):
                for session_id in self._add_call(SeenCall.of(record)):
                    touched.setdefault(session_id, record.project)
        for session_id, project in touched.items():
            self._label(session_id, project, None, None)
            self.settle(session_id)

    def adopt(self, session_id: str, *labels: str | None) -> None:
        """Give a session its project, job and user. It keeps the first of each."""
        before = self.labels(session_id)
        self._label(session_id, *labels)
        if self.labels(session_id) != before:
            self.settle(session_id)

    def _label(self, session_id: str, *labels: str | None) -> None:
        self.store.execute(
            """
            insert into sessions (session_id, project, job, user) values (?, ?, ?, ?)
            on conflict (session_id) do update set
                project = coalesce(project, excluded.project),
                job = coalesce(job, excluded.job),
                user = coalesce(user, excluded.user)
            """,
            (session_id, *labels),
        )

    def labels(self, session_id: str) -> tuple[str | None, str | None, str | None]:
        """A session's project, job and user: the ledger's, else those seen live."""
        project, job, user = self.store.execute(
            """
            select
                coalesce(min(spend.project), sessions.project),
                coalesce(min(spend.job), sessions.job),
                coalesce(min(spend.user), sessions.user)
            from (select ? as session_id)
            left join sessions using (session_id)
            left join spend on spend.session_id = ? and not spend.is_live
            """,
            (session_id, session_id),
        ).fetchone()
        return project, job, user

    def settle(self, session_id: str) -> None:
        """Work out again what a session's live calls add to the ledger's spend."""
        run, labels = self.store.execute, self.labels(session_id)
        run("delete from spend where session_id = ? and is_live", [session_id])
        run(
            "update spend set project = coalesce(project, ?), job = coalesce(job, ?),"
            " user = coalesce(user, ?) where session_id = ?",
            (*labels, session_id),
        )
        sql = "select coalesce(max(until_ms), 0) from published where session_id = ?"
        (until_ms,) = run(sql, [session_id]).fetchone()
        views = run(VIEWS, {"session": session_id, "until": until_ms}).fetchall()
        self.store.executemany(
            ADD_SPEND, ((session_id, True, *labels, *row) for row in _additions(views))
        )

    def reprice(self) -> None:
        """Start from the tokens again if the prices or the time zone have changed."""
        basis = [price_list_version(), self.zone.key, self.settings.prices]
        stamp = msgspec.json.encode(basis, order="sorted").decode()
        if meta(self.store, "priced_with") == stamp:
            return
        with writing(self.store):
            if meta(self.store, "priced_with") == stamp:
                return  # another hook has just done it
            for ledgers_part in ("rates", "published", "spend", "meta"):
                self.store.execute(f"delete from {ledgers_part}")
            for (session_id,) in self.store.execute("select session_id from sessions").fetchall():
                sql = f"select {SEEN} from calls where session_id = ?"
                for row in self.store.execute(sql, [session_id]).fetchall():
                    self._write(SeenCall(*row))
                self.settle(session_id)
            set_meta(self.store, "priced_with", stamp)
            set_meta(self.store, "zone", self.zone.key)

    def _add_call(self, call: SeenCall) -> set[str]:
        """Returns the sessions whose spend this changes."""
        sql = f"select {SEEN} from calls where call_id = ?"
        row = self.store.execute(sql, [call.call_id]).fetchone()
        known = SeenCall(*row) if row else call
        if row and (call := known.merged(call)) == known:
            return set()
        self._write(call)
        return {known.session_id, call.session_id}

    def _write(self, call: SeenCall) -> None:
        model, cost = self.prices.price(call)
        row = (*call, self.day(call.at_ms).toordinal(), model, call.tokens, cost)
        self.store.execute(f"replace into calls values ({', '.join('?' * len(row))})", row)


@contextmanager
def open_tally(home: Home, settings: Settings, keeps_zone: bool = False) -> Iterator[Tally]:
    """`keeps_zone` is for a hook, whose TZ may differ from that of the loads."""
    with open_store(home) as store:
        kept = meta(store, "zone") if keeps_zone else None
        tally = Tally(store, settings, settings.timezone or kept or settings.zone_name)
        tally.reprice()
        yield tally


def _additions(views: list[Any]) -> Iterator[tuple[Any, ...]]:
    """For each model and day, what to add to the ledger's amounts.

    It is negative on a day when the ledger books a result for calls that were made earlier.
    """
    nothing = [0] * len(AMOUNTS)
    cells: dict[tuple[str, int], dict[str, list[int]]] = defaultdict(dict)
    for model, day, view, *amounts in views:
        cells[model, day][view] = amounts
    leads: dict[str, list[int]] = defaultdict(nothing.copy)  # of the known calls over the ledger
    for (model, day), cell in sorted(cells.items()):
        new, known, ledger = (cell.get(view, nothing) for view in ("new", "known", "ledger"))
        lead, added = leads[model], []
        for at, before in enumerate(lead):
            lead[at] += known[at] - ledger[at]
            added.append(new[at] + max(lead[at], 0) - max(before, 0))
        if any(added):
            yield model, day, *added
