"""The dashboard in the system's Chromium, on the real service."""

import csv
import io
import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.pages import PAGES, PATIENCE_MS, chromium, wait_until_drawn
from tests.conftest import App, encoded, need
from tests.logs import PLAIN_HEADER, assistant, at, plain_row, result, usage
from tests.serving import TOKEN, Server

DAY = 86_400
DOLLARS_15 = (0, 0, 0, 1_000_000)
MARKUP = "<img src=x onerror=alert(1)> **b** $x$ [a](b) :red[c] &amp;"
BILL = (
    "usage_date_utc,model,workspace,api_key,usage_type,token_type,cost_usd\n"
    "2026-10-05,Claude Sonnet 4.6,Default,ci-key,message,output,40\n"
)

expect.set_options(timeout=PATIENCE_MS / 2)


@pytest.fixture(scope="module")
def browser():
    path = need(chromium(), "The browser tests need Chromium: apt-get install chromium.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def visit(browser, server, path="/", **options):
    """A tab that must ask no other address for anything, run no name as code and meet no bug."""
    asked, dialogs = [], []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda request: asked.append(request.url))
        tab = context.new_page()
        tab.on("websocket", lambda socket: asked.append(socket.url.replace("ws", "http", 1)))
        tab.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        tab.goto(server.url + path)
        try:
            yield tab
        finally:
            assert "Traceback" not in server.stderr, server.stderr
    assert not [url for url in asked if not url.startswith((f"{server.url}/", "blob:", "data:"))]
    assert not dialogs


def go(tab, title):
    tab.get_by_role("navigation").get_by_role("link", name=title).click()
    wait_until_drawn(tab, title)


def figure(tab, label):
    return tab.locator(f".ts-figures > div:has(dt:text-is('{label}'))")


def rows(tab, table):
    return tab.get_by_role("table", name=table).locator("tbody tr")


def download(tab, name):
    with tab.expect_download() as started:
        tab.locator(f".st-key-download-{name} button:visible").click()
    return list(csv.DictReader(io.StringIO(started.value.path().read_text(encoding="utf-8"))))


def growing(session, **more):
    """100 calls 30 s apart, from a context of 20,000 that grows by 2,000. They cost $4.77."""
    return [
        assistant(
            (session, n),
            usage(write=2000 if n else 20_000, read=n and 18_000 + 2000 * n, output=300),
            session=session,
            seconds=30 * n,
            tool=("Read", {"file": n}),
            **more,
        )
        for n in range(100)
    ]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A service on two weeks of logs and a bill, where every name is awkward."""
    app = App(tmp_path_factory.mktemp("home"))
    app.drop("long.jsonl", *growing(MARKUP, cwd=f"/srv/{MARKUP}"))
    app.drop(
        "usage.csv",
        PLAIN_HEADER,
        plain_row(-7 * DAY, "last-week", DOLLARS_15),
        plain_row(0, "=1+1", (0, 0, 0, 200_000)),
        plain_row(0, "unpriced", model="<i>$new$"),
        *(plain_row(n, f"small-{n:02}", (100 - n, 0, 0, 0)) for n in range(20)),
    )
    app.drop("<b>$job$/run.json", result(1, 0.25, usage(10), session="run", timestamp=at()))
    app.drop("bill.csv", BILL)
    app.drop("<u>$notes$.txt", "Nothing about spend.\n")
    with Server(app.home.path) as server:
        yield server


def test_a_dropped_file_appears_and_leads_to_a_what_if_and_a_download(browser, app):
    with Server(app.home.path) as server, visit(browser, server) as tab:
        expect(tab.locator("h1")).to_have_text("Nothing is loaded yet.")
        expect(tab.get_by_text(str(app.inbox))).to_be_visible()
        tab.evaluate("window.sameDocument = true")

        app.drop("long.jsonl", *growing("long"))
        app.drop("small.csv", PLAIN_HEADER, *(plain_row(0, f"s{n}") for n in range(3)))
        expect(tab.locator("h1")).to_contain_text("3 of 4 sessions make >99% of the $4.77 spent")
        app.drop("broken.csv", "what,is\nthis,file\n")
        expect(tab.get_by_role("status").first).to_contain_text("1 file refused. broken.csv")

        rows(tab, "All sessions").first.click()
        expect(tab).to_have_url(f"{server.url}/session?id=long")
        expect(tab.locator("h1")).to_have_text("This agent session cost $4.77.")
        wait_until_drawn(tab, "Session")
        expect(tab.locator(".stVegaLiteChart")).to_have_count(3)

        # From no cap down through 200k, 175k and 150k, where one restart makes it $3.70.
        outcome = tab.locator(".st-key-what-if").get_by_role("status")
        for cap in ("200k", "175k", "150k"):
            tab.locator(".st-key-cap").get_by_role("slider").press("ArrowLeft")
            expect(outcome).to_contain_text(cap)
        expect(outcome).to_contain_text("$3.70 instead of $4.77")
        expect(tab).to_have_url(re.compile("cap=150k"))

        wait_until_drawn(tab, "Session")
        calls = download(tab, "calls")
        assert [int(call["context_tokens"]) for call in calls] == [*range(20_000, 220_000, 2000)]
        assert tab.evaluate("window.sameDocument")


def test_a_browser_logs_in_once_and_can_upload(browser, app):
    def upload(name, content):
        file = {"name": name, "mimeType": "text/csv", "buffer": encoded(content)}
        tab.locator("input[type=file]").set_input_files(file)

    with Server(app.home.path, token=TOKEN) as server, visit(browser, server, "/files") as tab:
        tab.locator("input[type=password]").fill(TOKEN)
        tab.keyboard.press("Enter")
        wait_until_drawn(tab, "Files")
        upload("bill.csv", BILL)
        expect(tab.get_by_role("status")).to_have_text("bill.csv is loaded.")
        expect(rows(tab, "Every file")).to_contain_text(["Anthropic Console cost"])
        upload("empty.csv", "a,b\n1,2\n")
        expect(tab.get_by_role("status")).to_contain_text("empty.csv was not read")

        tab.goto(server.url)
        expect(tab.locator("h1")).to_have_text("1 key cost $40.00.")
        expect(figure(tab, "Spend")).to_contain_text("$40.00")
        assert [row["session_id"] for row in download(tab, "keys")] == ["ci-key"]


@pytest.mark.parametrize("bill", ["", BILL], ids=["empty", "billed only"])
def test_every_page_has_something_to_say_without_logs(browser, app, bill):
    if bill:
        app.drop("bill.csv", bill)
    with Server(app.home.path) as server, visit(browser, server) as tab:
        for title in PAGES:
            go(tab, title)
            expect(tab.locator("h1")).to_have_text(re.compile(r"\w.*\."))


def test_names_show_as_typed_and_no_page_is_wider_than_a_phone(browser, mixed):
    shown = {
        "Tail": [MARKUP, "<u>$notes$.txt"],
        "Session": [],
        "Spend": ["<i>$new$"],
        "Savings": [MARKUP],
        "Jobs": ["<b>$job$"],
        "Files": ["<u>$notes$.txt", "<i>$new$"],
    }
    with visit(browser, mixed, viewport={"width": 360, "height": 740}) as tab:
        page = tab.locator(".stMain")
        for title in PAGES:
            go(tab, title)
            for name in shown[title]:
                expect(page).to_contain_text(name)
            expect(page.locator("img, u, .katex")).to_have_count(0)
            assert page.evaluate("page => page.scrollWidth <= page.clientWidth"), title
        go(tab, "Tail")
        rows(tab, "All sessions").filter(has_text=MARKUP).click()
        wait_until_drawn(tab, "Session")
        expect(tab.locator(".ts-finding")).to_contain_text(MARKUP)

        tab.goto(f"{mixed.url}/spend?by=By+project&per=Month")
        expect(tab.locator(".ts-legend").first).to_contain_text(MARKUP)
        wait_until_drawn(tab, "Spend")
        tab.locator(".stVegaLiteChart .mark-rect path[aria-label*='onerror']").hover()
        expect(tab.locator("#vg-tooltip-element")).to_contain_text(MARKUP)


def test_the_table_pages_and_searches_and_its_csv_holds_every_match_but_no_formula(browser, mixed):
    with visit(browser, mixed) as tab:
        wait_until_drawn(tab, "Tail")
        listed = download(tab, "sessions")
        assert len(listed) == 25
        assert "'=1+1" in [row["session_id"] for row in listed]
        tab.locator(".stPagination").get_by_text("3", exact=True).click()
        expect(rows(tab, "All sessions")).to_have_count(5)
        tab.get_by_label("Search sessions").fill("SMALL-07")
        expect(rows(tab, "All sessions")).to_have_count(1)
        wait_until_drawn(tab, "Tail")
        assert [row["session_id"] for row in download(tab, "sessions")] == ["small-07"]


def test_filters_live_in_the_url_and_follow_from_page_to_page(browser, mixed):
    week = "/?period=Choose+days&since=2026-10-01&until=2026-10-07"
    with visit(browser, mixed, week) as tab:
        # $4.77 + $3 + $0.25 and some crumbs, against $15.
        expect(figure(tab, "Spend")).to_contain_text(re.compile(r"\$8\.03.*▼ 46%.*\$15\.00", re.S))
        go(tab, "Session")
        tab.locator(".st-key-cache").get_by_text("1 hour").click()
        expect(tab.locator(".st-key-what-if")).to_contain_text("1-hour cache")
        go(tab, "Spend")
        expect(figure(tab, "Spend")).to_contain_text("$8.03")
        tab.locator(".st-key-basis").get_by_text("Billed").click()
        expect(figure(tab, "Spend")).to_contain_text("$40.00")
        go(tab, "Tail")
        tab.reload()
        expect(figure(tab, "Spend")).to_contain_text("$40.00")
        tab.go_back()
        wait_until_drawn(tab, "Spend")


def test_filters_that_match_nothing_can_be_cleared(browser, mixed):
    with visit(browser, mixed, "/?model=nothing") as tab:
        expect(tab.locator("h1")).to_have_text("No spend matches these filters.")
        tab.get_by_role("link", name="Show it all").click()
        expect(tab.locator("h1")).to_contain_text("3 of 25 sessions")
        tab.goto(f"{mixed.url}/?period=Choose+days&since=2026-10-07&until=2026-10-01")
        expect(tab.get_by_role("status")).to_contain_text("after its end")
