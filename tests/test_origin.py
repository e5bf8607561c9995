"""What a file's path says about a result that has no time or job of its own."""

from datetime import UTC

import pytest

from tailspend.ingest.origin import job_of, time_in
from tailspend.ledger.records import from_ms


@pytest.mark.parametrize(
    ("path", "moment"),
    [
        ("runs/2026-10-05.json", "2026-10-05 12:00:00"),
        ("runs/2026/10/05/out.json", "2026-10-05 12:00:00"),
        ("runs/triage_20261005_0930.json", "2026-10-05 09:30:00"),
        ("runs/2026-10-05T09-30-15Z.json", "2026-10-05 09:30:15"),
        ("backup-2026-12-01/2026-10-05.json", "2026-10-05 12:00:00"),
        ("2026-10-05/20261005_202610.json", "2026-10-05 20:26:10"),
        ("runs/2026-13-35.json", None),
        ("runs/a3f20261005b.json", None),  # a hash
        ("runs/1720261005.json", None),
    ],
)
def test_the_last_date_in_a_path_dates_its_results(path, moment):
    at_ms = time_in(path, UTC)
    assert (at_ms and f"{from_ms(at_ms):%Y-%m-%d %H:%M:%S}") == moment


@pytest.mark.parametrize(
    ("path", "job"),
    [
        ("/inbox/triage/run.json", "triage"),
        ("/inbox/jobs/triage/2026/10/05/run.json", "triage"),
        ("/inbox/2026-10-05/run.json", None),
        ("/elsewhere/triage/run.json", None),
    ],
)
def test_a_job_is_the_folder_within_the_watched_one(path, job):
    assert job_of(path, "/inbox") == job
