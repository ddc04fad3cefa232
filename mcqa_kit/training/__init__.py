"""Trains models, and evaluates them and predicts with them."""
