"""Getting a Spark session, or saying plainly why there is none."""

import os
import shutil
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from tailspend.ledger.errors import TailspendError

CONNECT_SECONDS = 10
OPTIONS = {
    "spark.app.name": "tailspend",
    "spark.log.level": "OFF",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # A broadcast passes through the driver, so allow it only for what has proved to be small.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.adaptive.autoBroadcastJoinThreshold": "10MB",
    "spark.sql.variable.substitute": "false",  # or ${…} in a model's name would be expanded
}


@contextmanager
def session(master: str) -> Iterator[SparkSession]:
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=java_home and f"{java_home}/bin"):
        raise TailspendError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    if master.startswith("local") or _reach(master) == "127.0.0.1":
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")  # so that it listens nowhere else
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # we use none
    try:
        with SparkSession.builder.master(master).config(map={**OPTIONS}).getOrCreate() as spark:
            yield spark
    except (Py4JError, PySparkException) as error:
        cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
        raise TailspendError(f"Spark failed: {str(cause).splitlines()[0]}") from error


def _reach(master: str) -> str | None:
    """The address of a standalone master. Spark itself would try for a minute in silence."""
    if not master.startswith("spark://"):
        return None
    for place in master.removeprefix("spark://").split(","):
        with suppress(OSError, ValueError):
            parts = urlsplit(f"//{place}")
            with socket.create_connection((parts.hostname, parts.port or 0), CONNECT_SECONDS) as to:
                return str(to.getpeername()[0])
    raise TailspendError(
        f"No Spark master answers at {master}. Start one, or give --master 'local[*]'."
    )
