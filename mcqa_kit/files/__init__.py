"""Atomic writes, hashes, limits, and the readers of CSV, JSON, workbooks and archives."""
