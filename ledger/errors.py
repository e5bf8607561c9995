"""The exception for failures that we expect."""


class TailspendError(Exception):
    """Says where, what is wrong and what to do. Front ends show it without a traceback."""
