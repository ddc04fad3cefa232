"""Whole experiments: many runs, and the report on them."""
