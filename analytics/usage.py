"""The figures that every report gives for any group of spend."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tailspend.ledger.store import Row

BUCKETS = ("input", "cache_write", "cache_read", "output")
TOKENS = "(input_tokens + cache_write_tokens + cache_read_tokens + output_tokens)"  # as SQL


@dataclass(frozen=True)
class TokenShares:
    """Each from 0 to 1, or None where there is nothing to share."""

    input: float | None
    cache_write: float | None
    cache_read: float | None
    output: float | None


@dataclass(frozen=True)
class CostShares(TokenShares):
    other: float | None  # charges that are not tokens, and cost that came without them


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Money is summed exactly in the ledger, and becomes a float only here."""

    calls: int
    calls_complete: bool
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    total_tokens: int
    cost_usd: float | None  # None where all of it is unpriced
    estimated_usd: float  # the part of the cost that comes from a price list
    notional_usd: float  # the worth of usage that a plan includes; not part of the cost
    unpriced_tokens: int
    reread_tokens: int
    reread_ratio: float | None
    reread_is_lower_bound: bool
    expired_tokens: int
    expired_usd: float
    token_shares: TokenShares
    cost_shares: CostShares


def usage_fields(row: Row) -> dict[str, Any]:
    """The fields of a Usage, from the columns of `sql/sums.sql`."""
    tokens = [row[f"{bucket}_tokens"] for bucket in BUCKETS]
    total, cost = sum(tokens), row["cost_usd"]
    parts = [row[f"{bucket}_usd"] for bucket in BUCKETS]
    # Splitting a stated cost leaves crumbs, which are no charge of their own.
    parts.append(round((cost or 0) - sum(parts), 8) + 0)
    return {
        "calls": row["calls"],
        "calls_complete": row["calls_complete"],
        "input_tokens": tokens[0],
        "cache_write_tokens": tokens[1],
        "cache_read_tokens": tokens[2],
        "output_tokens": tokens[3],
        "total_tokens": total,
        "cost_usd": None if cost is None and total else float(cost or 0),
        "estimated_usd": float(row["estimated_usd"]),
        "notional_usd": float(row["notional_usd"]),
        "unpriced_tokens": row["unpriced_tokens"],
        "reread_tokens": row["reread_tokens"],
        "reread_ratio": share(row["reread_tokens"], total),
        "reread_is_lower_bound": row["reread_is_lower_bound"],
        "expired_tokens": row["expired_tokens"],
        "expired_usd": float(row["expired_usd"]),
        "token_shares": TokenShares(*[share(count, total) for count in tokens]),
        "cost_shares": CostShares(*[share(part, cost) for part in parts]),
    }


def share(part: Decimal | float | None, whole: Decimal | float | None) -> float | None:
    """None where either is unknown, or the whole is nothing."""
    return float(part) / float(whole) if whole and part is not None else None
