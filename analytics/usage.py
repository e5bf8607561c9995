"""The figures that every report gives for any group of spend."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tailspend.ledger.store import Row

BUCKETS = ("input", "cache_write", "cache_read", "output")
BUCKET_TOKENS, BUCKET_USD = ([f"{one}_{unit}" for one in BUCKETS] for unit in ("tokens", "usd"))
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
    tokens = [row[name] for name in BUCKET_TOKENS]
    total, cost = sum(tokens), float(row["cost_usd"] or 0)
    parts = [float(row[name]) for name in BUCKET_USD]
    # Splitting a stated cost leaves crumbs, which are no charge of their own.
    other = cost - sum(parts)
    parts.append(round(other, 8) if abs(other) > 1e-8 + 1e-14 * abs(cost) else 0.0)
    return {
        "calls": row["calls"],
        "calls_complete": row["calls_complete"],
        "input_tokens": tokens[0],
        "cache_write_tokens": tokens[1],
        "cache_read_tokens": tokens[2],
        "output_tokens": tokens[3],
        "total_tokens": total,
        "cost_usd": None if row["cost_usd"] is None and total else cost,
        "estimated_usd": float(row["estimated_usd"]),
        "notional_usd": float(row["notional_usd"]),
        "unpriced_tokens": row["unpriced_tokens"],
        "reread_tokens": row["reread_tokens"],
        "reread_ratio": share(row["reread_tokens"], total),
        "reread_is_lower_bound": row["reread_is_lower_bound"],
        "expired_tokens": row["expired_tokens"],
        "expired_usd": float(row["expired_usd"]),
        "token_shares": TokenShares(*[count / total if total else None for count in tokens]),
        "cost_shares": CostShares(*[part / cost if cost else None for part in parts]),
    }


def share(part: Decimal | float | None, whole: Decimal | float | None) -> float | None:
    """None where either is unknown, or the whole is nothing."""
    return float(part) / float(whole) if whole and part is not None else None
