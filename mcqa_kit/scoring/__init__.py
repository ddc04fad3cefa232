"""Scores predictions on span tables by their dataset's rules."""
