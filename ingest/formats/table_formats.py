"""The table formats. A file belongs to the first whose marks are all in its header."""

from tailspend.ingest.formats import (
    anthropic_console,
    cursor,
    litellm,
    openai_csv,
    openrouter,
    plain,
)
from tailspend.ingest.table import TableFormat

TABLE_FORMATS: tuple[TableFormat, ...] = (
    anthropic_console.USAGE,
    anthropic_console.COST,
    openai_csv.USAGE,
    openai_csv.COST,
    openai_csv.EMPTY,
    openrouter.ACTIVITY,
    cursor.USAGE,
    litellm.SPEND_LOGS,
    plain.PLAIN,
)
