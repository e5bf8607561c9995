"""JSON as it is really saved: containers, log lines, half-written files, damage and limits."""

import json
import zipfile
from random import Random

import pytest

from tailspend.ingest import json_scan
from tailspend.ingest.json_reader import OTHER_FORMAT
from tailspend.ingest.options import MIB
from tests.conftest import encoded
from tests.logs import assistant, at, result, usage

FIRST = result(1, 0.25, usage(10, 100, 1000, 5), session="a")
SECOND = result(2, 0.5, usage(20, 200, 2000, 7), session="b", result='naïve {"type":"result"} 日本')


def messages(run):
    session = {"session_id": run["session_id"]}
    message = assistant(run["uuid"], run["usage"] | {"output_tokens": 1})["message"]
    init = {"type": "system", "subtype": "init", "cwd": "/srv/agent"}
    return [init | session, {"type": "assistant", "message": message} | session, run]


def each(form):
    return "".join(map(form, (FIRST, SECOND)))


def line(value):
    return json.dumps(value, ensure_ascii=False) + "\n"


def indented(value):
    return json.dumps(value, indent=2) + "\n"


CONTAINERS = {
    "appended": each(line),
    "appended without line breaks": each(json.dumps),
    "indented": each(indented),
    "verbose arrays": each(lambda run: line(messages(run))),
    "indented arrays": each(lambda run: indented(messages(run))),
    "one array of results": indented([FIRST, SECOND]),
    "stream": each(lambda run: "".join(map(line, messages(run)))),
    "wrapped with a time": each(lambda run: line({"timestamp": at(), "result": run})),
    "PowerShell": each(indented).replace("\n", "\r\n").encode("utf-16"),
    "PowerShell stream": each(lambda run: "".join(map(line, messages(run)))).encode("utf-16"),
    "PowerShell 7 with a mark": each(lambda run: "\ufeff" + line(run)),
    "among log lines": each(
        lambda run: (
            f"[12:00:01] start {{job}} [1/2]\n{line(run)}warning: {{'slow': True}}\nexit 0\n"
        )
    ),
    "indented among log lines": each(lambda run: f"=== run ===\n{indented(run)}\ndone\n"),
    "after a prefix": each(lambda run: f"2026-10-05T12:00:00Z triage[42]: {line(run)}"),
    "among JSON log lines": each(
        lambda run: line({"level": "info", "result": "ok", "timestamp": "noon"}) + line(run)
    ),
    "among coloured log lines": each(lambda run: f"\x1b[32mok\x1b[0m\r\n{line(run)}"),
}


def assert_both_runs(app):
    totals = app.totals()
    assert (totals["cost_usd"], totals["total_tokens"]) == (pytest.approx(0.75), 3342)
    assert [row["problems"] for row in app.json("files")["files"]] == [[]]


def problems(app):
    return [(one["line"], one["reason"]) for one in app.json("files")["files"][0]["problems"]]


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_runs_also_if_first_seen_half_written(app, container):
    data = encoded(CONTAINERS[container])
    assert app.totals(app.drop(".whole", data))["total_tokens"] == 3342
    cuts = sorted(Random(container).sample(range(len(data)), 2))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        app.drop("runs.log", data[start:end], append=True)
        assert app.totals()["total_tokens"] <= 3342
    assert_both_runs(app)


def test_a_half_written_result_is_named_until_it_is_complete(app):
    text = indented(SECOND)
    app.drop("runs.json", FIRST, text[:200])
    assert (app.totals()["cost_usd"], problems(app)[0][0]) == (0.25, 2)
    app.drop("runs.json", text[200:], append=True)
    assert_both_runs(app)


@pytest.mark.parametrize("form", [line, indented])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_run_that_was_killed_while_writing_does_not_cost_us_the_next(app, form, ending):
    killed = form(result(3, 9, usage(9), session="c"))[:150] + ending
    app.drop("runs.json", form(FIRST), killed, form(SECOND))
    assert app.totals()["cost_usd"] == 0.75
    assert app.json("files")["rejected_lines"] == 1


@pytest.mark.parametrize(
    "old",
    [
        {"role": "system", "cost_usd": 0.5, "duration_ms": 9, "result": "", "session_id": "a"},
        {"type": "result", "cost_usd": 0.5, "total_cost": 0.5, "session_id": "a"},
        {"type": "result", "total_cost": 0.5, "session_id": "a"},
    ],
)
def test_the_old_shapes_give_their_cost_without_tokens(app, old):
    app.drop("run.json", indented(old))
    assert (app.totals()["cost_usd"], app.totals()["total_tokens"]) == (0.5, 0)


@pytest.mark.parametrize("step", [1, -1])
def test_a_second_format_in_one_file_is_named_not_dropped_silently(app, step):
    done = {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 5}}
    codex = encoded({"type": "thread.started", "thread_id": "t"}, done)
    app.drop("runs.log", *[FIRST, codex][::step])
    assert problems(app) == [(3, OTHER_FORMAT)]


def test_a_count_that_is_not_a_number_is_named_but_an_unused_one_is_harmless(app):
    nan = float("nan")
    app.drop("runs.json", FIRST | {"score": nan}, SECOND | {"usage": usage(nan)})
    assert (app.totals()["cost_usd"], problems(app)[0][0]) == (0.25, 2)


def test_a_result_of_50_megabytes_loads(app):
    app.drop("runs.json", FIRST | {"result": "x" * 50_000_000}, SECOND)
    assert_both_runs(app)


def test_a_record_past_the_length_limit_is_refused_by_name(app, monkeypatch):
    monkeypatch.setattr(json_scan, "MAX_RECORD_BYTES", 2 * MIB)
    path = app.drop("runs.json", FIRST, SECOND | {"result": "x" * 2 * MIB})
    error = " ".join(app.run("ingest", path, exit_code=1).stderr.split())
    assert "line 2 is longer than the limit of 2 MiB" in error


def nested(run, depth, form):
    return form(run | {"extra": "HERE"}).replace('"HERE"', "[" * depth + "]" * depth)


@pytest.mark.parametrize("form", [line, indented, encoded])
def test_nesting_loads_below_the_limit_and_is_named_above_it(app, form):
    def text(value):
        return encoded(form(value)).decode()

    too_deep = nested(result(3, 9, usage(9), session="c"), 1_000_000, text)
    app.drop("runs.json", nested(FIRST, 500, text), too_deep, text(SECOND))
    assert app.totals()["cost_usd"] == 0.75
    assert ["nested beyond the limit" in reason for _, reason in problems(app)] == [True]


@pytest.mark.parametrize("opening", ["[\n", '{\n "a":\n'])
def test_endless_nesting_over_many_lines_is_refused_at_once(app, opening):
    path = app.drop("runs.json", FIRST, opening * 100_000)
    error = " ".join(app.run("ingest", path, exit_code=1).stderr.split())
    assert "nested beyond the limit" in error


def test_zeros_in_a_subagents_notes_stop_nothing(app):
    note = '{"type":"started","agentId":"a1"}\n'
    app.drop("journal.jsonl", note, note.replace("a1", "\0\0"))
    app.drop("runs.json", FIRST)
    assert app.totals()["cost_usd"] == 0.25


def test_an_archives_entry_needs_no_name(app):
    with zipfile.ZipFile(app.home.inbox / "runs.zip", "w") as archive:
        archive.writestr("unnamed", encoded(FIRST))
        archive.filelist[0].filename = "\0nnamed"
    assert app.json("files")["count"] == 1
