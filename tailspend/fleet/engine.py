"""An Engine that translates the metric SQL and runs it on Spark."""

from decimal import Decimal
from typing import Any

import sqlglot
from pyspark.sql import DataFrame, SparkSession, functions
from sqlglot import exp
from sqlglot.generators.spark import SparkGenerator

from tailspend.ledger.store import Row


class SparkEngine:
    """Tables are temporary views of rows that stay on the workers."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark

    def rows(self, sql: str, **params: object) -> list[Row]:
        return [row.asDict() for row in self._query(sql, params).collect()]

    def stage(self, name: str, sql: str, **params: object) -> None:
        self._query(sql, params).localCheckpoint().createOrReplaceTempView(name)

    def reused(self, name: str, sql: str) -> str:
        self.stage(name, sql)
        return f"select * from {name}"

    def view(self, name: str, sql: str) -> None:
        self.spark.sql(f"create or replace temp view {name} as {_translated(sql)}")

    def add(self, table: str, sql: str, **params: object) -> None:
        self._append(table, self._query(sql, params).localCheckpoint())

    def add_rows(self, table: str, rows: list[tuple[Any, ...]]) -> None:
        # As SQL, because rows handed over as objects would need Python on every worker.
        cells = [
            tuple(str(one) if isinstance(one, Decimal) else one for one in row) for row in rows
        ]
        values = self.spark.sql(exp.values(cells).sql("spark"))
        self._append(table, values.toDF(*self.spark.table(table).columns))
        self.spark.table(table).hint("broadcast").createOrReplaceTempView(table)  # it is small

    def create_tables(self, script: str) -> None:
        """Make the tables of some `create table` statements, empty."""
        for statement in filter(None, sqlglot.parse(script, "duckdb")):
            columns = [
                exp.cast(exp.null(), column.args["kind"]).as_(column.name)
                for column in statement.this.expressions
            ]
            empty = self.spark.sql(exp.select(*columns).limit(0).sql("spark"))
            empty.createOrReplaceTempView(statement.this.this.name)

    def _query(self, sql: str, params: dict[str, Any]) -> DataFrame:
        return self.spark.sql(_translated(sql), params)

    def _append(self, table: str, rows: DataFrame) -> None:
        target = self.spark.table(table)
        typed = [
            (rows[field.name] if field.name in rows.columns else functions.lit(None))
            .cast(field.dataType)
            .alias(field.name)
            for field in target.schema
        ]
        target.union(rows.select(typed)).createOrReplaceTempView(table)


class _Spark4(SparkGenerator):
    """Spark 4 has QUALIFY and nested steps, which sqlglot would rewrite for older versions."""

    EXPRESSIONS_WITHOUT_NESTED_CTES = set()
    TRANSFORMS = {
        kind: how for kind, how in SparkGenerator.TRANSFORMS.items() if kind != exp.Select
    }


def _translated(sql: str) -> str:
    writer = _Spark4(dialect="spark", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
    query = sqlglot.parse_one(sql, "duckdb")
    for step in query.find_all(exp.CTE):
        step.set("materialized", None)  # a hint that only DuckDB takes
    return writer.generate(query)
