from datetime import timedelta
from pathlib import Path
from typing import get_args

import pytest

from benchmarks.sample_logs import write
from tailspend.analytics.explain import explain
from tailspend.analytics.findings import FindingKind, RemedyKind
from tailspend.analytics.jobs import jobs
from tailspend.analytics.rules import Rules
from tailspend.analytics.savings import savings
from tailspend.analytics.scope import Scope
from tailspend.analytics.sessions import sessions
from tailspend.settings import Settings
from tailspend.workspace import throwaway

SAMPLES = Path(__file__).parents[1] / "sample_logs"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.suffix in (".jsonl", ".csv"))
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def ledger():
    with throwaway([SAMPLES], Settings()) as workspace, workspace.caught_up() as db:
        yield db


def test_the_samples_are_small_and_are_what_their_script_writes(tmp_path):
    write(tmp_path)
    kept, written = contents(SAMPLES), contents(tmp_path)
    assert [name for name in {*kept, *written} if kept.get(name) != written.get(name)] == []
    assert sum(map(len, kept.values())) < 4 * 2**20


def test_the_samples_show_every_kind_of_finding(ledger):
    dearest = sessions(ledger, Scope(), limit=14).sessions
    reports = [
        *(
            explain(ledger, s.session_id, Rules(), s.ended_at + timedelta(minutes=1))
            for s in dearest
        ),
        *jobs(ledger, Scope(), Rules(), None).jobs,
    ]
    shown = {finding.kind for report in reports for finding in report.findings}
    assert shown == set(get_args(FindingKind))


def test_the_samples_show_every_kind_of_remedy_and_healthy_spend_too(ledger):
    remedies = savings(ledger, Scope(), Rules()).remedies
    rare = {"subagent_long_cache", "subagent_short_cache"}
    assert {remedy.kind for remedy in remedies} == set(get_args(RemedyKind)) - rare
    assert not {remedy.target.label for remedy in remedies} & {
        "storefront",
        "issue-triage-incremental",
    }
