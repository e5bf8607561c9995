"""The record of runs that were stopped or refused. To the client, such a run looks like success."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import from_ms, stable_id, to_ms
from tailspend.limits.store import Store, open_store, state_path


@dataclass(frozen=True)
class Stop:
    id: str
    at: datetime
    text: str


@dataclass(frozen=True)
class Stopped:
    """Whose run it is."""

    session: str | None
    job: str | None
    has_started: bool = True

    def sentence(self, reason: str) -> str:
        session = f"session {words.short_id(self.session)}" if self.session else "a run"
        whom = f"job {self.job}" if self.job else session
        return f"{'Stopped' if self.has_started else 'Did not start'} {whom}. {reason}"


def stops(home: Home) -> list[Stop]:
    """Oldest first. However many wake-ups one cause turns away, it is one stop."""
    if not state_path(home).exists():
        return []
    with open_store(home) as store:
        sql = "select id, min(first_ms) as at_ms, text from stops group by id order by at_ms, id"
        return [Stop(id, from_ms(at_ms), text) for id, at_ms, text in store.execute(sql)]


def record_stop(store: Store, cause: str, reason: str, now: datetime, who: Stopped) -> str:
    """Returns the stop as a sentence."""
    text = who.sentence(reason)
    store.execute(
        "insert into stops values (:id, :session, :at, :at, :text)"
        " on conflict (id, session_id) do update set last_ms = :at",
        {
            "id": f"{cause}:{who.job or ''}",
            "session": who.session or "",
            "at": to_ms(now),
            "text": text,
        },
    )
    # A storm stops a session once. Otherwise no call could ever end it.
    if cause.startswith("storm:"):
        forget_errors(store, who.session)
    return text


def record_fault(home: Home, reason: str, now: datetime, who: Stopped) -> str:
    """A stop that no limit made. It counts once a day, and holds even if it cannot be recorded."""
    with suppress(TailspendError, OSError, UnicodeError), open_store(home) as store:
        record_stop(store, f"fault:{now.date()}:{stable_id(reason):x}", reason, now, who)
    return who.sentence(reason)


def forget_errors(store: Store, session: str | None) -> None:
    store.execute("delete from errors where session_id = ?", [session])


def stop_since(store: Store, session: str, since_ms: int) -> str | None:
    """The latest stop of a session from this time on."""
    sql = "select text from stops where session_id = ? and last_ms >= ? order by last_ms desc"
    row = store.execute(sql, (session, since_ms)).fetchone()
    return str(row[0]) if row else None
