"""What the hook and the wrapper share: their settings, and who is asking within a run."""

import os
import re
from contextlib import suppress
from getpass import getuser

from tailspend.home import Home
from tailspend.ledger.errors import TailspendError
from tailspend.limits.tally import Tally
from tailspend.limits.verdict import Asker
from tailspend.settings import Settings, read_settings

# The wrapper sets these for the hooks that run under it.
JOB_VARIABLE, RUN_VARIABLE = "TAILSPEND_JOB", "TAILSPEND_RUN_STARTED_MS"
# Outside a comment, in any spelling that a broken file might have.
SIGN_OF_LIMITS = re.compile(rb"(?im)^[^#\n]*(\[\s*limit|limits\s*=|max.(usd|cal|tok|sub|rep|err))")


def limit_settings(home: Home) -> Settings:
    """The settings. A fault in them is an error only if they seem to hold limits."""
    try:
        return read_settings(home.settings)
    except TailspendError:
        if SIGN_OF_LIMITS.search(home.settings.read_bytes().replace(b"\0", b"")):
            raise
        return Settings()


def cannot_check(error: Exception) -> str:
    """Why a run is stopped when its limits cannot be checked."""
    is_expected = isinstance(error, TailspendError | OSError)
    fault = str(error) if is_expected else f"tailspend failed with {type(error).__name__}"
    return f"The limits cannot be checked: {fault.rstrip('.')}. To go on, mend that."


def shown_here(home: Home, text: str) -> str:
    """A stop for the user of this machine. As it is recorded and mailed, it names no folder."""
    return text.replace(f" in {home.settings.name}", f" in {home.settings}")


def local_user() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return os.environ.get("TAILSPEND_USER") or getuser()
    return None


def start_run(tally: Tally, session_id: str, started_ms: int) -> None:
    """Note the start of a run in a session that has been labelled."""
    tally.store.execute(
        "update sessions set run_started_ms = :at, run_spawns = 0, run_blind_batches = 0"
        " where session_id = :session and run_started_ms is not :at",
        {"at": started_ms, "session": session_id},
    )


def asker_in(
    tally: Tally, session_id: str, thread_id: str, job: str | None, model_id: str | None
) -> Asker:
    """A thread of a session's present run. Without a model, it is taken to keep its last one."""
    project, its_job, user = tally.labels(session_id)
    started_ms, last_model = tally.store.execute(
        """
        select run_started_ms, (
            select model from calls where session_id = :session and thread_id = :thread
            order by at_ms desc
        )
        from sessions where session_id = :session
        """,
        {"session": session_id, "thread": thread_id},
    ).fetchone()
    return Asker(
        session=session_id,
        thread=thread_id,
        job=job or its_job,
        project=project,
        user=user,
        model=tally.prices.model(model_id) if model_id else last_model,
        run_started_ms=started_ms,
    )
