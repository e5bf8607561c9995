"""Telemetry sent straight to the service."""

import gzip
import json
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tailspend.ingest.options import Refusal
from tailspend.service import otlp_body
from tailspend.service.otlp_body import MAX_EXPORT_BYTES, MAX_FIELDS
from tailspend.service.telemetry import append
from tests.conftest import encoded
from tests.logs import SONNET
from tests.serving import SEND_TOKEN, TOKEN, Server, api_requests, eventually, stored_bytes

RECORDED = Path(__file__).with_name("recorded") / "telemetry/otlp/logs.jsonl"
JSON, PROTOBUF = {"content-type": "application/json"}, {"content-type": "application/x-protobuf"}
GZIP = {"content-encoding": "gzip"}


@pytest.fixture(scope="module")
def service(new_app):
    app = new_app()
    with Server(app.home.path, token=TOKEN, env={"TAILSPEND_SEND_TOKEN": SEND_TOKEN}) as server:
        yield app, server


def exporter(kind, url, compression):
    return kind(url, headers={"Authorization": f"Bearer {SEND_TOKEN}"}, compression=compression)


def test_claude_codes_own_export_gives_what_its_file_gives(service):
    app, server = service
    for _ in range(2):
        answer = server.client.post("/v1/logs", content=RECORDED.read_bytes(), headers=JSON)
        assert (answer.status_code, answer.json()) == (200, {})
    (expected,) = app.json("sessions", RECORDED)["sessions"]
    assert expected["calls"] > 1
    eventually(lambda: expected in server.json("/api/sessions")["sessions"])


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_sdks_spans_count_and_their_text_is_not_kept(service, compression):
    app, server = service
    provider = TracerProvider(resource=Resource({"service.name": "bot", "note": "SECRET"}))
    spans = exporter(OTLPSpanExporter, f"{server.url}/v1/traces", compression)
    provider.add_span_processor(BatchSpanProcessor(spans))
    attributes = {
        "gen_ai.conversation.id": compression.value,
        "gen_ai.request.model": SONNET,
        "gen_ai.usage.input_tokens": 100_000,
        "gen_ai.usage.cache_read.input_tokens": 90_000,
        "gen_ai.usage.output_tokens": 1000,
        "gen_ai.input.messages": "SECRET PROMPT",
    }
    tracer = provider.get_tracer("SECRET")
    for operation in ("chat", "chat", "invoke_agent"):
        with tracer.start_as_current_span("SECRET NAME", attributes=attributes) as span:
            span.set_attribute("gen_ai.operation.name", operation)
            span.add_event("SECRET EVENT", {"content": "SECRET ANSWER"})
    provider.shutdown()
    session = app.sessions()[compression.value]
    assert (session["calls"], session["project"]) == (2, "bot")
    assert session["cost_usd"] == pytest.approx(2 * (0.01 * 3 + 0.09 * 0.3 + 0.001 * 15))
    assert b"SECRET" not in stored_bytes(app.home.path)


def test_the_sdks_log_events_count_and_their_text_is_not_kept(service):
    app, server = service
    provider = LoggerProvider()
    logs = exporter(OTLPLogExporter, f"{server.url}/v1/logs", Compression.Gzip)
    provider.add_log_record_processor(BatchLogRecordProcessor(logs))
    attributes = {"session.id": "events", "model": SONNET, "input_tokens": 7, "cost_usd": 0.25}
    for name in ("user_prompt", "api_request"):
        provider.get_logger("test").emit(
            body="SECRET", attributes=attributes | {"event.name": name, "prompt": "SECRET"}
        )
    provider.shutdown()
    session = app.sessions()["events"]
    assert (session["calls"], session["input_tokens"], session["cost_usd"]) == (1, 7, 0.25)
    assert b"SECRET" not in stored_bytes(app.home.path)


def test_a_bad_record_is_reported_and_costs_no_other(service):
    app, server = service
    export = api_requests("partly", ["a"])
    records = export["resourceLogs"][0]["scopeLogs"][0]["logRecords"]
    records.append(deepcopy(records[0]))
    records[0]["attributes"].append({"key": "prompt", "value": {"stringValue": "half \ud83d"}})
    records[1]["attributes"].append({"key": "output_tokens", "value": {"stringValue": "SECRET"}})
    answer = server.client.post("/v1/logs", content=json.dumps(export), headers=JSON)
    assert answer.json()["partialSuccess"]["rejectedLogRecords"] == "1"
    assert "output_tokens" in answer.json()["partialSuccess"]["errorMessage"]
    assert app.sessions()["partly"]["calls"] == 1
    assert b"SECRET" not in stored_bytes(app.home.path)


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        (JSON, b"{", 400),
        (JSON, b'{"resourceLogs": 1}', 400),
        (JSON, b"[" * 100_000, 400),
        (PROTOBUF, b"\xff\xff", 400),
        (JSON | GZIP, b"{}", 400),
        (JSON | GZIP, gzip.compress(b" " * (MAX_EXPORT_BYTES + 1), 1), 413),
        (JSON, encoded({"resourceLogs": [{"scopeLogs": [{"logRecords": [{}] * 100_001}]}]}), 413),
        (JSON, b'{"resourceLogs": [' + b"{}," * MAX_FIELDS + b"{}]}", 413),
        (PROTOBUF | GZIP, gzip.compress(b"\n\0" * (MAX_FIELDS + 1), 1), 413),
        (PROTOBUF | GZIP, gzip.compress(b"\x0b" * (2 * MAX_FIELDS + 1), 1), 400),
        (JSON | {"content-encoding": "br"}, b"{}", 415),
        ({"content-type": "text/plain"}, b"{}", 415),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_body_that_is_not_otlp_is_refused_for_good(service, headers, body, status):
    assert service[1].client.post("/v1/logs", content=body, headers=headers).status_code == status


VALUES = st.one_of(
    st.fixed_dictionaries({"string_value": st.text("\n\0é", max_size=200)}),
    st.fixed_dictionaries({"int_value": st.integers(-(2**63), 2**63 - 1)}),
    st.fixed_dictionaries({"double_value": st.floats()}),
)


@given(st.lists(st.lists(VALUES, max_size=4), min_size=1, max_size=4))
def test_a_protobuf_export_is_refused_from_just_past_the_limit_of_fields(records):
    logs = [
        {"time_unix_nano": 1, "flags": 1, "attributes": [{"key": "k", "value": v} for v in values]}
        for values in records
    ]
    export = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": logs}]}])
    body, fields = export.SerializeToString(), 2 + 3 * len(records) + 4 * sum(map(len, records))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(otlp_body, "MAX_FIELDS", fields)
        (group,) = otlp_body.decode(body, False, ExportLogsServiceRequest).resource_logs
        assert len(group.scope_logs[0].log_records) == len(records)
        patch.setattr(otlp_body, "MAX_FIELDS", fields - 1)
        with pytest.raises(Refusal, match="fields"):
            otlp_body.decode(body, False, ExportLogsServiceRequest)


def test_what_cannot_be_stored_is_not_acknowledged(app):
    with Server(app.home.path) as server:
        app.home.telemetry.write_text("in the folder's way")
        assert server.client.post("/v1/logs", json=api_requests("s", ["a"])).status_code == 503


def test_half_a_line_left_by_a_kill_spoils_nothing(app):
    append(app.home, encoded(api_requests("s", ["a"]), '{"resourceLogs": [{"scope'))
    assert app.totals()["calls"] == 1
    append(app.home, encoded(api_requests("s", ["b"])))
    assert app.totals()["calls"] == 2
    assert app.json("files")["files"][0]["problems"] == []


def test_events_that_follow_a_forget_still_count(app):
    for name in ("a", "b", "c"):
        append(app.home, encoded(api_requests(name, [1])))
        assert list(app.sessions()) == [name]
        app.run("forget", app.home.telemetry)
