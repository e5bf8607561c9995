"""The table formats. A file belongs to the first whose marks are all in its header."""

from tailspend.ingest.formats import anthropic_console, plain
from tailspend.ingest.table import TableFormat

TABLE_FORMATS: tuple[TableFormat, ...] = (
    anthropic_console.USAGE,
    anthropic_console.COST,
    plain.PLAIN,
)
