"""Scores, confidence intervals and files of predictions. Nothing here needs torch."""
