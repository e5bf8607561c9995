"""Raw responses of the Anthropic and OpenAI APIs, as people log them."""

import json

import pytest

from tests.logs import PLAIN_HEADER, SONNET, START, assistant, at, long_id, plain_row, usage

NOON = int(START.timestamp())


def message(name, used):
    content = [{"type": "text", "text": "SECRET ANSWER"}]
    return {"id": long_id("msg", name), "type": "message", "model": SONNET} | {
        "content": content,
        "usage": used,
    }


def chat(name, **more):
    details = {"prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100}}
    return {
        "id": long_id("chatcmpl", name),
        "object": "chat.completion",
        "created": NOON,
        "model": "gpt-5.4",
        "usage": {"prompt_tokens": 1000, "completion_tokens": 80} | details,
    } | more


def response(name, **more):
    details = {"input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100}}
    return {
        "id": long_id("resp", name),
        "object": "response",
        "created_at": NOON + 0.5,
        "model": "gpt-5.4",
        "usage": {"input_tokens": 1000, "output_tokens": 80} | details,
    } | more


def events(*items):
    return [f"event: x\ndata: {json.dumps(item)}\n\n" for item in items]


WHOLE = message(1, usage(300, 100, 600, 80))
STREAM = [
    {"type": "message_start", "message": message(1, usage(300, 100, 600, 1))},
    {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "SECRET ANSWER"}},
    {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 80}},
]
CHUNK = {"object": "chat.completion.chunk"}
FORMS = {
    "message": [WHOLE],
    "message twice": [WHOLE, WHOLE],
    "message stream": STREAM,
    "wrapped message stream": [{"timestamp": at(), "event": event} for event in STREAM],
    "server-sent messages": events(*STREAM),
    "chat": [chat(1)],
    "chat stream": [*events(chat(1, usage=None, **CHUNK), chat(1, **CHUNK)), "data: [DONE]\n"],
    "response": [response(1)],
    "response with a time": [response(1, timestamp=at(), instructions=None)],
    "response stream": [
        {"type": "response.created", "response": response(1, usage=None)},
        {"type": "response.completed", "response": response(1)},
    ],
    "beside its request": [{"request": {"max_tokens": 9}, "response": WHOLE}],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_one_response_is_one_call_in_buckets_that_do_not_overlap(app, form):
    app.drop("log.jsonl", *FORMS[form])
    totals = app.totals()
    names = ("calls", "input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens")
    assert [totals[name] for name in names] == [1, 300, 100, 600, 80]
    assert not app.json("files")["files"][0]["problems"]


def test_a_stream_that_ends_in_a_later_load_gets_its_final_count_and_keeps_no_text(app):
    app.drop("log.jsonl", STREAM[0])
    assert app.totals()["output_tokens"] == 1
    app.drop("log.jsonl", *STREAM[1:], append=True)
    assert (app.totals()["output_tokens"], app.totals()["calls"]) == (80, 1)
    with app.workspace().open() as db:
        assert "SECRET" not in db.value("select state from files")


@pytest.mark.parametrize("moment", [at(), NOON, NOON * 1000])
def test_the_log_may_give_a_time_a_session_and_a_project(app, moment):
    notes = {"timestamp": moment, "session_id": 7, "project": "triage"}
    app.drop("log.jsonl", notes | {"response": WHOLE})
    session = app.sessions("--project", "triage")["7"]
    assert session["ended_at"] == at()


def test_batch_results_are_half_price(app):
    done = message(1, usage(1000, service_tier="batch"))
    plain = chat(1, usage={"prompt_tokens": 1000, "completion_tokens": 0})
    app.drop(
        "batches.jsonl",
        {"custom_id": "a", "result": {"type": "succeeded", "message": done}},
        {"custom_id": "b", "result": {"type": "expired"}},
        {"custom_id": "c", "response": {"status_code": 200, "body": plain}},
    )
    assert app.totals()["cost_usd"] == pytest.approx((0.003 + 0.0025) / 2)


def test_responses_form_sessions_by_conversation_or_by_chain(app):
    chain = [response(n, previous_response_id=long_id("resp", n - 1)) for n in (2, 3)]
    app.drop("log.jsonl", response(1), chain[0], response(9, conversation={"id": "conv_1"}))
    app.totals()
    app.drop("log.jsonl", chain[1], append=True)
    calls = {name: row["calls"] for name, row in app.sessions().items()}
    assert calls == {long_id("resp", 1): 3, "conv_1": 1}


def test_a_response_that_a_transcript_also_shows_stays_in_its_session(app):
    app.drop("log.jsonl", WHOLE)
    app.drop("s1.jsonl", assistant(1, WHOLE["usage"]))
    assert {name: row["calls"] for name, row in app.sessions().items()} == {"s1": 1}


def test_calls_without_a_session_add_to_those_of_another_source(app):
    app.drop("log.jsonl", WHOLE)
    app.drop("usage.csv", PLAIN_HEADER, plain_row(0, "", (5, 0, 0, 0)))
    assert app.totals()["input_tokens"] == 305


def test_usage_in_an_unknown_envelope_is_named_not_guessed(app):
    app.drop("log.jsonl", WHOLE, {"usage": usage(5)})
    assert app.totals()["input_tokens"] == 300
    assert app.json("files")["files"][0]["problems"][0]["line"] == 2


@pytest.mark.parametrize(
    ("beside", "user"),
    [
        ({"user": "Ann Lee"}, "Ann Lee"),
        ({"user": 42}, "42"),
        ({"user": "What is our SECRET?"}, None),
        ({"user": "SECRET " * 1000}, None),
        ({"user": [{"text": "SECRET"}]}, None),
        ({"system": "Be brief", "user": "SECRET"}, None),
    ],
)
def test_what_a_user_wrote_is_not_taken_for_their_name(app, beside, user):
    app.drop("log.jsonl", {"session_id": "s1", "response": chat(1)} | beside)
    assert app.sessions()["s1"]["user"] == user


@pytest.mark.parametrize(
    "notes",
    [{"timestamp": "2026-10-05 12:00:00,123"}, {"@timestamp": at()}, {"time": 1.5, "ts": NOON}],
)
def test_a_responses_time_may_stand_under_a_logging_librarys_name(app, notes):
    app.drop("log", notes | {"response": WHOLE})
    assert app.json("spend")["first_day"] == "2026-10-05"


def test_a_response_in_a_place_that_we_do_not_know_is_listed_as_rejected(app):
    request = {"request": {"max_tokens": 100}}
    app.drop("log", WHOLE, request, {"completion": chat(1)}, {"response": json.dumps(chat(2))})
    assert [problem["line"] for problem in app.json("files")["files"][0]["problems"]] == [3, 4]
