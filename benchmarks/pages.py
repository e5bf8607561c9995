"""Times the dashboard of a running service in Chromium: `python -m benchmarks.pages URL`."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from playwright.sync_api import Page, sync_playwright

PAGES = ("Tail", "Session", "Spend", "Savings", "Jobs", "Files")
PATIENCE_MS = 180_000
# A page ends with a marker. Its charts are drawn by the browser, some time after that.
IS_DRAWN = """title => document.querySelector(`.ts-drawn[data-page="${title}"]`)
    && !document.querySelector("[data-testid=stSkeleton]")
    && [...document.querySelectorAll(".stVegaLiteChart")].every(one => one.querySelector(".marks"))
"""
# The home page draws its possible saving last, after the glossary at its foot.
HAS_FINDINGS = """() => document.querySelector(".st-key-page-Tail .ts-glossary")
    && [...document.querySelectorAll(".stVegaLiteChart")].every(one => one.querySelector(".marks"))
    && !document.querySelector("[data-testid=stSkeleton]")
"""
USAGE = (
    "timestamp,session_id,model,input_tokens,cache_write_tokens,cache_read_tokens,output_tokens\n"
    "{now},{session},claude-sonnet-4-6,10,20000,0,500\n"
)


def time_pages(url: str) -> dict[str, float]:
    """Seconds from a click on each page's link until all of it has drawn, charts included.

    Use a service that nobody has looked at, so that only these pages warm its cache: Tail works
    out what Savings and the dearest Session show. "First load" is what comes before: a browser with
    an empty cache fetching and starting Streamlit, on a page with no report.
    """
    with _tab() as tab:
        started = time.perf_counter()
        tab.goto(f"{url}/session?id={uuid4()}")
        wait_until_drawn(tab, "Session")
        seconds = {"First load": time.perf_counter() - started}
        for title in PAGES:
            link = tab.locator(f".ts-nav a:text-is('{title}')").element_handle()
            started = time.perf_counter()
            link.dispatch_event("click")
            if title == "Tail":
                tab.wait_for_function(HAS_FINDINGS, polling=20)
                seconds["Tail, but for its saving"] = time.perf_counter() - started
            wait_until_drawn(tab, title)
            seconds[title] = time.perf_counter() - started
    return seconds


def time_drop(url: str, inbox: Path) -> float:
    """Seconds from writing a file until the open home page counts its session, which stays."""
    with _tab() as tab:
        tab.goto(url)
        wait_until_drawn(tab, "Tail")
        before, session = tab.locator("h1").inner_text(), uuid4()
        started = time.perf_counter()
        usage = USAGE.format(now=datetime.now(UTC).isoformat(), session=session)
        Path(inbox, f"{session}.csv").write_text(usage, encoding="utf-8")
        tab.wait_for_function(
            "before => (document.querySelector('h1')?.innerText ?? before) != before",
            arg=before,
            polling=20,
        )
        return time.perf_counter() - started


def chromium() -> str | None:
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


def wait_until_drawn(tab: Page, title: str) -> None:
    tab.wait_for_function(IS_DRAWN, arg=title, polling=20)


@contextmanager
def _tab() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        tab = browser.new_page(viewport={"width": 1366, "height": 768})
        tab.set_default_timeout(PATIENCE_MS)
        yield tab


if __name__ == "__main__":
    for name, took in time_pages(sys.argv[1].rstrip("/")).items():
        print(f"{name:<26}{took:.2f} s")
