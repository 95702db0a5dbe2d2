"""The SQL dialects that a map or a query can be written in."""

DIALECT_LABELS = {
    "duckdb": "DuckDB",
    "sqlite": "SQLite",
    "postgresql": "PostgreSQL",
    "mysql": "MySQL",
    "spark": "Spark",
    "bigquery": "BigQuery",
    "snowflake": "Snowflake",
    "sqlserver": "SQL Server",
}
