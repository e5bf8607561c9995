"""Record types, the DuckDB store and prices."""
