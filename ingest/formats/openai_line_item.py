"""What a line item of OpenAI's cost report paid for, such as `gpt-5-mini, cached input`."""

import re

# The model may follow a tier and a bar, and be followed by a modality or a context size.
TOKENS = re.compile(
    r"(?:[^|,]*\|\s*)?([^\s,|]+)[^,|]*,.*?\b(cached input|cache write|input|output)"
)
BUCKETS = {"cached input": "cache_read", "cache write": "cache_write"}


def line_item(text: str | None) -> tuple[str, str | None]:
    """Its model and bucket. A cost that is not grouped by line item has neither."""
    if not text:
        return "", None
    if not (tokens := TOKENS.match(text[:200].lower())):
        return "", "other"
    return tokens[1], BUCKETS.get(tokens[2], tokens[2])
