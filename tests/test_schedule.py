"""The service's schedule and its alerts, on a simulated clock and a real SMTP server."""

import random
import threading
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tailspend.analytics.alerts import recent_alerts
from tailspend.analytics.scope import Scope
from tailspend.ledger.store import Ledger
from tailspend.limits.stops import Stopped, record_stop
from tailspend.limits.store import open_store
from tailspend.notify.schedule import Notifier, next_report
from tailspend.notify.send_now import send_due
from tests.logs import PLAIN_HEADER, START, plain_row, result, usage
from tests.post_office import PASSWORD, rows, text
from tests.serving import Server

BERLIN = ZoneInfo("Europe/Berlin")
COUNTS = ("input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens")
HOUR = timedelta(hours=1)
NO_REPORT = "[report]\nenabled = false\n"
DAILY = '[report]\nschedule = "0 9 * * *"\n'


def spend(app, when, session="s1", counts=(1_000_000, 0, 0, 0)):
    """Log a call, and load it as the service's watcher would."""
    seconds = (when - START).total_seconds()
    app.drop(f"{session}-{seconds:.0f}.csv", PLAIN_HEADER, plain_row(seconds, session, counts))
    with app.workspace().caught_up():
        pass


def restart_and_tick(app, now):
    Notifier(app.workspace()).tick(now)


def test_thirty_troubled_days_of_reports_add_up_to_the_ledger(app, office):
    office.configure(DAILY + "[alerts]\nenabled = false", top='timezone = "Europe/Berlin"')
    chance, notifier, held_back = random.Random(5), Notifier(app.workspace()), []
    notifier.tick(START)
    for day in range(1, 31):  # Berlin's clocks go back on day 20
        nine = (START + timedelta(day)).astimezone(BERLIN).replace(hour=9).astimezone(UTC)
        for _ in range(0 if day in (4, 30) else 4):
            seconds = (nine - START).total_seconds() - chance.randrange(1, 70_000)
            counts = [chance.randrange(100_000) for _ in COUNTS]
            row = plain_row(seconds, f"s{chance.randrange(6)}", counts)
            if chance.random() < 0.2:
                held_back.append(row)
            else:
                app.drop(
                    f"{day}.csv",
                    PLAIN_HEADER * (not (app.inbox / f"{day}.csv").exists()),
                    row,
                    append=True,
                )
        if day in (12, 22, 29):
            app.drop(f"late-{day}.csv", PLAIN_HEADER, *held_back)
            held_back = []
        if day == 7:
            office.stop()
        if day == 10:
            office.start()
        if day in (8, 17):
            notifier = Notifier(app.workspace())
        if day in (15, 16):  # the service is down
            continue
        notifier.tick(nine)
        if day == 24:  # the machine's clock is set back, and passes nine again
            notifier.tick(nine - 2 * HOUR)
            notifier.tick(nine)
    told = [row for mail in office.mails for row in rows(mail)]
    for session, ledger in app.sessions().items():
        own = [row for row in told if row["session_id"] == session]
        assert [sum(int(row[name]) for row in own) for name in COUNTS] == [
            ledger[n] for n in COUNTS
        ]
    by_day = Counter()
    for row in told:
        by_day[row["day"]] += round(float(row["cost_usd"]) * 10**9)
    assert by_day == {
        row["key"]: round(row["cost_usd"] * 10**9) for row in app.json("spend")["rows"]
    }
    subjects = sum(float(mail["Subject"].rpartition("$")[2]) for mail in office.mails)
    assert subjects == pytest.approx(app.totals()["cost_usd"], abs=0.005 * len(office.mails))
    # Nothing was new on two days, the service was down on two, and two fell within the outage.
    assert len({mail["Message-ID"] for mail in office.mails}) == len(office.mails) == 30 - 6
    assert {mail["Date"].datetime.astimezone(BERLIN).hour for mail in office.mails} == {9}
    assert sum("arrived late" in text(mail) for mail in office.mails) == 3


def test_the_service_sends_the_report_that_it_missed_while_down(app, office):
    office.configure(DAILY)
    spend(app, START)
    restart_and_tick(app, datetime.now(UTC) - timedelta(3))
    offered = threading.Event()
    office.on_mail = offered.set
    with Server(app.home.path, env={"TAILSPEND_SMTP_PASSWORD": PASSWORD}) as server:
        assert offered.wait(120), server.stderr
        assert PASSWORD not in server.stderr
    assert [mail["Subject"] for mail in office.offered] == ["tailspend: 1 session cost $3.00"]


def test_the_waits_between_tries_double(app, office):
    office.configure(DAILY)
    spend(app, START)
    office.replies = ["451 Try later"] * 4
    notifier, nine, tried = Notifier(app.workspace()), START + 21 * HOUR, []
    notifier.tick(START)
    for minute in range(20):
        notifier.tick(nine + timedelta(minutes=minute))
        tried += [minute] * (len(office.offered) - len(tried))
    assert tried == [0, 1, 1 + 2, 1 + 2 + 4, 1 + 2 + 4 + 8]
    assert len({mail["Message-ID"] for mail in office.offered}) == len(office.mails) == 1


def test_a_clock_that_ran_a_year_ahead_does_not_end_the_reports(app, office):
    office.configure(DAILY)
    restart_and_tick(app, START + timedelta(365))
    spend(app, START)
    for hours in (0, 21):
        restart_and_tick(app, START + hours * HOUR)
    assert len(office.reports) == 1


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("2026-03-28T02:00Z", "2026-03-29T01:00Z"),  # 02:30 does not exist that night
        ("2026-10-24T02:00Z", "2026-10-25T00:30Z"),  # it comes twice that night
        ("2026-10-25T00:30Z", "2026-10-26T01:30Z"),
        ("2026-10-25T01:10Z", "2026-10-26T01:30Z"),
    ],
)
def test_a_daily_report_comes_once_on_the_nights_that_clocks_change(app, office, now, expected):
    office.configure('[report]\nschedule = "30 2 * * *"', top='timezone = "Europe/Berlin"')
    found = next_report(app.workspace().settings, datetime.fromisoformat(now))
    assert found == datetime.fromisoformat(expected)


def test_an_idle_tick_leaves_the_ledger_alone(app, office, monkeypatch):
    office.configure('[[limits]]\nscope = "session"\nmax_usd = 100')
    spend(app, START)
    notifier = Notifier(app.workspace())
    notifier.tick(START)
    notifier.tick(START + timedelta(minutes=1))
    monkeypatch.setattr(Ledger, "open", lambda _: pytest.fail("The ledger was opened."))
    for seconds in range(61, 600):
        notifier.tick(START + timedelta(seconds=seconds))


def test_rereads_fire_at_the_threshold_and_each_doubling_across_restarts(app, office):
    office.configure(NO_REPORT)
    fired = []
    for hour, millions in enumerate([49, 1, 49, 1, 350]):
        spend(app, START + hour * HOUR, counts=(0, 0, millions * 10**6, 0))
        for _ in range(2):
            restart_and_tick(app, START + hour * HOUR)
        fired.append(len(office.alerts))
    assert fired == [0, 1, 1, 2, 3]
    assert all(f"over {n}M" in one for n, one in zip((50, 100, 400), office.alerts, strict=True))


def test_old_history_is_silent_and_a_burst_is_one_mail(app, office):
    office.configure(NO_REPORT + '[[limits]]\nscope = "session"\nmax_usd = 20')
    big = (0, 0, 10**8, 0)
    app.drop("old.csv", PLAIN_HEADER, *(plain_row(-3 * 86_400, f"old{n}", big) for n in range(30)))
    app.totals()
    restart_and_tick(app, START)
    assert not office.mails
    app.drop("new.csv", PLAIN_HEADER, *(plain_row(0, f"new{n}", big) for n in range(30)))
    app.totals()
    restart_and_tick(app, START + HOUR)
    [alert] = office.alerts
    assert "and 59 more alerts" in alert
    assert "And 40 more." in alert


def test_a_limit_fires_when_nearly_and_wholly_spent_and_again_in_its_next_period(app, office):
    office.configure(NO_REPORT + '[[limits]]\nscope = "all"\nper = "day"\nmax_usd = 10')
    fired = []
    for hour, dollars in [(0, 7.5), (1, 0.75), (2, 0.75), (3, 3), (24, 9)]:
        spend(app, START + hour * HOUR, counts=(0, 0, 0, round(dollars / 15 * 10**6)))
        restart_and_tick(app, START + hour * HOUR)
        fired.append(len(office.alerts))
    assert fired == [0, 1, 1, 2, 3]
    assert "$8.25 of $10.00" in office.alerts[0]
    assert "is spent" in office.alerts[1]


def test_a_running_service_tells_of_a_stop_once(app, office):
    notifier = Notifier(app.workspace())
    notifier.tick(START)
    for minute in (1, 2, 3):
        now = START + timedelta(minutes=minute)
        with open_store(app.home) as store:
            record_stop(store, "a-limit", "Its budget is spent.", now, Stopped("s1", "nightly"))
        notifier.tick(now)
        assert [mail["Subject"] for mail in office.mails] == ["tailspend: Stopped job nightly"]


def test_a_stop_is_told_within_a_minute_while_a_wrapper_holds_the_state_open(app, office):
    notifier = Notifier(app.workspace())
    with open_store(app.home) as store:
        for minute in (0, 1, 2):
            notifier.tick(now := START + timedelta(minutes=minute))
        record_stop(store, "a-limit", "Its budget is spent.", now, Stopped("s1", "nightly"))
        notifier.tick(now + timedelta(minutes=1))
    assert len(office.alerts) == 1


def test_a_service_with_nowhere_to_send_leaves_its_alerts_to_cron(app, hook, monkeypatch):
    for days, session in [(0, "old"), (3, "new")]:
        spend(app, START + timedelta(days), session, counts=(0, 0, 10**8, 0))
        restart_and_tick(app, START + timedelta(days))
    monkeypatch.setenv("TAILSPEND_WEBHOOKS", hook.url)
    for _ in range(2):
        send_due(app.workspace(), Scope(), START + timedelta(3))
    [alert] = [body for _, body in hook.posts if "has reread" in body["message"]]
    assert alert["title"] == "tailspend: Session new has reread over 100M tokens of its history"


def test_an_alert_outlasts_an_outage_and_a_restart(app, office):
    office.stop()
    spend(app, START, counts=(0, 0, 10**8, 0))
    restart_and_tick(app, START)
    office.start()
    for days in (2, 3):
        restart_and_tick(app, START + timedelta(days))
    assert len(office.alerts) == 1


def test_a_notifier_that_never_sends_still_records_alerts(app, office):
    spend(app, START, counts=(0, 0, 10**8, 0))
    workspace = app.workspace()
    Notifier(workspace, sends=False).tick(START + timedelta(30))
    with workspace.open() as db:
        assert [alert.topic for alert in recent_alerts(db)] == ["reread s1"]
    assert not office.offered


def run_job(app, hours, cost=0.1, is_error=False):
    for hour in hours:
        ended = (START + hour * HOUR).isoformat()
        run = result(hour, cost, usage(10), session=f"r{hour}", timestamp=ended, is_error=is_error)
        app.drop(f"sync/{hour}.json", run)
    app.totals()


def alerts_at(app, office, hour):
    """The alerts that a fresh service sends at that hour."""
    before = len(office.alerts)
    restart_and_tick(app, START + hour * HOUR)
    return " ".join(office.alerts[before:])


def test_a_job_that_spikes_or_keeps_failing_fires_once_each_time(app, office):
    office.configure(NO_REPORT)
    run_job(app, range(10))
    run_job(app, [10], cost=5)
    assert "a run cost $5.00, against its usual $0.10" in alerts_at(app, office, 10)
    run_job(app, [11, 12], is_error=True)
    assert not alerts_at(app, office, 12)
    run_job(app, [13], is_error=True)
    assert "sync has failed 3 times" in alerts_at(app, office, 13)
    run_job(app, [14], is_error=True)
    assert not alerts_at(app, office, 14)
    run_job(app, [15])
    run_job(app, [16, 17, 18], is_error=True)
    assert "sync has failed 3 times" in alerts_at(app, office, 18)


def test_a_missed_run_fires_once_even_if_the_job_has_run_again(app, office):
    office.configure(NO_REPORT)
    run_job(app, range(12))
    assert not alerts_at(app, office, 12)
    assert "1 run overdue" in alerts_at(app, office, 12.5)
    assert not alerts_at(app, office, 14.5)
    run_job(app, [15, 16])
    assert not alerts_at(app, office, 16)
    run_job(app, [19, 20])
    assert "sync missed 2 runs" in alerts_at(app, office, 20)


def test_a_job_whose_trouble_is_long_past_is_silent(app, office):
    office.configure(NO_REPORT)
    run_job(app, range(10))
    run_job(app, [12, 13, 14], cost=5, is_error=True)
    assert not alerts_at(app, office, 24 * 5)
