"""`audit`: the duplicates, leaks and shortcuts that would skew a dataset's scores."""
