"""Knowing a model by the many ids that logs give it, and never by a near miss."""

import re
from dataclasses import dataclass
from functools import cache

from genai_prices import types
from genai_prices.data import providers

from tailspend.ledger.records import undated

UNKNOWN = "unknown"
BEDROCK = re.compile(r"(?:([a-z-]+)\.)?anthropic\.(.+?)(?:-v\d+(?::\d+)?)?")


@dataclass(frozen=True)
class Model:
    name: str  # without dates, regions or context marks, so that sources can be compared
    provider: str
    info: types.ModelInfo | None = None
    is_regional: bool = False


@cache
def identify(model_id: str) -> Model:
    """Look a model up by its exact name or a listed alias."""
    route, _, dated = " ".join(model_id.lower().split()).removesuffix("[1m]").rpartition("/")
    cloud, is_regional = "google" if "@" in dated else None, False
    if bedrock := BEDROCK.fullmatch(dated):
        cloud, is_regional, dated = "aws", bedrock[1] != "global", bedrock[2]
    name = undated(dated)
    for provider in providers:
        if not (provider.model_match and provider.model_match.is_match(name)):
            continue
        for spelling in (dated, name):
            for info in provider.models:
                if _is_named(info, spelling):
                    # Anthropic has several spellings for one model; other aliases are models
                    # of their own that share a price.
                    known = undated(info.id) if provider.id == "anthropic" else name
                    return Model(known, cloud or provider.id, info, is_regional)
        return Model(name, cloud or provider.id)
    return Model(f"{route}/{name}" if route else name or UNKNOWN, UNKNOWN)


def _is_named(info: types.ModelInfo, name: str) -> bool:
    return name in (info.id, (info.name or info.id).lower()) or _is_alias(info.match, name)


def _is_alias(clause: types.MatchLogic, name: str) -> bool:
    """The library also matches by prefix, which would price `x-mini` or `x-2` as `x`."""
    match clause:
        case types.ClauseOr():
            return any(_is_alias(part, name) for part in clause.or_)
        case types.ClauseStartsWith():
            return name == clause.starts_with.lower()
        case types.ClauseContains():
            return name == clause.contains.lower()
        case types.ClauseRegex():
            return bool(re.fullmatch(clause.regex, name))
        case types.ClauseEquals():
            return clause.is_match(name)
    return False
