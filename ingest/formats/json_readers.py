"""The JSON formats. A file belongs to the first reader that recognises one of its objects."""

from tailspend.ingest.formats.claude_result import ClaudeResults
from tailspend.ingest.formats.claude_transcript import ClaudeSidecar, ClaudeTranscript
from tailspend.ingest.formats.otel import Telemetry
from tailspend.ingest.json_reader import JsonReader

JSON_READERS: tuple[type[JsonReader], ...] = (
    ClaudeTranscript,
    ClaudeResults,
    Telemetry,
    ClaudeSidecar,
)
