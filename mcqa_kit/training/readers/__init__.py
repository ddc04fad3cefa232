"""Extractive readers on span tables: their history, answers, scores and predictions."""
