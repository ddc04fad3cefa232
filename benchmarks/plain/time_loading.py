"""Prints the seconds that loading a table takes, once `datasets` has been imported: WAY TABLE."""

import sys
import time

import datasets

import mcqa_kit

way, table = sys.argv[1:]
start = time.perf_counter()
loaded = mcqa_kit.load(table) if way == "mcqa_kit" else datasets.Dataset.from_parquet(table)
print(time.perf_counter() - start)
