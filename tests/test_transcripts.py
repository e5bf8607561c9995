"""Each way in which a transcript shows one call twice, or hides one."""

import json

import pytest

from tests.logs import assistant, long_id, usage


def counted(app):
    totals = app.totals()
    return totals["calls"], totals["input_tokens"], totals["output_tokens"]


def test_a_response_of_several_lines_is_one_call(app):
    app.drop("a.jsonl", *(assistant("m", usage(10, output=5), uuid=str(n)) for n in range(3)))
    assert counted(app) == (1, 10, 5)
    (file,) = app.json("files")["files"]
    assert (file["used"], file["repeats"], file["rejected"]) == (1, 2, 0)


def test_the_final_output_count_replaces_a_partial_one_from_an_earlier_load(app):
    early = assistant("m", usage(10, output=4), message={"stop_reason": None})
    app.drop("a.jsonl", early, early)
    assert counted(app) == (1, 10, 4)
    app.drop("a.jsonl", assistant("m", usage(10, output=250)), append=True)
    assert counted(app) == (1, 10, 250)
    assert "lower bound" not in " ".join(app.json("sessions")["notes"])


def test_an_output_count_that_never_became_final_is_flagged(app):
    app.drop("a.jsonl", assistant("m", usage(3, 0, 9000, 3), message={"stop_reason": None}))
    assert counted(app) == (1, 3, 3)
    assert "output is a lower bound" in " ".join(app.json("sessions")["notes"])


@pytest.mark.parametrize("request_id", [None, ""])
def test_lines_without_a_request_id_still_merge(app, request_id):
    line = assistant("m", usage(10, output=5), requestId=request_id)
    app.drop("a.jsonl", line, assistant("n", usage(1), requestId=request_id), line)
    assert counted(app) == (2, 11, 5)


def test_a_gateway_that_reuses_one_short_id_loses_no_call(app):
    for session in ("s1", "s2"):
        lines = [
            assistant(n, usage(n), session=session, message={"id": "msg_1"}, requestId=None)
            for n in (100, 200)
        ]
        app.drop(f"{session}.jsonl", *lines)
    assert counted(app) == (4, 600, 0)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_copied_history_belongs_to_the_session_that_ended_first(app, order):
    def call(n, session):
        return assistant(n, usage(10**n), session=session, seconds=n)

    files = {
        "a": [call(1, "z-parent"), call(2, "z-parent"), call(1, "z-parent")],
        "b": [call(1, "a-copy"), call(2, "a-copy"), call(3, "a-copy")],
    }
    for name in order:
        app.drop(f"{name}.jsonl", *files[name])
        sessions = app.sessions()
    assert {name: row["input_tokens"] for name, row in sessions.items()} == {
        "z-parent": 110,
        "a-copy": 1000,
    }


@pytest.mark.parametrize(
    "mark", [{"requestSessionId": "old"}, {"forkedFrom": {"sessionId": "old"}}]
)
def test_a_copy_that_names_its_parent_belongs_to_it(app, mark):
    app.drop("a.jsonl", assistant(1, usage(7), **mark), assistant(2, usage(20), seconds=9))
    assert {name: row["input_tokens"] for name, row in app.sessions().items()} == {
        "old": 7,
        "s1": 20,
    }


def test_a_side_question_does_not_count_its_parent_again(app):
    app.drop("s1.jsonl", assistant(1, usage(10, read=20)))
    replay = assistant(1, usage(10, read=50_000), agentId="aside", requestId=long_id("req", 9))
    app.drop("s1/subagents/agent-aside.jsonl", replay, assistant(2, usage(1), agentId="aside"))
    assert counted(app) == (2, 11, 0)
    assert app.totals()["cache_read_tokens"] == 20


def test_nested_subagents_roll_up_and_their_notes_add_nothing(app):
    app.drop("s1.jsonl", assistant(1, usage(1)))
    app.drop("s1/subagents/agent-a.jsonl", assistant(2, usage(10), agentId="a"))
    app.drop("s1/subagents/agent-a.meta.json", {"agentType": "general-purpose"})
    app.drop("s1/subagents/agent-acompact-1.jsonl", assistant(4, usage(1000), agentId="acompact-1"))
    app.drop("s1/subagents/workflows/w/agent-b.jsonl", assistant(3, usage(100), agentId="b"))
    journal = {"type": "result", "agentId": "b", "result": {"usage": usage(100)}}
    app.drop("s1/subagents/workflows/w/journal.jsonl", journal)
    (session,) = app.sessions().values()
    assert (session["input_tokens"], session["subagents"]) == (1111, 2)
    assert app.json("files")["refused_files"] == 0


@pytest.mark.parametrize("has_own_file", [False, True])
def test_a_progress_line_and_its_subagents_file_count_once(app, has_own_file):
    line = assistant("m", usage(10, output=5), agentId="a")
    progress = {"type": "progress", "sessionId": "s1", "data": {"agentId": "a", "message": line}}
    summary = {"type": "user", "sessionId": "s1", "toolUseResult": {"usage": usage(10, output=5)}}
    app.drop("s1.jsonl", progress, summary)
    if has_own_file:
        app.drop("s1/subagents/agent-a.jsonl", line)
    assert counted(app) == (1, 10, 5)
    assert app.sessions()["s1"]["subagents"] == 1


def test_advisor_and_compaction_passes_are_added_at_their_own_rates(app):
    passes = [
        usage(150_000, output=10, type="message"),
        usage(1000, output=100, type="advisor_message", model="claude-opus-4-7"),
        usage(2000, output=200, type="compaction", model=None),
        usage(150_000, output=20, type="message"),
    ]
    used = usage(300_000, output=30, iterations=passes)
    app.drop("a.jsonl", assistant("m", used, model="claude-sonnet-4-5"))
    # Neither pass is past the 200k tier, although their sum is.
    sonnet, opus = 302_000 * 3 + 230 * 15, 1000 * 5 + 100 * 25
    assert app.totals()["cost_usd"] == pytest.approx((sonnet + opus) / 1e6)


def test_a_declined_attempt_is_not_billed(app):
    passes = [
        usage(500, type="message", model="claude-opus-4-7"),
        usage(400, output=9, type="fallback_message"),
    ]
    app.drop("a.jsonl", assistant("m", usage(400, output=9, iterations=passes)))
    assert counted(app) == (1, 400, 9)


def test_nulls_unknown_fields_and_spaces_drop_no_line(app):
    used = usage(10, None, None, 5, iterations=[{"type": "message", "model": None}], speed=None)
    line = assistant("m", used, novelty={"a": [1]})
    app.drop("a.jsonl", json.dumps(line, sort_keys=True) + "\n")
    assert counted(app) == (1, 10, 5)


def test_a_bad_line_is_named_and_the_rest_loads(app):
    broken = json.dumps(assistant(2, usage(20)))[:90] + "\n"
    app.drop(
        "a.jsonl", assistant(1, usage(1)), broken, assistant(3, usage(-5)), assistant(4, usage(4))
    )
    stderr = app.run("sessions").stderr
    assert "a.jsonl:2: it is not valid JSON" in stderr
    assert "a.jsonl:3: " in stderr
    assert counted(app) == (2, 5, 0)
    assert [one["line"] for one in app.json("files")["files"][0]["problems"]] == [2, 3]


def test_projects_come_from_the_directory_where_a_session_started(app):
    app.drop("-x-a-b/1.jsonl", assistant(1, usage(1), session="s1", cwd="/x/a-b"))
    moved = assistant(3, usage(4), session="s2", cwd="/x/a/b/src", seconds=5)
    app.drop("-x-a-b/2.jsonl", assistant(2, usage(2), session="s2", cwd="/x/a/b"), moved)
    rows = app.json("spend", "--by", "project")["rows"]
    assert {row["key"]: row["input_tokens"] for row in rows} == {"/x/a-b": 1, "/x/a/b": 6}
    assert app.totals("--project", "b")["input_tokens"] == 6


def test_tools_resets_and_errors_are_kept_without_their_text(app):
    error = assistant("e", usage(), model="<synthetic>", isApiErrorMessage=True, seconds=1)
    app.drop(
        "a.jsonl",
        assistant(1, usage(1, 9000), tool=("Read", {"path": "SECRET PATH"})),
        assistant(1, usage(1, 9000), tool=("Bash", {"command": "SECRET COMMAND"})),
        error,
        {"type": "system", "subtype": "compact_boundary", "sessionId": "s1"},
        assistant(2, usage(1, 8000), seconds=2, tool=("Read", {"path": "SECRET PATH"})),
    )
    assert app.totals()["unpriced_tokens"] == app.totals()["reread_tokens"] == 0
    with app.workspace().open() as db:
        first, second = db.rows("select * from usage order by step")
        assert db.value("select count(*) from seen_errors") == 1
        tables = [row["name"] for row in db.rows("show tables")]
        assert "SECRET" not in str([db.rows(f"from {table}") for table in tables])
    assert (first["tools"], second["tools"], second["is_reset"]) == ("Read Bash", "Read", True)
    assert first["tool_inputs"].split()[0] == second["tool_inputs"]


LINE = json.dumps(assistant("m", usage(10, output=5))) + "\n"
AWKWARD = {
    "lone surrogate": LINE.replace("SECRET", "\\ud83d").encode(),
    "line separator": LINE.replace("SECRET", "\u2028").encode(),
    "escaped null": LINE.replace("SECRET", "\\u0000").encode(),
    "invalid UTF-8": LINE.encode().replace(b"SECRET", b"\xff\xfe"),
    "byte order mark": LINE.encode("utf-8-sig"),
    "UTF-16 with CRLF": LINE.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_bytes_give_the_clean_totals(app, kind):
    app.drop("a.jsonl", AWKWARD[kind])
    assert counted(app) == (1, 10, 5)


def test_a_huge_line_between_two_calls_loses_neither(app):
    image = {"type": "user", "sessionId": "s1", "image": "A" * 50_000_000}
    app.drop("a.jsonl", assistant(1, usage(1)), image, assistant(2, usage(2)))
    assert counted(app) == (2, 3, 0)


def test_a_call_without_an_output_count_is_still_a_call(app):
    app.drop("t.jsonl", assistant(1, usage(10)), assistant(2, {"input_tokens": 1000}))
    assert app.totals()["input_tokens"] == 1010
