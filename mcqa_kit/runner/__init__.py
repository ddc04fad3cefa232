"""`train`, `evaluate` and `predict`: options, plans, folds and run folders."""
