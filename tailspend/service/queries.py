"""The query parameters of the reports: the commands' options, and paging."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from tailspend.analytics.groups import Measure
from tailspend.analytics.replay import LONG_CACHE_S, SHORT_CACHE_S, Policy
from tailspend.analytics.scope import Basis, Dimension
from tailspend.analytics.spend import SpendBy
from tailspend.ledger.records import MAX_COUNT

MAX_ROWS = 10**9
Name = Annotated[str, Field(max_length=4096)]
ShortName = Annotated[str, Field(max_length=256)]


class Parameters(BaseModel):
    # A misspelt filter would otherwise give the total of everything.
    model_config = ConfigDict(extra="forbid")


class Paged(Parameters):
    limit: int | None = Field(None, ge=0, le=MAX_ROWS, description="List at most this many rows.")
    offset: int = Field(0, ge=0, le=MAX_ROWS, description="Leave out this many rows first.")


class Scoped(Parameters):
    since: date | None = Field(None, description="The first day, as 2026-10-05.")
    until: date | None = Field(None, description="The last day, which is included.")
    tz: Name | None = Field(None, description="The time zone that cuts the days.")
    basis: Basis | None = Field(None, description="Logs, or the bill. Logs if there are any.")
    project: Name | None = Field(None, description="A project's path, or the last part of it.")
    model: Name | None = Field(None, description="Only models whose name contains this.")


class Listing(Paged, Scoped):
    pass


class TailQuery(Listing):
    top: int = Field(3, ge=1, le=MAX_ROWS, description="How many groups make the top.")
    by: Dimension = "session"
    measure: Measure = "cost"


class SpendQuery(Listing):
    by: SpendBy = "day"
    split: Dimension | None = Field(None, description="Split each row further.")


class ReconcileQuery(Listing):
    key: list[ShortName] = Field([], max_length=100, description="Only these keys' bills.")
    workspace: list[ShortName] = Field(
        [], max_length=100, description="Only these workspaces' bills."
    )


class ExplainQuery(Parameters):
    """Each is a change to replay the session with. They combine."""

    cap: int | None = Field(None, ge=1, le=MAX_COUNT, description="Restart at this context size.")
    note: int | None = Field(None, ge=0, le=MAX_COUNT, description="The hand-off note's tokens.")
    cache: Literal["5m", "1h"] | None = Field(None, description="The cache's lifetime.")
    skip_idle: bool = Field(False, description="Leave out idle wake-ups.")
    fresh: bool = Field(False, description="Start each wake-up afresh.")
    trim: int | None = Field(None, ge=0, le=MAX_COUNT, description="Less fixed context, in tokens.")
    as_model: Name | None = Field(None, description="Use this model's prices.")

    def policy(self) -> Policy:
        return Policy(
            cap_tokens=self.cap,
            note_tokens=self.note,
            cache_lifetime_s={"5m": SHORT_CACHE_S, "1h": LONG_CACHE_S}.get(self.cache or ""),
            skips_idle_wakes=self.skip_idle,
            fresh_each_wake=self.fresh,
            fixed_cut_tokens=self.trim,
            model=self.as_model,
        )


class BudgetQuery(Parameters):
    session: Name | None = Field(None, description="A known one brings its job, project and user.")
    job: Name | None = None
    project: Name | None = None
    user: Name | None = None
    model: Name | None = None
