"""A standalone Spark cluster on loopback, from the programs that come with PySpark."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path

START_SECONDS = 180


@contextmanager
def cluster(folder: Path, workers: int, memory: str = "1g") -> Iterator[str]:
    """Yields the master's URL, once every worker has joined it. Each worker has one core."""
    folder.mkdir(parents=True, exist_ok=True)
    home = str(files("pyspark"))
    env = os.environ | {"SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1"}
    env["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with ExitStack() as running:

        def start(name: str, kind: str, *args: str) -> Path:
            command = [f"{home}/bin/spark-class", f"org.apache.spark.deploy.{kind}"]
            command += ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0", *args]
            with (log := folder / f"{name}.log").open("w") as output:
                process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
            running.enter_context(process)
            running.callback(process.terminate)
            return log

        master = _logged(start("master", "master.Master"), r"spark://127\.0\.0\.1:\d+")
        options = ["--cores", "1", "--memory", memory, master]
        logs = [
            start(f"worker{n}", "worker.Worker", "--work-dir", str(folder / f"work{n}"), *options)
            for n in range(workers)
        ]
        for log in logs:
            _logged(log, "Successfully registered with master")
        yield master


def _logged(log: Path, pattern: str) -> str:
    deadline = time.monotonic() + START_SECONDS
    while not (match := re.search(pattern, log.read_text())):
        if time.monotonic() > deadline:
            raise TimeoutError(log.read_text())
        time.sleep(0.2)
    return match[0]
