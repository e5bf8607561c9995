"""The benchmark of both engines: one answer over two teams' overlapping exports."""

from importlib.util import find_spec
from pathlib import Path

from benchmarks.spark_cluster import cluster
from benchmarks.timing import Took, User, heading, row
from benchmarks.workloads import Workloads


def engines(made: Workloads, runs: int, real: Path | None) -> None:
    if not find_spec("pyspark"):
        print("\nThe engines are compared only with the spark extra: EXTRAS=dev,spark")
        return
    heading("DuckDB and Spark", "Calls", "DuckDB: `ingest`, `tail`", "`tail` again", "`fleet tail`")
    for rows in (10_000, 100_000, 1_000_000):
        user = User(made.folder / "user").afresh()
        exports = user.folder / "exports"
        for parts in (range(6), range(5, 10)):
            team = User(made.folder / "team").afresh()
            team.run("ingest", *(made.table(part, rows) for part in parts))
            team.run("export", exports)
        loading, asking = user.run("ingest", exports), user.run("tail")
        local = Took(loading.seconds + asking.seconds, loading.mb)
        (user.folder / "spark-defaults.conf").write_text("spark.executor.memory 6g")
        user = User(user.folder, more_env={"SPARK_CONF_DIR": str(user.folder)})
        with cluster(user.folder / "spark", workers=2, memory="6g") as master:
            spark = user.run("fleet", "tail", exports, "--master", master)
        row(f"{10 * rows:,}", local, user.run("tail", "--top", 4), Took(spark.seconds))
