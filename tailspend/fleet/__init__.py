"""Reports over many exported ledgers, on Apache Spark. Only this package imports it."""
