"""The query parameters of the reports: the commands' options, and paging."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from tailspend.analytics.groups import Measure
from tailspend.analytics.scope import Basis, Dimension
from tailspend.analytics.spend import SpendBy

MAX_ROWS = 10**9
Name = Annotated[str, Field(max_length=4096)]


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
    key: list[Name] = Field([], description="Only these keys' bills.")
    workspace: list[Name] = Field([], description="Only these workspaces' bills.")


class BudgetQuery(Parameters):
    session: Name | None = Field(None, description="A known one brings its job, project and user.")
    job: Name | None = None
    project: Name | None = None
    user: Name | None = None
    model: Name | None = None
