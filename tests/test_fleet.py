import os
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.spark_cluster import cluster
from tailspend.analytics.rules import Rules
from tailspend.analytics.scope import Scope
from tailspend.analytics.sessions import sessions
from tailspend.analytics.spend import spend
from tailspend.analytics.tail import tail
from tests.conftest import need
from tests.logs import PLAIN_HEADER, plain_row
from tests.test_export import rewritten

SAMPLES = Path(__file__).parents[1] / "sample_logs"
RECORDED = Path(__file__).with_name("recorded")
ODD_NAME = "it's ${user.name} \\ :model"
QUESTIONS = [
    (sessions, Scope()),
    (sessions, Scope(basis="billed"), 2, 1),
    (tail, Scope(tz="Asia/Tokyo"), 2, "project", "tokens"),
    (tail, Scope(model=ODD_NAME)),
    (spend, Scope(tz="America/New_York"), "week", "model"),
    (spend, Scope(basis="billed")),
]


@pytest.fixture
def _spark():
    need(find_spec("pyspark"), "Fleet reports need the spark extra: make test EXTRAS=dev,spark")
    need(shutil.which("java"), "Spark needs Java.")


@pytest.fixture
def exports(app, tmp_path):
    app.drop("a.csv", PLAIN_HEADER, plain_row(0))
    app.run("export", tmp_path / "exports")
    return tmp_path / "exports"


def fleet(*args, **env):
    command = [sys.executable, "-m", "tailspend", "fleet", *map(str, args)]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


def teams(new_app, folder):
    """Export two teams that share some logs and a bill. Returns one ledger of all they have."""
    odd = folder / "odd.csv"
    odd.write_text(PLAIN_HEADER + plain_row(0, "odd", model=ODD_NAME))
    shared = sorted(SAMPLES.iterdir())
    shared = [path for path in shared if path.is_dir() and not path.name.startswith("_")]
    parts = [
        [*shared[:-1], odd, *RECORDED.glob("*/results")],
        [*shared, *RECORDED.glob("*/projects")],
    ]
    whole = new_app()
    for number, paths in enumerate(parts):
        team = new_app()
        team.run("ingest", *paths)
        team.run("export", folder / "ledgers [all]" / str(number))
        whole.run("ingest", *paths)
    return whole


@pytest.mark.usefixtures("_spark")
def test_a_cluster_answers_as_one_ledger_would(new_app, tmp_path):
    from tailspend.fleet.merge import merged

    whole, folder = teams(new_app, tmp_path), tmp_path / "ledgers [all]"
    with (
        cluster(tmp_path / "spark", workers=2) as master,
        merged([str(folder)], master, Rules()) as spark,
        whole.workspace().open() as ledger,
    ):
        executors = spark.spark.sparkContext.statusTracker().getExecutorInfos()
        assert len(executors) == 3  # the driver, and one on each worker
        for report, *args in QUESTIONS:
            assert report(ledger, *args).totals.total_tokens
            assert report(spark, *args) == report(ledger, *args)


@pytest.mark.usefixtures("_spark")
def test_the_command_prints_what_the_local_one_does(app, exports):
    shutil.copytree(exports, exports.with_name("older"))
    app.drop("a.csv", PLAIN_HEADER, plain_row(0, counts=(7, 0, 0, 5)))
    app.run("export", exports)
    done = fleet("tail", exports, exports.with_name("older"), "--master", "local[1]", "--top", 1)
    table, _, advice = app.run("tail", "--top", 1).stdout.partition("\nNext: ")
    assert done.stdout == table, done.stderr
    assert "explain" in advice  # which only a ledger can follow


@pytest.mark.usefixtures("_spark")
def test_exports_of_another_version_are_named(exports):
    older = "if(name = 'schema_version', '0', value) as value"
    rewritten(next(exports.iterdir()), exports / "old.parquet", older)
    done = fleet("spend", exports, "--master", "local[1]")
    assert done.returncode == 1
    assert "old.parquet has ledger format 0" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.usefixtures("_spark")
def test_an_unreachable_master_is_named(app, exports):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{silent.getsockname()[1]}"
        said = app.run("fleet", "tail", exports, "--master", master, exit_code=1).stderr
    assert f"No Spark master answers at {master}" in said


@pytest.mark.usefixtures("_spark")
def test_a_missing_java_is_named(app, exports, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    said = app.run("fleet", "tail", exports, "--master", "local", exit_code=1).stderr
    assert "Spark needs Java" in said


def test_a_missing_extra_is_named(app, exports, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    said = app.run("fleet", "tail", exports, "--master", "local", exit_code=1).stderr
    assert "pip install '.[spark]'" in said
