"""The reports over HTTP, their documentation, and uploads."""

import gzip
import io
import re
import zipfile

import pytest

from tailspend.commands.demo import SAMPLE_LOGS
from tailspend.service import answers
from tailspend.service.backend import Service, upload_label
from tests.conftest import encoded
from tests.logs import PLAIN_HEADER, assistant, plain_row, result, usage
from tests.serving import Server, stored_bytes


@pytest.fixture(scope="module")
def sample(new_app):
    app = new_app()
    with Server(app.home.path, SAMPLE_LOGS) as server:
        yield app, server
        assert "Traceback" not in server.stderr


@pytest.fixture(scope="module")
def inbox(new_app):
    app = new_app()
    app.configure("[service]\nmax_body_mib = 1")
    with Server(app.home.path) as server:
        yield app, server


def upload(server, name, *content):
    return server.client.post("/api/files", params={"name": name}, content=encoded(*content))


@pytest.mark.parametrize(
    ("report", "params"),
    [
        ("sessions", {}),
        ("sessions", {"limit": 4, "model": "opus", "tz": "Asia/Tokyo"}),
        ("tail", {}),
        ("tail", {"top": 2, "by": "project", "measure": "tokens"}),
        ("spend", {}),
        ("spend", {"by": "week", "split": "model", "basis": "billed"}),
        ("reconcile", {"limit": 3}),
        ("files", {}),
        ("savings", {"limit": 2}),
    ],
)
def test_a_report_is_the_object_that_its_command_prints(sample, report, params):
    app, server = sample
    options = [part for name, value in params.items() for part in (f"--{name}", value)]
    answer = server.json(f"/api/{report}", **params)
    assert answer["count"] > 1
    assert answer == app.json(report, *options)


@pytest.mark.parametrize(
    ("report", "rows"),
    [
        ("sessions", "sessions"),
        ("spend", "rows"),
        ("tail", "rows"),
        ("jobs", "jobs"),
        ("files", "files"),
        ("savings", "remedies"),
    ],
)
def test_pages_add_up_to_the_whole_list(sample, report, rows):
    whole = sample[1].json(f"/api/{report}", limit=10**9)
    size = whole["count"] // 3 + 1
    pages = [sample[1].json(f"/api/{report}", limit=size, offset=size * at) for at in range(4)]
    assert [row for page in pages for row in page[rows]] == whole[rows]
    assert {page["count"] for page in pages} == {len(whole[rows])}


def test_pages_of_reconcile_hold_each_row_once(sample):
    whole = sample[1].json("/api/reconcile")["rows"]
    first, rest = (sample[1].json("/api/reconcile", **{cut: 5}) for cut in ("limit", "offset"))
    assert sorted(first["rows"] + rest["rows"], key=whole.index) == whole


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("sessions?projekt=a", "projekt: There is no such parameter."),
        ("sessions?since=yesterday", "since: Input should be a valid date"),
        ("sessions?since=2026-10-05&until=2026-10-01", "after its end"),
        ("spend?tz=Mars", '"Mars" is not a time zone'),
        ("tail?top=0", "top: Input should be greater than or equal to 1"),
        ("reconcile?key=nobody", 'no key "nobody"'),
    ],
)
def test_a_wrong_parameter_is_named(sample, query, reason):
    answer = sample[1].client.get(f"/api/{query}")
    assert answer.status_code == 422
    assert reason in answer.json()["detail"]


def test_explain_and_jobs_are_the_objects_that_their_commands_print(sample):
    app, server = sample
    prefix = server.json("/api/tail")["rows"][0]["key"][:8]

    def agree():  # both depend on the minute
        asked = server.json(f"/api/explain/{prefix}", cap=80_000, cache="1h", skip_idle=True)
        printed = app.json("explain", prefix, "--cap", "80k", "--cache", "1h", "--skip-idle")
        return asked["chosen"] and (asked, server.json("/api/jobs")) == (printed, app.json("jobs"))

    assert agree() or agree()
    assert server.client.get("/api/explain/no/such").status_code == 404


def test_a_misspelt_report_is_not_found(sample):
    assert sample[1].client.get("/api/session").status_code == 404


def test_the_docs_load_everything_from_the_service(sample):
    client = sample[1].client
    links = re.findall(r"(?:src=|href=|url: )[\"']([^\"']+)", client.get("/api/docs").text)
    assert "/api/openapi.json" in links
    for link in links:
        assert link.startswith("/api/")
        assert client.get(link).status_code == 200


def test_an_upload_counts_once_and_at_once(inbox):
    app, server = inbox
    line = assistant("a", usage(1_000_000), session="once")
    assert server.json("/api/sessions")["count"] == 0
    for name in ("a.jsonl", "a.jsonl", "b.jsonl"):
        (file,) = upload(server, name, line).json()["files"]
        assert (file["records"], file["rejected"]) == (1, 0)
        assert server.json("/api/sessions")["totals"]["cost_usd"] == 3
    assert b"SECRET" not in stored_bytes(app.home.path)


def test_a_form_and_a_compressed_body_load_too(inbox):
    app, server = inbox
    form = {"file": ("usage.csv", PLAIN_HEADER + plain_row(0, "form"))}
    (file,) = server.client.post("/api/files", files=form).json()["files"]
    assert file["path"].startswith("upload/usage.csv#")
    upload(server, "", gzip.compress(encoded(PLAIN_HEADER, plain_row(0, "packed"))))
    assert {"form", "packed"} <= app.sessions().keys()


def test_the_folder_in_a_name_is_the_job_and_its_date_is_the_day(inbox):
    app, server = inbox
    upload(server, "nightly/2026-09-03.json", result("r", 0.5, usage(10), session="job"))
    session = app.sessions()["job"]
    assert (session["job"], session["started_at"][:10]) == ("nightly", "2026-09-03")


def test_a_forgotten_upload_can_be_sent_again(inbox):
    app, server = inbox
    content = PLAIN_HEADER, plain_row(0, "again")
    app.run("forget", upload(server, "again.csv", *content).json()["files"][0]["path"])
    assert "again" not in server.client.get("/api/sessions").text
    upload(server, "again.csv", *content)
    assert "again" in server.client.get("/api/sessions").text


def test_the_receipt_names_each_line_that_was_left_out(inbox):
    lines = assistant("b", usage(1), session="lines"), "{oops}\n", '{"type": "assis'
    (file,) = upload(inbox[1], "lines.jsonl", *lines).json()["files"]
    assert (file["records"], [problem["line"] for problem in file["problems"]]) == (1, [2, 3])


@pytest.mark.parametrize(("content", "reason"), [("", "it is empty"), ("SECRET\n", "no format")])
def test_a_refused_upload_is_not_acknowledged(inbox, content, reason):
    answer = upload(inbox[1], "é" * 5000, content)
    assert answer.status_code == 422
    assert reason in answer.json()["detail"]
    assert "SECRET" not in answer.text


def test_the_sound_members_of_an_archive_load(inbox):
    app, server = inbox
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("good.csv", PLAIN_HEADER + plain_row(0, "member"))
        archive.writestr("notes.txt", "Nothing here.\n")
    answer = upload(server, "both.zip", packed.getvalue())
    assert (answer.status_code, "notes.txt" in answer.text) == (422, True)
    assert "member" in app.sessions()


def test_a_name_cannot_choose_a_path(inbox, tmp_path):
    app, server = inbox
    (own := tmp_path / "own.csv").write_text(PLAIN_HEADER + plain_row(0, "own"))
    app.run("ingest", own)
    for name in (own, "../tailspend.toml", "..\\..\\new.csv"):
        assert upload(server, name, PLAIN_HEADER, plain_row(0, "named")).status_code == 200
    assert "own" in own.read_text()
    assert {"own", "named"} <= app.sessions().keys()
    assert app.home.settings.read_text() == "[service]\nmax_body_mib = 1"
    assert upload_label("/../a\0\n/./..\\b.csv") == "upload/a/b.csv"


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_past_the_limit_is_refused_with_the_limit(inbox, is_chunked):
    body = encoded(PLAIN_HEADER, plain_row(0, "large") * 20_000)
    answer = inbox[1].client.post("/api/files", content=iter([body]) if is_chunked else body)
    assert answer.status_code == 413
    assert "limit of 1 MiB" in answer.json()["detail"]


def test_the_budget_follows_the_ledger_and_the_settings(app):
    limit = '[[limits]]\nscope = "session"\nmax_usd = {}'
    app.configure(limit.format(5))
    with Server(app.home.path) as server:
        upload(server, "a.jsonl", assistant("a", usage(1_000_000)))
        verdict = server.json("/api/budget", session="s1")
        assert (verdict["allowed"], verdict["left_usd"]) == (True, 5 - 3)
        app.configure(limit.format(2.5))
        verdict = server.json("/api/budget", session="s1")
        assert (verdict["allowed"], "$3.00 of $2.50" in verdict["reason"]) == (False, True)


def test_the_budget_refuses_while_the_limits_are_unreadable(app):
    with Server(app.home.path) as server:
        app.configure('[[limits]]\nscope = "session"\nmax_dollars = 0')
        verdict = server.json("/api/budget")
        assert (verdict["allowed"], "max_dollars" in verdict["reason"]) == (False, True)


def test_large_answers_are_not_all_kept(app, monkeypatch):
    def report(_, letter):
        asked.append(letter)
        return letter * 400

    monkeypatch.setattr(answers, "KEPT_BYTES", 1000)
    app.totals()
    asked, answer = [], answers.Answers(Service(app.home, [], is_demo=False))
    for letter in "abcbca":
        answer(report, letter)
    assert asked == list("abca")
