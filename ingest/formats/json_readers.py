"""The JSON formats. A file belongs to the first reader that recognises one of its objects."""

from tailspend.ingest.formats.anthropic_report import AnthropicReport
from tailspend.ingest.formats.api_response import Responses
from tailspend.ingest.formats.claude_result import ClaudeResults
from tailspend.ingest.formats.claude_transcript import ClaudeSidecar, ClaudeTranscript
from tailspend.ingest.formats.codex_exec import CodexExec
from tailspend.ingest.formats.codex_rollout import CodexRollout
from tailspend.ingest.formats.openai_report import OpenAiReport
from tailspend.ingest.formats.otel import Telemetry
from tailspend.ingest.json_reader import JsonReader

JSON_READERS: tuple[type[JsonReader], ...] = (
    ClaudeTranscript,
    ClaudeResults,
    CodexRollout,
    CodexExec,
    Telemetry,
    OpenAiReport,
    AnthropicReport,
    Responses,
    ClaudeSidecar,
)
