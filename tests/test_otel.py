"""OpenTelemetry files: Claude Code's events, and spans written by the real SDK."""

import json
from itertools import permutations

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as names

from tests.logs import SONNET, assistant, at, long_id, usage
from tests.test_runs import EXPECTED, RECORDED, assert_expected

CHAT = {
    names.GEN_AI_OPERATION_NAME: "chat",
    names.GEN_AI_REQUEST_MODEL: SONNET,
    names.GEN_AI_USAGE_INPUT_TOKENS: 1000,
    names.GEN_AI_USAGE_CACHE_CREATION_INPUT_TOKENS: 100,
    names.GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS: 600,
    names.GEN_AI_USAGE_OUTPUT_TOKENS: 80,
}


def trace(*calls, agent=CHAT | {names.GEN_AI_OPERATION_NAME: "invoke_agent"}):
    """An agent's span, which repeats the totals, around a span for each call."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "triage"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    with tracer.start_as_current_span("invoke_agent", attributes=agent):
        for attributes in calls:
            tracer.start_span("chat", attributes=attributes).end()
    return MessageToDict(encode_spans(exporter.get_finished_spans()))


def events(*records):
    def pairs(values):
        return [{"key": key, "value": {"stringValue": str(one)}} for key, one in values.items()]

    shared = {"event.name": "api_request", "event.timestamp": at(), "session.id": "s1"}
    logs = [{"attributes": pairs(shared | {"model": SONNET} | record)} for record in records]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]}


def buckets(totals):
    return [totals[f"{name}_tokens"] for name in ("input", "cache_write", "cache_read", "output")]


@pytest.mark.parametrize("views", list(permutations(["otlp", "projects", "results"])))
def test_any_mix_of_the_three_recorded_views_gives_the_true_totals(app, views):
    for loaded, view in enumerate(views, start=1):
        app.run("ingest", RECORDED / "telemetry" / view)
        totals = app.totals()
        assert_expected(totals, "telemetry")
        assert totals["calls"] == (
            0 if views[:loaded] == ("results",) else EXPECTED["telemetry"]["calls"]
        )


def test_events_without_a_request_id_are_told_apart_and_count_once(app):
    export = events(*({"event.sequence": n, "input_tokens": 1000} for n in (1, 2)))
    app.drop("logs.jsonl", export, export)
    assert (app.totals()["calls"], app.totals()["cost_usd"]) == (2, 0.006)


def test_a_bad_event_does_not_cost_us_its_batch(app):
    app.drop("logs.jsonl", events({"input_tokens": "many"}, {"input_tokens": 5}))
    assert (app.totals()["input_tokens"], app.json("files")["rejected_lines"]) == (5, 1)


def test_model_spans_count_and_their_agents_span_does_not(app):
    export = trace(*[CHAT | {names.GEN_AI_CONVERSATION_ID: "c1"}] * 2)
    app.drop("traces.json", json.dumps(export, indent=2))
    app.drop("again.jsonl", export)
    session = app.sessions("--project", "triage")["c1"]
    assert (session["calls"], buckets(session)) == (2, [600, 200, 1200, 160])


def test_without_a_conversation_each_trace_is_a_session(app):
    app.drop("traces.jsonl", trace(CHAT, CHAT), trace(CHAT))
    assert [(len(name), row["calls"]) for name, row in app.sessions().items()] == [(32, 2), (32, 1)]


@pytest.mark.parametrize(
    "span",
    [
        CHAT | {names.GEN_AI_USAGE_INPUT_TOKENS: 300},  # this library leaves the cache out
        {
            "gen_ai.usage.prompt_tokens": 1000,
            "gen_ai.usage.cache_creation_input_tokens": 100.0,
            "gen_ai.usage.cache_read_input_tokens": "600",
            "gen_ai.usage.completion_tokens": 80,
        },
    ],
)
def test_other_libraries_spans_give_the_same_buckets(app, span):
    app.drop("traces.jsonl", trace(span))
    assert buckets(app.totals()) == [300, 100, 600, 80]


def test_a_span_joins_the_call_that_has_its_response_id(app):
    app.drop("traces.jsonl", trace(CHAT | {names.GEN_AI_RESPONSE_ID: long_id("msg", 1)}))
    app.drop("s1.jsonl", assistant(1, usage(300, 100, 600, 80)))
    assert {name: row["calls"] for name, row in app.sessions().items()} == {"s1": 1}


def test_a_span_without_an_operation_is_no_call_if_its_child_has_usage(app):
    unnamed = {name: value for name, value in CHAT.items() if name != names.GEN_AI_OPERATION_NAME}
    export = trace(unnamed, agent=unnamed)
    export["resourceSpans"][0]["scopeSpans"][0]["spans"].reverse()
    app.drop("spans.json", export)
    assert app.totals()["calls"] == 1
