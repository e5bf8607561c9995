"""The `[[limits]]` tables of the settings."""

from decimal import Decimal
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from tailspend.ledger.records import MAX_USD

LimitScope = Literal["session", "job", "project", "user", "model", "all"]
Per = Literal["run", "day", "week", "month", "total"]
Measure = Literal["usd", "calls", "tokens", "subagents"]

Count = Annotated[int, Meta(ge=0, le=10**15)]


class Limit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    scope: LimitScope
    per: Per | None = None
    name: Annotated[str, Meta(min_length=1)] | None = None  # without it, each one has the budget
    max_usd: Decimal | None = None
    max_calls: Count | None = None
    max_tokens: Count | None = None
    max_subagents: Count | None = None
    max_repeats: Annotated[int, Meta(ge=2, le=10_000)] | None = None
    max_errors: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    allow_unpriced: bool = False

    def __post_init__(self) -> None:
        if not (self.budgets or self.max_repeats or self.max_errors):
            raise ValueError(
                "a limit needs one of max_usd, max_calls, max_tokens, max_subagents, "
                "max_repeats and max_errors"
            )
        usd = self.max_usd
        if usd is not None and not (usd.is_finite() and 0 <= usd <= MAX_USD):
            raise ValueError(f"max_usd must lie between 0 and {MAX_USD:,}")
        if self.budgets and self.per is None and self.scope != "session":
            raise ValueError(
                f'a limit with scope = "{self.scope}" needs '
                'per = "run", "day", "week", "month" or "total"'
            )
        if self.name and self.scope == "all":
            raise ValueError('a limit with scope = "all" takes no name')

    @property
    def is_shared(self) -> bool:
        """Whether a budget also counts the spend of other sessions."""
        return bool(self.budgets) and self.scope != "session" and self.per != "run"

    @property
    def budgets(self) -> dict[Measure, Decimal | int]:
        given = {measure: getattr(self, f"max_{measure}") for measure in get_args(Measure)}
        return {measure: most for measure, most in given.items() if most is not None}
