import random
from datetime import timedelta

import pytest
from pytest import approx

from tailspend.analytics.jobs import jobs
from tailspend.analytics.rules import Rules
from tailspend.analytics.savings import savings
from tailspend.analytics.scope import Scope
from tests.logs import START, at, result, usage

HOUR, DAY = 3600, 86_400
WEEKDAYS = [day for day in range(19) if day % 7 < 5]  # START is a Monday


def run(job, number, seconds, cost=1.0, output=500, lasts=5, **more):
    """A run that starts at that second."""
    used = usage(10, 1000 + number, 0, output)
    line = result((job, number), cost, used, session=f"{job}{number}", duration_ms=1000 * lasts)
    return line | {"tailspend": {"job": job, "ended_at": at(seconds + lasts)}} | more


def daily(job, costs):
    return [run(job, day, day * DAY, cost) for day, cost in enumerate(costs)]


def at_times(job, times):
    return [run(job, number, seconds + number % 3) for number, seconds in enumerate(times)]


def triage(job, items_on):
    """Each item is 200 tokens of input, give or take, and each run has 15,000 of its own."""
    rng = random.Random(1)
    tokens = [15_000 + 200 * items_on(day) * rng.uniform(0.97, 1.03) for day in range(30)]
    return daily(job, [round(count * 3e-6, 6) for count in tokens])


@pytest.fixture(scope="module")
def ledger(new_app):
    app = new_app()
    app.drop(
        "runs.jsonl",
        *triage("redo", lambda day: 400 + 12 * day),
        *triage("incremental", lambda day: 12 if day else 400),
        *daily("noisy", [1 + day / 20 + day % 2 for day in range(12)]),
        *daily("slight", [1 + day / 100 for day in range(12)]),
        *daily(
            "late-creep",
            [1 + day % 2 / 10 for day in range(60)] + [1.2 + day / 10 for day in range(30)],
        ),
        *daily("spike", [1, 1, 1, 1, 1, 19.9, 1, 20, 1]),
        *daily("young", [1, 1, 1, 1, 50]),
        *(run("failing", day, day * DAY, is_error=day in (2, 7, 8, 9)) for day in range(10)),
        *(run("idle", n, n * HOUR, output=199 + n // 8, num_turns=2 + n % 2) for n in range(10)),
        *(run("slow", n, n * HOUR, lasts=3 * HOUR - 9 if n == 4 else HOUR) for n in range(10)),
        *at_times("gappy", [day * DAY for day in range(24) if day not in (3, 15, 16)]),
        *at_times("weekdays", [day * DAY for day in WEEKDAYS if day != 9]),
        *at_times(
            "office",
            [
                day * DAY + hour * HOUR
                for day in WEEKDAYS
                for hour in range(8)
                if (day, hour) != (8, 3)
            ],
        ),
        *at_times("irregular", [n * n * HOUR for n in range(12)]),
    )
    with app.workspace().caught_up() as db:
        yield db


def report(db, days=0.0, **scope):
    found = jobs(db, Scope(**scope), Rules(), START + timedelta(days=days))
    return {job.job: job for job in found.jobs}


def test_a_job_that_redoes_everything_creeps_and_its_incremental_twin_does_not(ledger):
    found = report(ledger)
    assert {name for name, job in found.items() if job.creep} == {"redo", "late-creep"}
    assert [finding.kind for finding in found["redo"].findings] == ["creep"]
    assert found["incremental"].findings == []
    # The first ten days average 454 items, and the last ten 694.
    assert found["redo"].trend == approx((75 + 694) / (75 + 454), rel=0.02)


def test_a_spike_is_twenty_times_the_median_of_five_earlier_runs(ledger):
    spikes = {name: job.spikes for name, job in report(ledger).items() if job.spikes}
    assert [(name, one.cost_usd, one.usual_usd) for name in spikes for one in spikes[name]] == [
        ("spike", 20, 1)
    ]


def test_a_period_is_judged_by_the_runs_before_it(ledger):
    job = report(ledger, since=(START + timedelta(days=7)).date())["spike"]
    assert (job.runs, job.cost_usd, len(job.spikes), job.period_s) == (2, 21, 1, DAY)


def test_failures_in_a_row_and_the_last_success(ledger):
    job = report(ledger)["failing"]
    assert (job.failures, job.failures_in_a_row) == (4, 3)
    assert (
        job.findings[0].text == "failing has failed 3 times in a row, and last succeeded on Oct 11."
    )


def test_an_idle_run_has_little_output_and_at_most_two_turns(ledger):
    job = report(ledger)["idle"]
    assert (job.idle_runs, job.idle_usd) == (4, 4)


def test_runs_overlap_only_while_another_is_at_work(ledger):
    assert {name: job.overlaps for name, job in report(ledger).items() if job.overlaps} == {
        "slow": 2
    }


def test_missed_runs_leave_out_the_days_and_hours_at_which_a_job_never_runs(ledger):
    found = report(ledger)
    missed = {name: job.missed_runs for name, job in found.items() if job.missed_runs}
    assert missed == {"gappy": 3, "weekdays": 1, "office": 1}
    assert [found[name].period_s for name in ("gappy", "office", "irregular")] == [DAY, HOUR, None]


@pytest.mark.parametrize(
    ("job", "days", "overdue"),
    [
        ("gappy", 24.05, 0),
        ("gappy", 24.2, 1),
        ("weekdays", 20.9, 0),  # Sunday
        ("weekdays", 21.5, 1),
        ("office", 20.9, 0),
        ("office", 34.9, 2 * 5 * 8),
        ("irregular", 99, 0),
    ],
)
def test_a_job_is_overdue_once_its_time_has_passed(ledger, job, days, overdue):
    assert report(ledger, days)[job].overdue_runs == overdue


def test_job_remedies_are_priced_from_the_runs(ledger):
    found = {(r.target.name, r.kind): r for r in savings(ledger, Scope(), Rules()).remedies}
    assert set(found) == {
        ("redo", "stop_creep"),
        ("late-creep", "stop_creep"),
        ("idle", "skip_idle_runs"),
    }
    assert found["idle", "skip_idle_runs"].saving_usd == 4


def test_a_spike_is_answered_with_a_budget_for_each_run(app):
    app.drop("runs.jsonl", *daily("audit", [1] * 8 + [40]))
    (remedy,) = app.json("savings")["remedies"]
    assert (remedy["saving_usd"], remedy["change"]) == (
        37,
        "Pass --max-budget-usd 3.00 to `claude -p`.",
    )


def test_estimated_times_give_no_findings_about_schedules(app):
    for number in range(10):
        app.drop(
            f"nightly/{number}.json", result(number, 1, usage(1, 0, 0, 500), session=f"s{number}")
        )
    found = app.json("jobs")
    (job,) = found["jobs"]
    assert (job["job"], job["runs"], job["period_s"], job["findings"]) == ("nightly", 10, None, [])
    assert "The time of 10 runs is unknown" in found["notes"][0]


def test_without_jobs_it_says_what_one_is(app):
    assert "tailspend run --job NAME" in " ".join(app.run("jobs").stdout.split())


def test_a_run_that_used_nothing_is_free_and_not_unpriced(app):
    nothing = {"usage": None, "modelUsage": {}, "model_usage_since_last_result": {}}
    app.drop("runs.jsonl", run("triage", 0, 0, cost=0, **nothing))
    report = app.json("jobs")
    assert (report["jobs"][0]["cost_usd"], report["notes"]) == (0, [])
