"""Times whole commands in turn, with their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

Command = Sequence[object]
Line = dict[str, str]
#: Takes both outputs, and says whether the results are equal.
Agree = Callable[[str, str], bool]
MISSED = "missed"
_TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass(frozen=True)
class Timing:
    seconds: float
    mebibytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


def product(*arguments: object) -> Command:
    return [sys.executable, "-m", "mcqa_kit", *arguments, "--json"]


def plain(script: str, *arguments: object) -> Command:
    return [sys.executable, Path(__file__).parent / "plain" / f"{script}.py", *arguments]


def sources(name: str) -> Path:
    folder = Path(os.environ.get("MCQA_KIT_SOURCES", "")) / name
    if not folder.is_dir():
        sys.exit(f"Set MCQA_KIT_SOURCES to a folder that has the files of {name} in {name}/.")
    return folder.resolve()


def timed(command: Command, cache: Path | None = None) -> Timing:
    """By default with an empty cache. GNU time measures memory, as a fork would inherit ours."""
    with tempfile.TemporaryDirectory() as empty:
        peak = Path(empty, "peak")
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "--format=%M", f"--output={peak}", *map(str, command)],
            env=os.environ | {"MCQA_KIT_CACHE": str(cache or empty), "HF_DATASETS_CACHE": empty},
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        return Timing(seconds, int(peak.read_text()) / 1024, done.stdout)


def ratio(value: float, least: float | None = None, most: float | None = None) -> str:
    """With its target, if it has one."""
    text, target = f"{value:.2f}{_TIMES}", least or most
    if target is None:
        return text
    met = value >= target if least else value <= target
    return f"{text} ({'≥' if least else '≤'} {target}{'' if met else f', **{MISSED}**'})"


def line(job: str, ours: Timing, theirs: Timing, agree: Agree, least: float | None = None) -> Line:
    if not agree(ours.output, theirs.output):
        sys.exit(f"{job}: the results differ.\n{ours.output}\n{theirs.output}")
    found = ratio(theirs.seconds / ours.seconds, least)
    return {"job": job, "mcqa-kit": str(ours), "plain": str(theirs), "times as fast": found}


def race(
    job: str, ours: Command, theirs: Command, rounds: int, agree: Agree, least: float | None = None
) -> Line:
    runs = [(timed(ours), timed(theirs)) for _ in range(rounds)]
    first, second = (
        Timing(median(t.seconds for t in side), max(t.mebibytes for t in side), side[-1].output)
        for side in zip(*runs, strict=True)
    )
    return line(job, first, second, agree, least)
