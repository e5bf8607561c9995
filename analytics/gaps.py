"""The gap between the logs and the bill of one day and model, and its likely reason."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from statistics import median_low
from typing import Literal

from tailspend.ledger.store import Row

Reason = Literal[
    "match",
    "no_bill",
    "no_logs",
    "partial_day",
    "unpriced",
    "plan",
    "discount",
    "price",
    "other_charges",
    "unlogged",
    "unbilled",
]

# A label for tables, and what it means.
REASONS: dict[Reason, tuple[str, str]] = {
    "match": ("match", "The logs and the bill agree."),
    "no_bill": ("no export", "No export from the provider covers these days."),
    "no_logs": ("no logs", "No logs of this provider's models cover these days."),
    "partial_day": ("partial day", "An export ends on this day, and may hold only a part of it."),
    "unpriced": ("unpriced", "A model has no known price. Give it under [prices] in the settings."),
    "plan": ("in a plan", "A plan includes this usage, so it is not billed."),
    "discount": (
        "discount",
        "The bill is a steady part of the logged cost. If that is your discount, give it as a "
        "multiplier under [prices] in the settings.",
    ),
    "price": ("other price", "The tokens agree, but the provider charged another price for them."),
    "other_charges": (
        "not tokens",
        "These charges name no model. They are for tools, such as web searches, or for usage that "
        "the usage export lacks.",
    ),
    "unlogged": (
        "not in logs",
        "The bill has calls that the logs lack: background calls such as titles and compaction, "
        "or other programs on the same account.",
    ),
    "unbilled": (
        "not on bill",
        "The logs have calls that the bill lacks: they ran on a subscription, or on another key "
        "or account.",
    ),
}

TOLERANCE = Decimal("0.01")
# Exports round each row to cents, and a model's day has a row for each bucket.
ROUNDING_USD = Decimal("0.02")
STEADY_DAYS = 3


@dataclass(frozen=True)
class Pair:
    """A row of `sql/reconcile.sql`. What a side does not tell is None."""

    row: Row

    def usd(self, basis: str) -> Decimal | None:
        if basis == "billed" and not self.row["is_covered"]:
            return None
        amount: Decimal | None = self.row[f"{basis}_usd"]
        return amount if self.row[f"is_{basis}"] else Decimal(0)

    def tokens(self, basis: str) -> int | None:
        """A cost export has no tokens, nor has an old result."""
        count: int = self.row[f"{basis}_tokens"]
        return count if count or self.usd(basis) == 0 else None

    @property
    def gap_usd(self) -> Decimal | None:
        logged, billed = self.usd("logged"), self.usd("billed")
        return None if logged is None or billed is None else billed - logged

    @property
    def gap_tokens(self) -> int | None:
        logged, billed = self.tokens("logged"), self.tokens("billed")
        return None if logged is None or billed is None else billed - logged

    @property
    def explained_usd(self) -> Decimal:
        """The billed dollars that the logs account for."""
        logged, billed = self.usd("logged"), self.usd("billed") or Decimal(0)
        shared = min(logged or Decimal(0), billed) if billed > 0 else Decimal(0)
        return max(billed - self.tokenless_usd, shared) if self.tokens_agree else shared

    @property
    def tokenless_usd(self) -> Decimal:
        """The billed dollars that no usage export accounts for."""
        return Decimal(self.row["tokenless_usd"])

    @property
    def tokens_agree(self) -> bool:
        gap, billed = self.gap_tokens, self.row["billed_tokens"]
        return gap is not None and billed > 0 and abs(gap) <= TOLERANCE * billed

    def is_billed_at(self, ratio: Decimal) -> bool:
        """Whether the bill is this part of the logged cost, give or take its rounding."""
        logged, billed = self.usd("logged"), self.usd("billed")
        if logged is None or billed is None:
            return False
        is_rounded = self.row["is_logged"] and billed == round(billed, 2)
        return abs(billed - ratio * logged) <= max(TOLERANCE * billed, is_rounded * ROUNDING_USD)


def steady_ratios(pairs: list[Pair]) -> dict[str, Decimal]:
    """For each provider whose bill is day after day the same part of the logged cost, that part."""
    compared: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        is_same_use = pair.tokens_agree or pair.gap_tokens is None
        if is_same_use and pair.usd("logged") and pair.usd("billed"):
            compared[pair.row["provider"]].append(pair)
    ratios = {}
    for provider, own in compared.items():
        ratio = median_low(pair.row["billed_usd"] / pair.row["logged_usd"] for pair in own)
        steady = [pair for pair in own if pair.is_billed_at(ratio)]
        days = {pair.row["day"] for pair in steady}
        if 0 < ratio < 1 - TOLERANCE and len(days) >= STEADY_DAYS and len(steady) > len(own) / 2:
            ratios[provider] = ratio
    return ratios


def reason_for(pair: Pair, steady_ratio: Decimal | None) -> Reason:
    """The first that fits, from the surest to the vaguest."""
    row, gap = pair.row, (0 if pair.tokens_agree else pair.gap_tokens) or pair.gap_usd or 0
    fits: dict[Reason, object] = {
        "no_bill": not row["is_covered"],
        "plan": row["is_in_plan"] and not row["billed_usd"],
        "no_logs": not row["has_logs"],
        "unpriced": row["unpriced_tokens"],
        "match": pair.is_billed_at(Decimal(1)) and (pair.tokens_agree or not pair.gap_tokens),
        "discount": steady_ratio and row["is_billed"] and pair.is_billed_at(steady_ratio),
        "price": pair.tokens_agree and not pair.tokenless_usd,
        "other_charges": row["model"] == "unknown" and pair.tokens("billed") is None,
        "partial_day": row["is_last_day"] and gap < 0,
        "unlogged": gap > 0,
    }
    return next((reason for reason, is_fit in fits.items() if is_fit), "unbilled")
