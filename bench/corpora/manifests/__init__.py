"""Parsing a sheet (CSV, a workbook, JSON Lines or Parquet) into a text table, and assigning roles to its columns."""
