"""What a dataset is like: `validate`, `audit`, `similarity` and `analyze`."""
