"""What a report says, and that each format keeps users' text as text."""

from datetime import timedelta
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tailspend.analytics.reported import change_rows, draft_report, mark_delivered
from tailspend.analytics.scope import Scope
from tailspend.commands.demo import SAMPLE_LOGS
from tailspend.ledger.records import to_ms
from tailspend.notify.digest import digest
from tailspend.notify.page import Cell, Line, Page, Point, Section
from tailspend.notify.render import as_html, as_markdown, as_text, preview_html
from tailspend.notify.wording import report_page
from tests.logs import PLAIN_HEADER, SONNET, START, assistant, at, plain_row, result, usage

DAY = 86_400
THREE_DOLLARS = (1_000_000, 0, 0, 0)


class Markup(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def report(app, days, delivers=True, tz="UTC"):
    """The report made that many days after the start, its rows and its text."""
    workspace, now = app.workspace(), START + timedelta(days)
    with workspace.caught_up() as db:
        found = digest(db, app.home, workspace.settings, Scope(tz=tz), now)
        rows = change_rows(db)
        if found.changes:
            report_id = draft_report(db, now)
            if delivers:
                mark_delivered(db, report_id, to_ms(now), now)
    return found, rows, " ".join(as_text(report_page(found)).split())


def spend(app, name, day, session="s1", model=SONNET):
    return app.drop(name, PLAIN_HEADER, plain_row(int(day * DAY), session, THREE_DOLLARS, model))


def test_the_first_report_agrees_with_tail(app):
    found, tail = app.json("report", SAMPLE_LOGS), app.json("tail", SAMPLE_LOGS)
    logged, billed = found["changes"]
    assert logged["totals"] == tail["totals"]
    assert billed["totals"] == tail["other_basis"]
    assert logged["top_share"] == pytest.approx(tail["top_share"])
    assert [one["session_id"] for one in logged["top"]] == [row["key"] for row in tail["rows"]]
    charted = sum(one["whole"]["cost_usd"] for one in logged["periods"])
    assert charted == pytest.approx(tail["totals"]["cost_usd"])


def test_a_providers_export_alone_makes_a_report(app):
    bill = SAMPLE_LOGS / "anthropic-console"
    [billed] = app.json("report", bill)["changes"]
    assert billed["totals"] == app.json("tail", bill)["totals"]
    assert "TOP KEYS Key Spend agents $" in " ".join(app.run("report", bill).stdout.split())


def test_the_report_gives_the_best_savings_and_the_jobs_in_trouble(app):
    text = " ".join(app.run("report", SAMPLE_LOGS).stdout.split())
    advice = app.json("savings", SAMPLE_LOGS)
    assert advice["headline"] in text
    assert advice["remedies"][0]["change"] in text
    assert "JOBS - release-notes has failed 4 times in a row" in text


def test_a_spike_is_told_in_one_report_only(app):
    for hour, cost in enumerate([0.1] * 6 + [5]):
        run = result(hour, cost, usage(10), session=f"s{hour}", timestamp=at(hour * 3600))
        app.drop(f"nightly/{hour}.json", run)
    assert "50 times its usual" in report(app, 0.3)[2]
    spend(app, "a.csv", 0.4, "other")
    assert "usual" not in report(app, 1)[2]


def test_a_report_tells_only_what_is_new_and_compares_it_with_the_period_before(app):
    spend(app, "a.csv", 0.5)
    report(app, 1)
    spend(app, "b.csv", 1.2)
    spend(app, "c.csv", 1.3, "s2")
    found, _, text = report(app, 2)
    assert found.headline == "2 sessions cost $6.00"
    assert "up 100%: $6.00 in the latest day, against $3.00 in the day before" in text
    assert report(app, 3)[0].headline == "Nothing new since the last report"


def test_late_usage_is_included_and_marked(app):
    spend(app, "a.csv", 0.5)
    report(app, 2)
    spend(app, "late.csv", 0.2, "s2")
    spend(app, "new.csv", 2.2, "s3")
    _, rows, text = report(app, 3)
    assert [(row.session_id, row.kind) for row in rows] == [("s2", "late"), ("s3", "new")]
    assert "Includes $3.00 that arrived late" in text
    assert "Mon Oct 5 (late) $3.00" in text


def test_a_report_that_was_never_delivered_hides_nothing(app):
    spend(app, "a.csv", 0.5)
    report(app, 1, delivers=False)
    assert report(app, 2)[0].headline == "1 session cost $3.00"


def test_another_time_zone_reports_nothing_again(app):
    spend(app, "a.csv", 0.4)
    report(app, 1)
    assert not report(app, 2, tz="Asia/Kathmandu")[0].changes


def test_a_transcript_that_follows_its_result_is_not_news(app):
    used = usage(1_000_000)
    app.drop("run.json", result("r", 3.0, used, timestamp=at(7200)))
    assert report(app, 1)[0].headline == "1 session cost $3.00"
    app.drop("t.jsonl", assistant("a", used))
    assert not report(app, 2)[0].changes


def test_forgetting_and_repricing_are_corrections(app):
    gone = spend(app, "a.csv", 0.1)
    spend(app, "b.csv", 0.2, "s2", model="house-model")
    assert (
        "1M tokens are unpriced. They are not in the logged cost (house-model)" in report(app, 1)[2]
    )
    app.run("forget", gone)
    app.configure('[prices."house-model"]\ninput = 1\noutput = 1')
    found, rows, _ = report(app, 2)
    assert found.headline == "No new usage; earlier logged spend changed by -$2.00"
    assert [(row.kind, row.cost_usd) for row in rows] == [("correction", -3), ("correction", 1)]


STEPS = st.tuples(st.sampled_from(["add", "forget", "reprice"]), st.integers(0, 3), st.booleans())


@settings(max_examples=6)
@given(st.lists(STEPS, min_size=2, max_size=5))
def test_delivered_reports_add_up_to_the_ledger_whatever_happens(new_app, steps):
    app, told, files = new_app(), [], []
    for day, (step, number, delivers) in enumerate([("add", 0, True), *steps], 1):
        if step == "add":
            files.append(spend(app, f"{day}.csv", number + day / 99, f"s{number % 2}"))
        elif step == "reprice":
            app.configure(f'[prices."{SONNET}"]\ninput = {number}\noutput = 1')
        elif files:
            app.run("forget", files.pop(number % len(files)))
        rows = report(app, day, delivers)[1]
        told += rows if delivers else []
    told += report(app, 9)[1]
    totals = app.totals()
    assert sum(row.input_tokens for row in told) == totals["input_tokens"]
    assert sum(row.cost_usd for row in told) == totals["cost_usd"]


def test_a_restored_ledger_goes_on_from_its_last_report(app, new_app, tmp_path):
    spend(app, "a.csv", 0.5)
    report(app, 1)
    app.run("export", tmp_path / "old")
    spend(app, "b.csv", 0.5001)
    report(app, 2)
    spend(app, "c.csv", 2.5, "s2")
    report(app, 3, delivers=False)
    app.run("export", tmp_path / "new")
    restored = new_app()
    for name in ("new", "old", "new"):
        restored.run("ingest", tmp_path / name)
    assert [(row.session_id, row.cost_usd) for row in report(restored, 4)[1]] == [("s2", 3)]


def test_rows_past_the_limit_are_summed(app):
    app.drop("a.csv", PLAIN_HEADER, *(plain_row(0, f"s{n}", (n, 0, 0, 0)) for n in range(1, 6)))
    workspace = app.workspace()
    with workspace.caught_up() as db:
        digest(db, None, workspace.settings, Scope(), START)
        kept = {row.session_id: row.input_tokens for row in change_rows(db, 2)}
    assert kept == {"s5": 5, "s4": 4, "(others)": 1 + 2 + 3}


def test_refused_files_and_full_limits_are_named(app):
    spend(app, "a.csv", 0)
    app.drop("odd.csv", "colour,size\nred,1\n")
    app.configure(
        '[[limits]]\nscope = "all"\nper = "month"\nmax_usd = 3.5\n'
        '[[limits]]\nscope = "all"\nper = "week"\nmax_usd = 100'
    )
    text = report(app, 1)[2]
    assert "1 file refused." in text
    assert "odd.csv:" in text
    assert str(app.inbox) not in text
    assert "All spend, per month 86%" in text
    assert "per week" not in text


def test_a_preview_records_nothing_and_a_file_takes_its_format_from_its_name(app, tmp_path):
    spend(app, "a.csv", 0)
    for name, start in (("r.HTML", "<!DOCTYPE"), ("r.md", "# 1 session"), ("r.txt", "tailspend")):
        app.run("report", "-o", tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)
    assert "1 session cost $3.00" in preview_html(app.workspace(), START)
    assert "1 session cost $3.00" in app.run("report").stdout
    assert "--format" in app.run("report", "-o", tmp_path / "r.pdf", exit_code=2).stderr


def test_an_empty_ledger_says_what_to_do(app):
    assert "No spend yet" in app.run("report").stdout
    assert "No spend to report" in preview_html(app.workspace(), START)


def test_the_html_needs_nothing_from_elsewhere_and_is_short_enough_for_gmail(app):
    html = app.run("report", SAMPLE_LOGS, "--format", "html").stdout
    page = Markup(html)
    assert not page.tags & {"script", "img", "link", "style", "svg"}
    assert not page.attributes & {"src", "href", "class"}
    assert len(html) < 50_000


PIECES = ["<b>", "</td>", "&amp;", "[a](b)", "![", "1.", "http://a.b", *"*_`|\\#-$~ x\n\r\x1b"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_any_name_stays_text_in_html_and_markdown(name):
    def page(text):
        lines = [Line(text, [Cell("1")], text)]
        section = Section(columns=["A", "B"], lines=lines, points=[Point(text), Point("x", text)])
        return Page(kicker=text, headline=text, sections=[section])

    name += "."
    shown = " ".join(name.split()).replace("\x1b", "\ufffd")
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    for render in (as_html, lambda one: markdown.render(as_markdown(one))):
        odd, tame = Markup(render(page(name))), Markup(render(page("NAME.")))
        assert odd.tags == tame.tags
        assert odd.text == tame.text.replace("NAME.", shown)
