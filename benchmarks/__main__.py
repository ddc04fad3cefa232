"""Runs the named benchmarks, or all: `python -m benchmarks [NAME...]`."""

import argparse
import compileall
import importlib
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from .racing import MISSED
from .tables import renew

ROOT = Path(__file__).parents[1]
NAMES = ["start", "commands", "reading", "spans", "similarity", "conversion", "auditing"]
NAMES += ["training", "training_base", "language_models", "large"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--rounds", type=int, default=3, help="a short job's time is their median")
    parser.add_argument("--write", action="store_true", help="renew docs/performance.md's tables")
    arguments, missed = parser.parse_args(), []
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()}")
    # pip does this for every library, but not for a checkout that is installed in place.
    for package in ("mcqa_kit", "converters", "metrics"):
        compileall.compile_dir(ROOT / package, quiet=1)
    for name in arguments.names or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            module = importlib.import_module(f"benchmarks.{name}")
            rows = list(module.run(Path(scratch), arguments.rounds))
        table = tabulate(rows, "keys", "github", disable_numparse=True)
        print(f"\n{name}\n\n{table}", flush=True)
        missed += [name] * (MISSED in table)
        if arguments.write:
            renew(name, table)
    if missed:
        sys.exit(f"A target is missed in: {', '.join(missed)}.")


main()
